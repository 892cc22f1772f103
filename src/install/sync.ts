import { execa } from 'execa';
import { type Change, changesSetup, holdsPolls } from '../config/change.ts';
import { readConfig } from '../config/store.ts';
import { describeError, UserError } from '../system/errors.ts';
import { withLock } from '../system/lock.ts';
import { VERSION } from '../system/package.ts';
import { locatePrograms } from './desired/launcher.ts';
import { healthOf } from './doctor/check.ts';
import { checkHoldHook } from './doctor/hold-hook.ts';
import { launcherCommand } from './locations.ts';
import { applySetup } from './plan.ts';
import { allowRuleNotices } from './planners/settings.ts';
import { readRecord } from './record.ts';
import type { SetupStep } from './resource.ts';

export function isInstalled(): boolean {
  return readRecord().version !== undefined;
}

async function applyStoredSettings(): Promise<SetupStep[]> {
  if (!isInstalled())
    return applySetup({ settings: readConfig().settings, isHookAlone: true, programs: locatePrograms() });
  if (readRecord().version === VERSION) return applySetup({ settings: readConfig().settings });
  // Another version is installed, and changing a setting must neither upgrade nor downgrade it.
  const { command, args } = launcherCommand('reconfigure', '--yes', '--format=json');
  return JSON.parse((await execa(command, args, { stdin: 'ignore' })).stdout).steps;
}

/**
 * Brings hooks, rules and skills in line with the stored settings, and returns what that took.
 * It replaces nothing of the user's. Where Tandem is not installed, it looks only after the hook that holds Codex's polls.
 */
export async function syncSetup(wantsHook = false): Promise<SetupStep[]> {
  if (!isInstalled() && !wantsHook && !readRecord().hasHookAlone) return [];
  try {
    // Without the lock, a process that read the settings earlier could write its files last.
    return await withLock('sync-setup', applyStoredSettings);
  } catch (error) {
    throw new UserError(
      `The setting is stored, but the set-up does not follow it yet. ${describeError(error)}`,
      'Then run "tandem reconfigure --yes".',
    );
  }
}

async function refreshHoldHook(): Promise<string[]> {
  await syncSetup(readConfig().settings.holdPolls);
  const health = await healthOf(checkHoldHook);
  if (health && health.status !== 'ok') return [`${health.detail} ${health.fix}`];
  return ['Restart Codex, so that it loads its hooks again.'];
}

/** Brings the installed files in line with a decision. Returns what is left for the user to do. */
export async function refreshSetup(isRepair: boolean, changes: Change[]): Promise<string[]> {
  const installed = changes.filter(changesSetup);
  const forHook = installed.some(holdsPolls) ? await refreshHoldHook() : [];
  const isAll = forHook.length > 0 && !isRepair && installed.every(holdsPolls);
  return isAll ? forHook : [...forHook, ...(await refreshClaude(isRepair))];
}

async function refreshClaude(isRepair: boolean): Promise<string[]> {
  if (!isInstalled()) return ['Run "tandem install", so that Claude Code follows the setting.'];
  const steps = await syncSetup();
  const kept = steps.filter(({ action }) => action === 'keep').map(({ path }) => path);
  return [
    ...(kept.length > 0 ? [`Tandem left your own ${kept.join(', ')} alone; "tandem doctor" says what to do.`] : []),
    ...allowRuleNotices(steps),
    ...(isRepair || steps.length > kept.length ? ['Restart Claude Code, so that it loads the new set-up.'] : []),
  ];
}
