// Locks between processes. proper-lockfile makes NAME.lock and touches it as a heartbeat; NAME.holder says whose it is.

import { mkdirSync, rmdirSync, statSync, unlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import * as z from 'zod/mini';
import { asWriteError, hasCode, orUndefined, UserError } from './errors.ts';
import { ageOf, readText, stampOfFile } from './files.ts';
import { tandemPath } from './home.ts';
import { type Liveness, livenessOf, processSchema, thisProcess } from './process.ts';
import { MINUTE_MS, SECOND_MS, steadyNow } from './time.ts';
import { parseJsonAs } from './validate.ts';
import { makePrivateFolder, PRIVATE_FILE, removePath } from './write.ts';

const HEARTBEAT_MS = 1000;
/** A waiter must itself see no heartbeat for this long, since a jump of the clock also makes a lock's mtime look old. */
const WATCHED_MS = 3 * HEARTBEAT_MS;
/** How long a lock may miss its heartbeat, by what is known of its holder. */
const STALE_AFTER_MS = {
  // For a moment, a new lock can still name the holder before it.
  dead: 2 * SECOND_MS,
  // A lock names no holder just after it is taken and just before it is freed, and a busy machine can stall there.
  unnamed: 10 * SECOND_MS,
  unknown: 30 * SECOND_MS,
  alive: 10 * MINUTE_MS,
};
const PATIENCE_MS = MINUTE_MS;

const holderSchema = z.extend(processSchema, { purpose: z.string() });
export type LockHolder = z.infer<typeof holderSchema>;
export type Release = () => Promise<void>;

interface LockState {
  holder?: LockHolder;
  liveness: Liveness | 'unnamed';
  /** Changes with each heartbeat, and with the holder. */
  stamp?: string;
  looksStale: boolean;
}

const lockPath = (name: string): string => tandemPath('run/locks', name);

function readLockState(path: string): LockState {
  // Read before the holder, so that a lock that changes hands meanwhile no longer matches it in `clearAbandoned`.
  const stamp = stampOfFile(`${path}.lock`);
  const holder = parseJsonAs(holderSchema, readText(`${path}.holder`) ?? '');
  const liveness = holder ? livenessOf(holder) : 'unnamed';
  const looksStale = Math.abs(ageOf(`${path}.lock`)) > STALE_AFTER_MS[liveness];
  return { holder, liveness, stamp, looksStale };
}

async function tryLock(path: string, purpose: string): Promise<Release | undefined> {
  const { lockSync } = await import('proper-lockfile');
  // The library's own takeover is off: two waiters can both find a lock stale, and one removes the other's new lock.
  const options = { realpath: false, stale: Number.MAX_SAFE_INTEGER, update: HEARTBEAT_MS, onCompromised: () => {} };
  let unlock: () => void;
  try {
    // The asynchronous form would start Node's thread pool, and a copy of all of `fs` would load its streams.
    unlock = lockSync(path, { ...options, fs: { mkdirSync, rmdirSync, statSync, utimesSync } });
  } catch (error) {
    if (hasCode(error, 'ELOCKED')) return undefined;
    throw asWriteError(error, tandemPath());
  }
  const release = async (): Promise<void> => {
    // Someone may have deleted run/ meanwhile, which leaves nothing to release.
    orUndefined(() => unlinkSync(`${path}.holder`));
    orUndefined(unlock);
  };
  try {
    writeFileSync(`${path}.holder`, JSON.stringify({ ...thisProcess(), purpose }), { mode: PRIVATE_FILE });
    return release;
  } catch (error) {
    await release();
    throw asWriteError(error, tandemPath());
  }
}

/** Only the holder of a second lock may remove an abandoned one, and only if it is still the same. */
function clearAbandoned(name: string, { stamp }: LockState): Promise<void> {
  return withLock(`${name}.takeover`, () => {
    if (stamp === undefined || stampOfFile(`${lockPath(name)}.lock`) !== stamp) return;
    for (const part of ['holder', 'lock']) removePath(`${lockPath(name)}.${part}`);
  });
}

export interface LockOptions {
  /** Shown to whoever finds the lock taken. */
  purpose?: string;
  /** Fail at once with this error while a live process holds the lock, instead of waiting for it. */
  whenHeld?: (holder: LockHolder) => Error;
}

/** Takes a lock that holds across processes. `name` becomes a file name. A dead holder's lock is taken over. */
export async function acquireLock(name: string, { purpose = name, whenHeld }: LockOptions = {}): Promise<Release> {
  const path = lockPath(name);
  makePrivateFolder(dirname(path));
  const deadline = steadyNow() + PATIENCE_MS;
  let watched: { stamp?: string; since: number } | undefined;
  for (let pause = 5; steadyNow() < deadline; pause = Math.min(pause * 1.3, 50)) {
    const release = await tryLock(path, purpose);
    if (release) return release;
    const seen = readLockState(path);
    const hasMoved = watched !== undefined && watched.stamp !== seen.stamp;
    if (!watched || hasMoved) watched = { stamp: seen.stamp, since: steadyNow() };
    const isGone = seen.liveness === 'dead';
    if (seen.looksStale && (isGone || steadyNow() - watched.since > WATCHED_MS)) await clearAbandoned(name, seen);
    else if (whenHeld && seen.holder && !isGone && (hasMoved || !seen.looksStale)) throw whenHeld(seen.holder);
    await new Promise((resolve) => setTimeout(resolve, pause * (1 + Math.random())));
  }
  throw new UserError(`Another Tandem process has held ${path}.lock for a minute.`, 'Try again once it has finished.');
}

/** Who holds the lock now, without taking it. */
export function lockHolder(name: string): LockHolder | undefined {
  const { holder, liveness, looksStale } = readLockState(lockPath(name));
  return liveness === 'alive' || (liveness === 'unknown' && !looksStale) ? holder : undefined;
}

export async function withLock<T>(name: string, work: () => T | Promise<T>, options?: LockOptions): Promise<T> {
  const release = await acquireLock(name, options);
  try {
    return await work();
  } finally {
    await release();
  }
}
