// What lists and searches need of each thread. Opening 10,000 files takes several times as long as checking that they
// have not changed, so a large catalog's listing is cached.

import { rmSync, statSync } from 'node:fs';
import * as z from 'zod/mini';
import { type Collection, collect, readText, writeText } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { VERSION } from '../system/package.ts';
import { SECOND_MS } from '../system/time.ts';
import { parseJsonAs } from '../system/validate.ts';
import { listingCacheFile, listThreadIds, readListedThread } from './catalog.ts';
import { lastUse, type Thread } from './thread.ts';

const UNCACHED_THREADS = 500;
/** A file's clock can tick this slowly, so a newer file could change again and look the same. */
const SETTLED_MS = 2 * SECOND_MS;

const entrySchema = z.object({
  /** The file's name, without its extension. */
  name: z.string(),
  stamp: z.nullable(z.string()),
  status: z.string(),
  tags: z.array(z.string()),
  skill: z.nullish(z.string()),
  usedAt: z.number(),
  /** What people wrote about the thread, folded. */
  text: z.string(),
});

export type Entry = z.infer<typeof entrySchema>;

export const folded = (text: string): string => text.normalize().toLowerCase();

function describe(thread: Thread): Omit<Entry, 'name' | 'stamp'> {
  const { title, tags, status, originatingSkill: skill, summaries, incidents } = thread;
  const notes = summaries.map(({ kind, text }) => `${kind} ${text}`);
  const troubles = incidents.map(({ issue, resolution }) => `${issue} ${resolution}`);
  return {
    status,
    tags,
    skill,
    usedAt: lastUse(thread),
    text: folded([title, ...tags, ...notes, ...troubles].join('\n')),
  };
}

function stampOf(path: string): string | null {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats || Date.now() - stats.ctimeMs <= SETTLED_MS) return null;
  return `${VERSION} ${stats.ino} ${stats.size} ${stats.ctimeMs}`;
}

/** The cache copies notes, so it must not outlive a thread: not even one that was removed while it was being built. */
function store(entries: Entry[]): void {
  if (entries.length > 0) writeText(listingCacheFile(), JSON.stringify(entries));
  const present = new Set(listThreadIds());
  if (entries.length === 0 || entries.some(({ name }) => !present.has(name)))
    rmSync(listingCacheFile(), { force: true });
}

export function listCatalog(): Collection<Entry> {
  const folder = tandemPath('threads');
  const names = listThreadIds();
  const isLarge = names.length > UNCACHED_THREADS;
  const stored = (isLarge && parseJsonAs(z.compile(z.array(entrySchema)), readText(listingCacheFile()) ?? '')) || [];
  const known = new Map(stored.map((entry) => [entry.name, entry]));
  const listing = collect(names, (name) => {
    const stamp = isLarge ? stampOf(`${folder}/${name}.json`) : null;
    if (stamp && known.get(name)?.stamp === stamp) return known.get(name);
    const thread = readListedThread(name, folder);
    return thread && { name, stamp, ...describe(thread) };
  });
  const settled = listing.items.filter(({ stamp }) => stamp);
  const isCurrent = settled.length === stored.length && settled.every((entry, index) => entry === stored[index]);
  if (!isCurrent || settled.length === 0) store(settled);
  return listing;
}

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
