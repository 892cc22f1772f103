import { existsSync, rmSync } from 'node:fs';
import { basename } from 'node:path';
import { type Choices, choicesSchema } from '../config/choices.ts';
import { readConfig } from '../config/store.ts';
import { listFolder } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { stopWatcher, watcherStatus } from '../workflows/supervise/service.ts';
import { currentProfile } from './locations.ts';
import { applySetup, planSetup } from './plan.ts';
import type { Step } from './resource.ts';

export const DATA_NAMES =
  `config.json logs threads companions improvements routines watches receipts reports checkpoints consensus
  jobs fingerprint.key backups cache run`.split(/\s+/);

/** A damaged config must not stand in the way of leaving. */
function lastChoices(): Choices {
  try {
    return readConfig().choices;
  } catch {
    return choicesSchema.parse({});
  }
}

/** TANDEM_HOME may name a folder that holds other things too, and then only what Tandem writes is removed. */
function purge(): void {
  const home = tandemPath();
  const names = basename(home) === '.tandem' ? listFolder(home) : DATA_NAMES;
  for (const name of names) rmSync(tandemPath(name), { recursive: true, force: true });
  if (listFolder(home).length === 0) rmSync(home, { recursive: true, force: true });
}

/** Comes first, since the watcher runs from the files that are about to go. */
async function endWatcher(dryRun: boolean): Promise<Step[]> {
  const { pid } = watcherStatus();
  if (!dryRun) await stopWatcher();
  return pid === undefined ? [] : [{ action: 'remove', path: `process ${pid}`, detail: 'the watcher' }];
}

export async function uninstall({ purge: purges = false, dryRun = false }): Promise<Step[]> {
  const goal = { choices: lastChoices(), isRemoval: true, profile: currentProfile() };
  const planned = planSetup(goal);
  const hasHome = existsSync(tandemPath());
  const stopped = await endWatcher(dryRun);
  const steps = [...stopped, ...(dryRun || !(hasHome || planned.length > 0) ? planned : await applySetup(goal))];
  if (!purges || !hasHome) return steps;
  if (!dryRun) purge();
  return [...steps, { action: 'remove', path: tandemPath(), detail: 'your logs, threads and settings' }];
}
