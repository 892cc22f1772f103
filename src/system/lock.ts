import { rmdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { lock } from 'proper-lockfile';
import * as z from 'zod/mini';
import { hasCode, UserError } from './errors.ts';
import { ifExists, makePrivateFolder, PRIVATE_FILE, readText } from './files.ts';
import { tandemPath } from './home.ts';
import { isAlive } from './process.ts';
import { parseJsonAs } from './validate.ts';

const HEARTBEAT_MS = 1000;
const DEAD_AFTER_MS = 2000;
/** A lock names no holder just after it is taken and just before it is freed, and a busy machine can stall there. */
const UNNAMED_AFTER_MS = 10_000;
/** A process id can be reused, so one that seems alive protects a silent lock only this long. */
const SILENT_AFTER_MS = 10 * 60_000;
const PATIENCE_MS = 60_000;

const holderSchema = z.object({ pid: z.int(), purpose: z.string() });
export type LockHolder = z.infer<typeof holderSchema>;
export type Release = () => Promise<void>;

const namedHolder = (path: string): LockHolder | undefined =>
  parseJsonAs(holderSchema, readText(`${path}.holder`) ?? '');

function liveHolder(path: string): LockHolder | undefined {
  const holder = namedHolder(path);
  return holder && isAlive(holder.pid) ? holder : undefined;
}

function isAbandoned(path: string): boolean {
  const silence = Date.now() - (ifExists(() => statSync(`${path}.lock`).mtimeMs) ?? Date.now());
  if (silence <= DEAD_AFTER_MS) return false;
  const holder = namedHolder(path);
  return holder ? !isAlive(holder.pid) || silence > SILENT_AFTER_MS : silence > UNNAMED_AFTER_MS;
}

async function attempt(path: string, purpose: string): Promise<Release | undefined> {
  try {
    // The library's own takeover is off: two waiters can both find a lock stale, and one removes the other's new lock.
    const options = { realpath: false, stale: 2 ** 30, update: HEARTBEAT_MS, onCompromised: () => {} };
    const unlock = await lock(path, options);
    writeFileSync(`${path}.holder`, JSON.stringify({ pid: process.pid, purpose }), { mode: PRIVATE_FILE });
    return async () => {
      rmSync(`${path}.holder`, { force: true });
      // Someone may have deleted run/ meanwhile, which leaves nothing to release.
      await unlock().catch(() => {});
    };
  } catch (error) {
    if (!hasCode(error, 'ELOCKED')) throw error;
    if (isAbandoned(path)) await clearAbandoned(path);
    return undefined;
  }
}

/** Only the holder of a second lock may remove an abandoned one, and it looks again first. */
async function clearAbandoned(path: string): Promise<void> {
  const release = await attempt(`${path}.takeover`, 'takeover');
  if (!release) return;
  try {
    if (!isAbandoned(path)) return;
    rmSync(`${path}.holder`, { force: true });
    rmdirSync(`${path}.lock`);
  } finally {
    await release();
  }
}

export interface LockOptions {
  /** Shown to whoever finds the lock taken. */
  purpose?: string;
  /** Fail at once with this error while a live process holds the lock, instead of waiting for it. */
  whenHeld?: (holder: LockHolder) => Error;
}

/** Takes a lock that holds across processes. `name` becomes a file name. A dead holder's lock is taken over. */
export async function acquireLock(name: string, { purpose = name, whenHeld }: LockOptions = {}): Promise<Release> {
  const path = tandemPath('run', 'locks', name);
  makePrivateFolder(dirname(path));
  const deadline = Date.now() + PATIENCE_MS;
  for (let pause = 5; Date.now() < deadline; pause = Math.min(pause * 1.3, 50)) {
    const release = await attempt(path, purpose);
    if (release) return release;
    const holder = whenHeld && liveHolder(path);
    if (holder) throw whenHeld(holder);
    await new Promise((resolve) => setTimeout(resolve, pause * (1 + Math.random())));
  }
  throw new UserError(`Another Tandem process has held ${path}.lock for a minute.`, 'Try again once it has finished.');
}

/** Who holds the lock now, without taking it. */
export function lockHolder(name: string): LockHolder | undefined {
  const path = tandemPath('run', 'locks', name);
  return isAbandoned(path) ? undefined : liveHolder(path);
}

export async function withLock<T>(name: string, work: () => T | Promise<T>, options?: LockOptions): Promise<T> {
  const release = await acquireLock(name, options);
  try {
    return await work();
  } finally {
    await release();
  }
}
