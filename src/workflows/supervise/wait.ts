import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod/mini';
import { refuseNestedTurn } from '../../runner/nesting.ts';
import { ageOf } from '../../system/files.ts';
import { livenessOf, processSchema, processTag, thisProcess } from '../../system/process.ts';
import { Store } from '../../system/store.ts';
import { MINUTE_MS, steadyNow } from '../../system/time.ts';
import { claimEvent, markDelivered } from './dispatch.ts';
import { reviveWatcher } from './service.ts';
import { requireWatch } from './store.ts';
import { nextToSend, type Watch } from './watch.ts';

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

export interface WaitOptions {
  waitMs?: number;
  /** True once nobody is left to tell. */
  isAbandoned: () => boolean;
  /** Tells the supervisor. The event counts as delivered only after this. */
  deliver?: (wake: Wake) => void;
}

/** Waits for the watch's next event. If several processes wait, each event goes to one of them. */
export async function waitForEvent(id: string, options: WaitOptions): Promise<Wake> {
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
