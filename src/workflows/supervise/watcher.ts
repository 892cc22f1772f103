// The one process that follows every active watch. It keeps nothing that is not on disk, so it can die at any moment.

import { setTimeout as sleep } from 'node:timers/promises';
import { refuseNestedTurn } from '../../runner/nesting.ts';
import { describeError, UserError } from '../../system/errors.ts';
import { stampOfFile } from '../../system/files.ts';
import { acquireLock, lockHolder } from '../../system/lock.ts';
import { isDead } from '../../system/process.ts';
import { SECOND_MS, steadyNow } from '../../system/time.ts';
import { isToldToStop, WATCHER_LOCK } from './service.ts';
import { type Alarm, tend } from './tend.ts';
import { editWatch, listActiveIds, watchStore } from './watch.ts';

const TICK_MS = 500;
/** After a jump of the clock our own lock can look abandoned for a moment, so it counts as lost only after this many ticks. */
const TICKS_WITHOUT_LOCK = 5;
const RETRY_MS = 30 * SECOND_MS;
/** After each look, a watch rests for this many times as long as the look took, which bounds the cost of a long history. */
const REST_FACTOR = 10;

/** Follows one watch. It polls with a `stat` of a few files, and reads them only when something has changed. */
class Follower {
  private readonly file: string;
  private alarms: Alarm[] = [];
  private stamp?: string;
  private restsUntil = 0;
  private isLooking = false;

  constructor(private readonly watchId: string) {
    this.file = watchStore.path(watchId);
  }

  poll(): void {
    const now = steadyNow();
    if (this.isLooking || now < this.restsUntil) return;
    const others = this.alarms.flatMap(({ files = [], processes = [] }) => [
      ...files.map(stampOfFile),
      ...processes.map(isDead),
    ]);
    // Taken before the look, so that whatever changes during it calls for another.
    const stamp = [stampOfFile(this.file), ...others].join();
    if (stamp === this.stamp && !this.alarms.some(({ at }) => at !== undefined && at <= now)) return;
    this.stamp = stamp;
    void this.look();
  }

  private async look(): Promise<void> {
    this.isLooking = true;
    const start = performance.now();
    const looking = tend(this.watchId);
    // This times only the synchronous start of `tend`, which reads the history, and so leaves out a slow check.
    this.restsUntil = steadyNow() + (performance.now() - start) * REST_FACTOR;
    try {
      this.alarms = await looking;
    } catch (error) {
      this.alarms = [{ at: steadyNow() + RETRY_MS }];
      const reason = describeError(error);
      // If the watch's own file is the trouble, "watch list" says so.
      await editWatch(this.watchId, (watch) => watch.state === 'active' && Object.assign(watch, { reason })).catch(
        () => {},
      );
    } finally {
      this.isLooking = false;
    }
  }
}

const hasWork = (): boolean => !isToldToStop() && listActiveIds().length > 0;

/** Returns true when it has lost the lock, as it does when someone deletes `run/`. */
async function follow(): Promise<boolean> {
  let followers = new Map<string, Follower>();
  let ticksWithoutLock = 0;
  for (let ids = listActiveIds(); ids.length > 0 && !isToldToStop(); ids = listActiveIds()) {
    ticksWithoutLock = lockHolder(WATCHER_LOCK)?.pid === process.pid ? 0 : ticksWithoutLock + 1;
    if (ticksWithoutLock >= TICKS_WITHOUT_LOCK) return true;
    followers = new Map(ids.map((id) => [id, followers.get(id) ?? new Follower(id)]));
    for (const follower of followers.values()) follower.poll();
    await sleep(TICK_MS);
  }
  return false;
}

/** Returns when no watch is active, or when told to stop. */
export async function runWatcher(): Promise<void> {
  refuseNestedTurn();
  // A watch that was added while the lock was still held started no other watcher, so look again after releasing it.
  while (hasWork()) {
    const release = await acquireLock(WATCHER_LOCK, {
      whenHeld: ({ pid }) => new UserError(`The watcher is running already, as process ${pid}.`, 'One is enough.'),
    });
    const hasLostLock = await follow();
    if (!hasLostLock) await release();
  }
}
