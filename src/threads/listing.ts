// What lists and searches need of each thread. Opening 10,000 files takes several times as long as checking that they
// have not changed, so a large catalog's listing is cached.
import { statSync } from 'node:fs';
import * as z from 'zod/mini';
import { type Collection, collect, readText, writeText } from '../system/files.ts';
import { tandemPath } from '../system/paths.ts';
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
  return stats && Date.now() - stats.ctimeMs > SETTLED_MS ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : null;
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
  if (settled.length !== stored.length || settled.some((entry, index) => entry !== stored[index])) {
    writeText(listingCacheFile(), JSON.stringify(settled));
  }
  return listing;
}
