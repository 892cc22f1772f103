// Waits, on behalf of an open Claude Code session, for an event of its watches or the end of its background jobs.

import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod/mini';
import { isDead, processTag } from '../../system/process.ts';
import { Store } from '../../system/store.ts';
import { wakeText } from '../../threads/framing.ts';
import { claimJobEnd, jobsAwaitedBy } from './awaited-jobs.ts';
import { claimEvent, markDelivered } from './dispatch.ts';
import { reviveWatcher } from './service.ts';
import { watchesSupervisedBy, watchStore } from './store.ts';
import { hasWaiter } from './wait.ts';
import { nextToSend } from './watch.ts';

const POLL_MS = 500;
const POLLS_BETWEEN_REVIVALS = 10;

/**
 * The one process that listens for each Claude Code, by Claude Code's process id. A listener ends once its record is
 * replaced or removed. That is how `/clear` ends it, which keeps the process and begins another session.
 */
const listeners = new Store('run/listeners', /^\d+$/, z.object({ listener: z.string() }));

export interface Listening {
  sessionId: string;
  hostPid: number;
  signal: AbortSignal;
  /** Gets each sentence for the session. They hold only ids. */
  tell: (sentence: string) => void;
}

/** Returns whether there was something to tell. */
async function tellOfWatch(watchId: string, tell: Listening['tell']): Promise<boolean> {
  const watch = watchStore.read(watchId);
  // A running "watch wait" gets the news instead.
  if (!watch || !(nextToSend(watch) || watch.state === 'paused') || hasWaiter(watchId)) return false;
  const event = await claimEvent(watchId, 'direct');
  if (event) {
    tell(wakeText(event.eventId, 'codex-event'));
    await markDelivered(event.eventId);
    return true;
  }
  const isPaused = watchStore.read(watchId)?.state === 'paused';
  if (isPaused)
    tell(`Tandem: watch ${watchId} is paused. Get the reason from codex-event ("list"), and tell the user.`);
  return isPaused;
}

async function tellOfJob(jobId: string, tell: Listening['tell']): Promise<boolean> {
  const hasEnded = await claimJobEnd(jobId);
  if (hasEnded) tell(`Tandem: job ${jobId} has ended. Get its result from the codex-wait tool.`);
  return hasEnded;
}

/** Returns once it has told of something, or when there is nothing or nobody left to listen for. */
export async function listen({ sessionId, hostPid, signal, tell }: Listening): Promise<void> {
  const host = String(hostPid);
  const isCurrent = (): boolean => listeners.read(host)?.listener === processTag();
  listeners.write(host, { listener: processTag() });
  try {
    let watchIds: string[] = [];
    for (let polls = 0; isCurrent() && !signal.aborted && !isDead({ pid: hostPid }); polls++) {
      const [active, jobIds] = [watchesSupervisedBy(sessionId), jobsAwaitedBy(sessionId)];
      // A watch that was active at the last poll may have paused since, which is news too.
      const justEnded = watchIds.filter((id) => !active.includes(id) && watchStore.read(id)?.state !== 'active');
      const told = await Promise.all([
        ...[...active, ...justEnded].map((watchId) => tellOfWatch(watchId, tell)),
        ...jobIds.map((jobId) => tellOfJob(jobId, tell)),
      ]);
      if (told.includes(true) || active.length + jobIds.length === 0) return;
      if (polls % POLLS_BETWEEN_REVIVALS === 0) reviveWatcher();
      watchIds = active;
      await sleep(POLL_MS);
    }
  } finally {
    if (isCurrent()) listeners.remove(host);
  }
}

export function endListeners(): void {
  for (const host of listeners.ids()) listeners.remove(host);
}
