import type { Settings } from '../config/settings.ts';
import { readConfig } from '../config/store.ts';
import { describeHolds } from '../runner/limits.ts';
import { tandemPath } from '../system/home.ts';
import { VERSION } from '../system/package.ts';
import { currentProfile } from './locations.ts';
import { planSetup } from './plan.ts';
import { readRecord } from './record.ts';
import type { SetupStep } from './resource.ts';

export interface Status {
  installed: boolean;
  installedVersion: string | null;
  /** The version that is running. */
  version: string;
  home: string;
  /** The settings, under the key that the JSON output documents. */
  choices: Settings;
  /** What an install would change. */
  drift: SetupStep[];
  /** Things of the user's that stand where Tandem's would. */
  kept: SetupStep[];
  /** A sentence for each usage limit that holds an agent's turns. */
  holds: string[];
}

export function readStatus(): Status {
  const { settings } = readConfig();
  const installedVersion = readRecord().version ?? null;
  const steps = installedVersion ? planSetup({ settings, profile: currentProfile() }) : [];
  return {
    installed: installedVersion !== null,
    installedVersion,
    version: VERSION,
    home: tandemPath(),
    choices: settings,
    drift: steps.filter(({ action }) => action !== 'keep'),
    kept: steps.filter(({ action }) => action === 'keep'),
    holds: describeHolds(),
  };
}
