import { execa } from 'execa';
import { type Change, changesSetup } from '../config/change.ts';
import { readConfig } from '../config/store.ts';
import { describeError, UserError } from '../system/errors.ts';
import { VERSION } from '../system/package.ts';
import { launcherCommand } from './locations.ts';
import { applySetup } from './plan.ts';
import { readRecord } from './record.ts';
import type { Step } from './resource.ts';

export function isInstalled(): boolean {
  return readRecord().version !== undefined;
}

async function applyStoredChoices(): Promise<Step[]> {
  if (readRecord().version === VERSION) return applySetup({ choices: readConfig().choices });
  // Another version is installed, and changing a setting must neither upgrade nor downgrade it.
  const { command, args } = launcherCommand('reconfigure', '--yes', '--format=json');
  return JSON.parse((await execa(command, args, { stdin: 'ignore' })).stdout).steps;
}

/**
 * Brings hooks, rules and skills in line with the stored settings, and returns what that took.
 * It does nothing where Tandem is not installed, and replaces nothing of the user's.
 */
export async function syncSetup(): Promise<Step[]> {
  if (!isInstalled()) return [];
  try {
    return await applyStoredChoices();
  } catch (error) {
    throw new UserError(
      `The setting is stored, but Claude Code's set-up does not follow it yet. ${describeError(error)}`,
      'Then run "tandem reconfigure --yes".',
    );
  }
}

/** Brings the installed files in line with the changes. Returns what is left for the user to do. */
export async function refreshSetup(changes: Change[], isRepair = false): Promise<string[]> {
  if (!isRepair && !changes.some(changesSetup)) return [];
  if (!isInstalled()) return ['Run "tandem install", so that Claude Code follows the setting.'];
  const steps = await syncSetup();
  const kept = steps.filter(({ action }) => action === 'keep').map(({ path }) => path);
  return [
    ...(kept.length > 0 ? [`Tandem left your own ${kept.join(', ')} alone; "tandem doctor" says what to do.`] : []),
    ...(isRepair || steps.length > kept.length ? ['Restart Claude Code, so that it loads the new set-up.'] : []),
  ];
}
