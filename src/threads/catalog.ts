import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { UserError } from '../system/errors.ts';
import { listFolder } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { Store } from '../system/store.ts';
import { clearDrafts, removePath, writeText } from '../system/write.ts';
import { canonicalThreadId, isThreadId } from './id.ts';
import { blankThread, type Thread, threadSchema } from './thread.ts';

const LIST_HINT = 'Run "tandem threads list" to see the known ones.';

export const threadStore = new Store('threads', { test: isThreadId }, threadSchema);

const REMOVED = '.removed';

/** Left by `removeThread`, so that an import does not bring the thread back. */
const tombstone = (id: string): string => tandemPath('threads', `${canonicalThreadId(id)}${REMOVED}`);

export const readThread = (id: string): Thread | undefined => threadStore.read(canonicalThreadId(id));

/** This id, or the only one of `ids` that starts so. */
export function pickThreadId(ids: string[], idOrPrefix: string): string | undefined {
  if (ids.includes(idOrPrefix)) return idOrPrefix;
  const prefix = idOrPrefix.toLowerCase();
  const matches = ids.filter((id) => id.toLowerCase().startsWith(prefix));
  if (matches.length <= 1) return matches[0];
  const examples = matches.slice(0, 3).join(', ');
  throw new UserError(
    `${matches.length} threads start with "${idOrPrefix}", such as ${examples}.`,
    'Give more of the id.',
  );
}

export const noSuchThread = (idOrPrefix: string): UserError =>
  new UserError(`No thread starts with "${idOrPrefix}".`, LIST_HINT);

/** The catalog's record with this id, or the only one whose id starts so. */
export function requireThread(idOrPrefix: string): Thread {
  const thread = readThread(idOrPrefix) ?? readThread(pickThreadId(threadStore.ids(), idOrPrefix) ?? idOrPrefix);
  if (!thread) throw new UserError(`No thread in the catalog starts with "${idOrPrefix}".`, LIST_HINT);
  return thread;
}

export function updateThread(id: string, change: (thread: Thread) => Thread): Promise<Thread> {
  return threadStore.update(canonicalThreadId(id), (thread) => {
    if (!thread) throw new UserError(`Thread ${id} is not in the catalog.`, LIST_HINT);
    return change(thread);
  });
}

/** Like `updateThread`, but a thread that is not there yet starts as `first`, or blank. */
export function upsertThread(id: string, change: (thread: Thread) => Thread, first?: Thread): Promise<Thread> {
  const threadId = canonicalThreadId(id);
  return threadStore.update(threadId, (thread) => change(thread ?? first ?? blankThread(threadId)));
}

export function removeThread(id: string): Promise<void> {
  return threadStore.locked(canonicalThreadId(id), () => {
    writeText(tombstone(id), '');
    threadStore.remove(canonicalThreadId(id));
    // A killed writer's draft, and the listing that version 0.1 cached, can hold a copy of its notes.
    clearDrafts(tandemPath('threads'));
    removePath(tandemPath('cache', 'thread-listing.json'));
  });
}

export function wasRemoved(id: string): boolean {
  return existsSync(tombstone(id)) && !threadStore.has(canonicalThreadId(id));
}

/** The ids that were ever removed. Some may have a record again. */
export function removedIds(): Set<string> {
  return new Set(
    listFolder(tandemPath('threads')).flatMap((name) => (name.endsWith(REMOVED) ? basename(name, REMOVED) : [])),
  );
}
