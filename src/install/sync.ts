import { execa } from 'execa';
import { readConfig } from '../config/store.ts';
import { describeError, UserError } from '../system/errors.ts';
import { withLock } from '../system/lock.ts';
import { VERSION } from '../system/package.ts';
import { launcherCommand } from './locations.ts';
import { applySetup } from './plan.ts';
import { allowRuleNotices } from './planners/settings.ts';
import { readRecord } from './record.ts';
import type { SetupStep } from './resource.ts';

export function isInstalled(): boolean {
  return readRecord().version !== undefined;
}

async function applyStoredSettings(): Promise<SetupStep[]> {
  if (readRecord().version === VERSION) return applySetup({ settings: readConfig().settings });
  // Another version is installed, and changing a setting must neither upgrade nor downgrade it.
  const { command, args } = launcherCommand('reconfigure', '--yes', '--format=json');
  return JSON.parse((await execa(command, args, { stdin: 'ignore' })).stdout).steps;
}

/**
 * Brings hooks, rules and skills in line with the stored settings, and returns what that took.
 * It does nothing where Tandem is not installed, and replaces nothing of the user's.
 */
export async function syncSetup(): Promise<SetupStep[]> {
  if (!isInstalled()) return [];
  try {
    // Without the lock, a process that read the settings earlier could write its files last.
    return await withLock('sync-setup', applyStoredSettings);
  } catch (error) {
    throw new UserError(
      `The setting is stored, but Claude Code's set-up does not follow it yet. ${describeError(error)}`,
      'Then run "tandem reconfigure --yes".',
    );
  }
}

/** Brings the installed files in line with a decision. Returns what is left for the user to do. */
export async function refreshSetup(isRepair: boolean): Promise<string[]> {
  if (!isInstalled()) return ['Run "tandem install", so that Claude Code follows the setting.'];
  const steps = await syncSetup();
  const kept = steps.filter(({ action }) => action === 'keep').map(({ path }) => path);
  return [
    ...(kept.length > 0 ? [`Tandem left your own ${kept.join(', ')} alone; "tandem doctor" says what to do.`] : []),
    ...allowRuleNotices(steps),
    ...(isRepair || steps.length > kept.length ? ['Restart Claude Code, so that it loads the new set-up.'] : []),
  ];
}
