import { execa } from 'execa';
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
