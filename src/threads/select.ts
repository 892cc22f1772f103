import { type Collection, collect } from '../system/files.ts';
import { readListedThread } from './catalog.ts';
import { type Entry, folded, listCatalog } from './listing.ts';
import type { Thread } from './thread.ts';

export interface ThreadFilter {
  status?: string;
  tag?: string;
  skill?: string;
  /** In milliseconds since the epoch. */
  since?: number;
  /** Every one of them must occur in what people wrote about the thread. */
  words?: string[];
}

/** The first `limit` of the `total` matching threads, the one last used first. */
export function selectThreads(filter: ThreadFilter, limit: number): Collection<Thread> & { total: number } {
  const { status, tag, skill, since = 0, words = [] } = filter;
  const wanted = words.flatMap((word) => folded(word).split(/\s+/));
  const matches = (entry: Entry): boolean => {
    if ((status && entry.status !== status) || (tag && !entry.tags.includes(tag))) return false;
    if ((skill && entry.skill !== skill) || entry.usedAt < since) return false;
    return wanted.every((word) => entry.text.includes(word));
  };
  const listing = listCatalog();
  const found = listing.items.filter(matches).sort((a, b) => b.usedAt - a.usedAt);
  const { items, problems } = collect(
    found.slice(0, limit).map(({ name }) => name),
    readListedThread,
  );
  return { items, total: found.length, problems: [...listing.problems, ...problems] };
}
