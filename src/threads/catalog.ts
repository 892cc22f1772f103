import { existsSync, rmSync } from 'node:fs';
import * as z from 'zod/mini';
import { UserError } from '../system/errors.ts';
import { type Collection, collect, listFolder, readJson, writeJson, writeText } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { withLock } from '../system/lock.ts';
import { canonicalThreadId, isThreadId } from './id.ts';
import { blankThread, type Thread, threadSchema } from './thread.ts';

const LIST_HINT = 'Run "tandem threads list" to see the known ones.';

const threadFile = (id: string): string => tandemPath('threads', `${canonicalThreadId(id)}.json`);
/** Left by `removeThread`, so that an import does not bring the thread back. */
const tombstone = (id: string): string => tandemPath('threads', `${canonicalThreadId(id)}.removed`);
const lockName = (id: string): string => `thread-${canonicalThreadId(id)}`;

export const listingCacheFile = (): string => tandemPath('cache', 'thread-listing.json');

export function listThreadIds(): string[] {
  return listFolder(tandemPath('threads'))
    .filter((name) => name.endsWith('.json'))
    .map((name) => name.slice(0, -'.json'.length))
    .filter(isThreadId);
}

export function readThread(id: string): Thread | undefined {
  return readJson(threadFile(id), threadSchema);
}

/** By a name from `listThreadIds`, which need not be the id as Tandem would write it. */
export function readListedThread(name: string, folder: string = tandemPath('threads')): Thread | undefined {
  return readJson(`${folder}/${name}.json`, threadSchema);
}

export function readCatalog(): Collection<Thread> {
  const folder = tandemPath('threads');
  const schema = z.compile(threadSchema);
  return collect(listThreadIds(), (id) => readJson(`${folder}/${id}.json`, schema));
}

/** The thread with this id, or the only one whose id starts so. */
export function findThread(idOrPrefix: string): Thread | undefined {
  const exact = readThread(idOrPrefix);
  if (exact) return exact;
  const prefix = idOrPrefix.toLowerCase();
  const matches = listThreadIds().filter((id) => id.toLowerCase().startsWith(prefix));
  if (matches.length > 1) {
    const examples = matches.slice(0, 3).join(', ');
    throw new UserError(
      `${matches.length} threads start with "${idOrPrefix}", such as ${examples}.`,
      'Give more of the id.',
    );
  }
  return matches[0] === undefined ? undefined : readThread(matches[0]);
}

export function requireThread(idOrPrefix: string): Thread {
  const thread = findThread(idOrPrefix);
  if (!thread) throw new UserError(`No thread in the catalog starts with "${idOrPrefix}".`, LIST_HINT);
  return thread;
}

function save(id: string, thread: Thread): Thread {
  writeJson(threadFile(id), thread);
  return thread;
}

export function updateThread(id: string, change: (thread: Thread) => Thread): Promise<Thread> {
  return withLock(lockName(id), () => {
    const thread = readThread(id);
    if (!thread) throw new UserError(`Thread ${id} is not in the catalog.`, LIST_HINT);
    return save(id, change(thread));
  });
}

/** Like `updateThread`, but a thread that is not there yet starts blank, as of `createdAt`. */
export function upsertThread(id: string, change: (thread: Thread) => Thread, createdAt?: string): Promise<Thread> {
  return withLock(lockName(id), () =>
    save(id, change(readThread(id) ?? blankThread(canonicalThreadId(id), createdAt))),
  );
}

export function removeThread(id: string): Promise<void> {
  return withLock(lockName(id), () => {
    writeText(tombstone(id), '');
    rmSync(threadFile(id), { force: true });
    // It holds a copy of the thread's notes.
    rmSync(listingCacheFile(), { force: true });
  });
}

export function wasRemoved(id: string): boolean {
  return existsSync(tombstone(id)) && !existsSync(threadFile(id));
}
