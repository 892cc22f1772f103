// Watches and events as callers see them, without the bookkeeping.
import { countWakes, type Known, type Watch, type WatchEvent } from '../watches/watch.ts';

type Shown = 'watchId' | 'createdAt' | 'state' | 'reason' | 'goal' | 'check' | 'threadId' | 'cwd' | 'sandbox';
export interface WatchView extends Pick<Watch, Shown | 'supervisor' | 'maxWakes'> {
  wakes: number;
  /** The ids of those not yet acknowledged. */
  openEvents: string[];
}

export type EventView = Omit<Known<WatchEvent>, 'dispatch' | 'misses'>;

export function viewWatch(watch: Watch): WatchView {
  const { inputHash, project, stallMs, cursor, events, receipts, ...shown } = watch;
  const openEvents = events.filter(({ state }) => state !== 'acknowledged').map(({ eventId }) => eventId);
  return { ...shown, wakes: countWakes(watch), openEvents };
}

export const viewEvent = ({ dispatch, misses, ...shown }: WatchEvent): EventView => shown;
