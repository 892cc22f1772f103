import { setTimeout as sleep } from 'node:timers/promises';
import { refuseNestedTurn } from '../../runner/nesting.ts';
import { claimEvent, isUnderWay, moveTo } from './dispatch.ts';
import { reviveWatcher } from './service.ts';
import { editEvent, requireWatch } from './store.ts';
import { announceWaiter, withdrawWaiter } from './waiters.ts';
import { nextToSend, type Watch } from './watch.ts';

const POLL_MS = 250;
const UPKEEP_MS = 5000;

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

/** How a live supervisor is woken. Each event ends one wait. */
export async function waitForEvent(id: string, options: WaitOptions): Promise<Wake> {
  const { waitMs = Number.POSITIVE_INFINITY, isAbandoned, deliver } = options;
  refuseNestedTurn();
  const { watchId } = requireWatch(id);
  const end = Date.now() + waitMs;
  announceWaiter(watchId);
  try {
    for (let upkeepAt = Date.now() + UPKEEP_MS; ; await sleep(POLL_MS)) {
      const watch = requireWatch(watchId);
      const event = nextToSend(watch) && !isAbandoned() ? await claimEvent(watchId, 'waiter') : undefined;
      const { state, reason } = watch;
      if (event || state !== 'active' || isAbandoned() || Date.now() >= end) {
        const wake = { watchId, state, reason, eventId: event?.eventId };
        deliver?.(wake);
        if (event) await editEvent(event.eventId, (event) => isUnderWay(event) && moveTo(event, 'delivered'));
        return wake;
      }
      if (Date.now() < upkeepAt) continue;
      upkeepAt = Date.now() + UPKEEP_MS;
      announceWaiter(watchId);
      reviveWatcher();
    }
  } finally {
    withdrawWaiter(watchId);
  }
}
