// From an id, or the start of one, to a thread that may be in the log alone.

import type { Unstored } from '../../import/summary.ts';
import { noSuchThread, readThread, upsertThread } from '../../threads/catalog.ts';
import type { Thread } from '../../threads/thread.ts';
import type { ImportFirstOptions } from '../import-first.ts';

/** Imports what is new. The code for that is loaded only now, since an edit by a whole id needs none of it. */
export async function importNews(options: ImportFirstOptions = { import: true }): Promise<Unstored | undefined> {
  return (await import('../import-first.ts')).importFirst(options);
}

export async function lookUpThread(idOrPrefix: string, options?: ImportFirstOptions): Promise<Thread | undefined> {
  const stored = readThread(idOrPrefix);
  if (stored) return stored;
  const { findKnown, withKnownThreads } = await import('../../analyze/threads/known.ts');
  return withKnownThreads(await importNews(options), async ({ threads }) => findKnown(threads, idOrPrefix)?.thread);
}

export async function requireKnownThread(idOrPrefix: string): Promise<Thread> {
  const thread = await lookUpThread(idOrPrefix);
  if (!thread) throw noSuchThread(idOrPrefix);
  return thread;
}

/** Changes the thread's record. A thread that has none gets it now. */
export function annotate(thread: Thread, change: (thread: Thread) => Thread): Promise<Thread> {
  return upsertThread(thread.threadId, change, thread);
}
