import { existsSync } from 'node:fs';
import { describeChange } from '../config/change.ts';
import { settingsSchema } from '../config/settings.ts';
import { readConfig } from '../config/store.ts';
import { stayingChanges } from '../improve/agent-settings/staying.ts';
import { orUndefined } from '../system/errors.ts';
import { listFolder } from '../system/files.ts';
import { purgeHome, sweep, tandemPath } from '../system/home.ts';
import { count, shellQuote } from '../system/text.ts';
import { removePath } from '../system/write.ts';
import { stopWatcher, watcherStatus } from '../workflows/supervise/service.ts';
import { endListeners } from '../workflows/supervise/wait.ts';
import { currentProfile } from './locations.ts';
import { applySetup, planSetup } from './plan.ts';
import type { SetupStep } from './resource.ts';

/** Checkpoints, and what a killed turn left, hold copies of the user's files. */
function removeWorkspaceCopies(dryRun: boolean): SetupStep[] {
  const path = tandemPath('checkpoints');
  const steps: SetupStep[] =
    listFolder(path).length > 0 ? [{ action: 'remove', path, detail: 'copies of workspace files' }] : [];
  if (dryRun) return steps;
  removePath(path);
  sweep(['run/shadows']);
  return steps;
}

/** Comes first, since the watcher runs from the files that are about to go. */
async function endWatcher(dryRun: boolean): Promise<SetupStep[]> {
  const { pid } = watcherStatus();
  if (!dryRun) endListeners();
  if (!dryRun) await stopWatcher();
  return pid === undefined ? [] : [{ action: 'remove', path: `process ${pid}`, detail: 'the watcher' }];
}

/** Advice that the user applied is their own setting now, so it is named and not taken back. */
function keptSettings(purges: boolean): SetupStep[] {
  return stayingChanges().flatMap(({ candidateId, changes }) => {
    // After a purge there is no undo, so the user needs every change.
    const named = purges ? changes : changes.slice(0, 1);
    const others = changes.length - named.length;
    return named.map((change): SetupStep => {
      const byHand = change.kind === 'instruction' ? 'remove that sentence' : 'put the old value back';
      const command = `run "tandem suggest --undo=${shellQuote(candidateId)}"`;
      const undo = purges ? byHand : others > 0 ? command : `${command}, or ${byHand}`;
      const what = `${describeChange(change)}${others > 0 ? `, and ${count(others, 'more change')}` : ''}`;
      return { action: 'keep', path: change.file ?? '', detail: `${what}. To undo it, ${undo}.` };
    });
  });
}

export async function uninstall({ purge: purges = false, dryRun = false }): Promise<SetupStep[]> {
  // A damaged config.json must not prevent an uninstall.
  const settings = orUndefined(readConfig)?.settings ?? settingsSchema.parse({});
  const goal = { settings, isRemoval: true, profile: currentProfile() };
  const planned = planSetup(goal);
  const hasHome = existsSync(tandemPath());
  const stopped = await endWatcher(dryRun);
  const steps = [
    ...stopped,
    ...(dryRun || !(hasHome || planned.length > 0) ? planned : await applySetup(goal)),
    ...removeWorkspaceCopies(dryRun),
    ...keptSettings(purges),
  ];
  if (!purges || !hasHome) return steps;
  if (!dryRun) purgeHome();
  return [...steps, { action: 'remove', path: tandemPath(), detail: 'your logs, threads and settings' }];
}
