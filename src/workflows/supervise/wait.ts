// Waiting for a watch's next event: in a command or tool call, or in a hook on behalf of an open Claude Code session.

import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod/mini';
import { refuseNestedTurn } from '../../runner/nesting.ts';
import { ageOf } from '../../system/files.ts';
import { isDead, livenessOf, processSchema, processTag, thisProcess } from '../../system/process.ts';
import { Store } from '../../system/store.ts';
import { MINUTE_MS, steadyNow } from '../../system/time.ts';
import { wakeText } from '../../threads/framing.ts';
import { claimJobEnd, jobsAwaitedBy } from './awaited-jobs.ts';
import { claimEvent, markDelivered } from './dispatch.ts';
import { reviveWatcher } from './service.ts';
import { nextToSend, requireWatch, type Watch, watchesSupervisedBy, watchStore } from './watch.ts';

const POLL_MS = 250;
const UPKEEP_MS = 5000;

/** Who is waiting for a watch's next event. While someone is, the supervisor is woken in no other way. */
const waiters = new Store('run/waiters', /^[\w.-]+$/, z.extend(processSchema, { watchId: z.string() }));

export function hasWaiter(watchId: string): boolean {
  // A waiter in a sandbox cannot be checked on, so it counts as alive while it keeps rewriting its record.
  const isRenewed = (id: string): boolean => Math.abs(ageOf(waiters.path(id))) < MINUTE_MS;
  return waiters.ids().some((id) => {
    const waiter = waiters.read(id);
    const liveness = waiter?.watchId === watchId ? livenessOf(waiter) : 'dead';
    return liveness === 'alive' || (liveness === 'unknown' && isRenewed(id));
  });
}

/** Ids only. With no event, the watch is over, paused, or the wait ran out. */
export interface Wake extends Pick<Watch, 'watchId' | 'state' | 'reason'> {
  eventId?: string;
}

export interface EventWaitOptions {
  waitMs?: number;
  /** True once nobody is left to tell. */
  isAbandoned: () => boolean;
  /** Tells the supervisor. The event counts as delivered only after this. */
  deliver?: (wake: Wake) => void;
}

/** Waits for the watch's next event. If several processes wait, each event goes to one of them. */
export async function waitForEvent(id: string, options: EventWaitOptions): Promise<Wake> {
  const { waitMs = Number.POSITIVE_INFINITY, isAbandoned, deliver } = options;
  refuseNestedTurn();
  const { watchId } = requireWatch(id);
  const end = steadyNow() + waitMs;
  const waiterId = `${processTag()}-${watchId}`;
  const announce = (): unknown => waiters.write(waiterId, { ...thisProcess(), watchId });
  announce();
  try {
    for (let upkeepAt = steadyNow() + UPKEEP_MS; ; await sleep(POLL_MS)) {
      const watch = requireWatch(watchId);
      const event = nextToSend(watch) && !isAbandoned() ? await claimEvent(watchId, 'direct') : undefined;
      const { state, reason } = watch;
      if (event || state !== 'active' || isAbandoned() || steadyNow() >= end) {
        const wake = { watchId, state, reason, eventId: event?.eventId };
        deliver?.(wake);
        if (event) await markDelivered(event.eventId);
        return wake;
      }
      if (steadyNow() < upkeepAt) continue;
      upkeepAt = steadyNow() + UPKEEP_MS;
      announce();
      reviveWatcher();
    }
  } finally {
    waiters.remove(waiterId);
  }
}

const LISTENER_POLL_MS = 500;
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
      await sleep(LISTENER_POLL_MS);
    }
  } finally {
    if (isCurrent()) listeners.remove(host);
  }
}

export function endListeners(): void {
  for (const host of listeners.ids()) listeners.remove(host);
}
