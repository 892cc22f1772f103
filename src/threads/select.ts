import { lastUse, type Thread } from './thread.ts';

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

function searchableText({ title, tags, summaries, incidents }: Thread): string {
  const notes = summaries.map(({ kind, text }) => `${kind} ${text}`);
  return folded(
    [title, ...tags, ...notes, ...incidents.map(({ issue, resolution }) => `${issue} ${resolution}`)].join('\n'),
  );
}

/** The matching threads, the one last used first. */
export function selectThreads(threads: Thread[], { status, tag, skill, since = 0, words }: ThreadFilter): Thread[] {
  const wanted = words?.flatMap((word) => folded(word).split(/\s+/));
  const matches = (thread: Thread): boolean => {
    if ((status && thread.status !== status) || (tag && !thread.tags.includes(tag))) return false;
    if (skill && thread.originatingSkill !== skill) return false;
    const text = wanted ? searchableText(thread) : '';
    return wanted?.every((word) => text.includes(word)) ?? true;
  };
  return threads
    .filter(matches)
    .map((thread) => ({ thread, time: lastUse(thread) }))
    .filter(({ time }) => time >= since)
    .sort((a, b) => b.time - a.time)
    .map(({ thread }) => thread);
}
