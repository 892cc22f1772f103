// The background jobs whose end a Claude Code session has yet to hear of.

import * as z from 'zod/mini';
import { agents } from '../../agents/registry.ts';
import { lookAtJob } from '../../runner/follow.ts';
import { jobStore } from '../../runner/job.ts';
import { Store } from '../../system/store.ts';
import { isRecent, SECOND_MS } from '../../system/time.ts';
import { tryWriting } from '../../system/write.ts';

/** A model that is already waiting for a job gets this long to fetch the result, and is then not woken for it. */
const TIME_TO_FETCH_MS = 2 * SECOND_MS;

/** By job id. The launcher searches these files for a session's id. */
const awaited = new Store('run/awaited', /^\w+$/, z.object({ sessionId: z.string() }));

/** Has the calling session woken at the job's end, if it is one that can be woken. */
export async function awaitJob(jobId: string): Promise<void> {
  const sessionId = agents.claude.sessions.isUnderTerminal() ? await agents.claude.sessions.callingId() : undefined;
  if (sessionId) tryWriting(() => awaited.write(jobId, { sessionId }));
}

/** Cancels the wake, if the caller who has just been given the job's result is the session that started it. */
export async function noteResultFetched(jobId: string): Promise<void> {
  const sessionId = awaited.read(jobId)?.sessionId;
  if (sessionId && sessionId === (await agents.claude.sessions.callingId())) tryWriting(() => awaited.remove(jobId));
}

export function jobsAwaitedBy(sessionId: string): string[] {
  return awaited.ids().filter((jobId) => awaited.read(jobId)?.sessionId === sessionId && jobStore.has(jobId));
}

/** True once for each job, after it has ended with its result unfetched. */
export async function claimJobEnd(jobId: string): Promise<boolean> {
  const { endedAt } = await lookAtJob(jobId);
  if (endedAt === undefined || isRecent(Date.parse(endedAt), TIME_TO_FETCH_MS)) return false;
  return awaited.locked(jobId, () => {
    const isAwaited = awaited.has(jobId);
    awaited.remove(jobId);
    return isAwaited;
  });
}
