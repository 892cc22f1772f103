// What the companion's three tools share. Codex approves tools one by one, so everything that can give Claude Code more
// rights is kept out of the first. Codex also turns a hyphen in a tool's name into an underscore.
import { resolve } from 'node:path';
import { cancelJob, waitForJob } from '../runner/follow.ts';
import { hasEnded } from '../runner/job.ts';
import { readResult, type TurnResult } from '../runner/result.ts';
import { UserError } from '../system/errors.ts';
import { MINUTE_MS } from '../system/time.ts';
import { companionSettingsSchema, type Place, placeOf } from '../workflows/companion/store.ts';
import { toReply } from './reply.ts';
import type { CallContext, Reply } from './tool.ts';

/** Below the time limit for a tool that the installer gives Codex. */
export const LONGEST_TASK_WAIT_MS = 25 * MINUTE_MS;
export const WAIT_HINT = 'the claude tool, action "wait",';

export const settingArguments = companionSettingsSchema.shape;

export const placeFor = (cwd: string | undefined, { caller }: CallContext): Promise<Place> =>
  placeOf(resolve(caller.project, cwd ?? ''), caller);

/** Passing over a setting would leave the caller believing in rights that are not in effect. */
export function refuseSettings(input: object, action: string): void {
  const [name] = Object.keys(companionSettingsSchema.parse(input));
  if (name) throw new UserError(`The action "${action}" takes no "${name}".`, 'Give it to "open".');
}

/** The task runs on if the wait is over first, and is cancelled with the call. */
export async function answerTo(
  started: TurnResult,
  { signal }: CallContext,
  waitMs = LONGEST_TASK_WAIT_MS,
): Promise<Reply> {
  if (started.outcome !== 'unknown' || waitMs === 0) return toReply(started, { waitTool: WAIT_HINT });
  const job = await waitForJob(started.jobId, { signal, waitMs: Math.min(waitMs, LONGEST_TASK_WAIT_MS) });
  return toReply(readResult(signal.aborted && !hasEnded(job) ? await cancelJob(job.jobId) : job), {
    waitTool: WAIT_HINT,
  });
}
