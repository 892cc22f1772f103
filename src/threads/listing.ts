import type { Collection } from '../system/files.ts';
import { threadStore } from './catalog.ts';
import type { Thread } from './thread.ts';
import { lastUse } from './thread.ts';

export interface ThreadFilter {
  status?: string;
  tag?: string;
  skill?: string;
  /** In milliseconds since the epoch. */
  since?: number;
  /** Every one of them must occur in what people wrote about the thread. */
  words?: string[];
}

const folded = (text: string): string => text.normalize().toLowerCase();

function writtenAbout({ title, tags, summaries, incidents }: Thread): string {
  const notes = summaries.map(({ kind, text }) => `${kind} ${text}`);
  const troubles = incidents.map(({ issue, resolution }) => `${issue} ${resolution}`);
  return folded([title, ...tags, ...notes, ...troubles].join('\n'));
}

/** The first `limit` of the `total` matching threads, the one last used first. */
export function selectThreads(filter: ThreadFilter, limit: number): Collection<Thread> & { total: number } {
  const { status, tag, skill, since = 0, words = [] } = filter;
  const wanted = words.flatMap((word) => folded(word).split(/\s+/));
  const matches = (thread: Thread): boolean => {
    if ((status && thread.status !== status) || (tag && !thread.tags.includes(tag))) return false;
    if ((skill && thread.originatingSkill !== skill) || lastUse(thread) < since) return false;
    const text = wanted.length > 0 ? writtenAbout(thread) : '';
    return wanted.every((word) => text.includes(word));
  };
  const { items, problems } = threadStore.list();
  const found = items.filter(matches).map((thread) => ({ thread, usedAt: lastUse(thread) }));
  const latest = found.sort((a, b) => b.usedAt - a.usedAt).slice(0, limit);
  return { items: latest.map(({ thread }) => thread), total: found.length, problems };
}
