import { type Change, changesSetup } from '../decisions/change.ts';

/** Brings the installed files in line with the changes. Returns what is left for the user to do. */
export async function refreshSetup(changes: Change[], isRepair = false): Promise<string[]> {
  if (!isRepair && !changes.some(changesSetup)) return [];
  const { isInstalled, syncSetup } = await import('../install/sync.ts');
  if (!isInstalled()) return ['Run "tandem install", so that Claude Code follows the setting.'];
  const steps = await syncSetup();
  const kept = steps.filter(({ action }) => action === 'keep').map(({ path }) => path);
  return [
    ...(kept.length > 0 ? [`Tandem left your own ${kept.join(', ')} alone; "tandem doctor" says what to do.`] : []),
    ...(isRepair || steps.length > kept.length ? ['Restart Claude Code, so that it loads the new set-up.'] : []),
  ];
}
