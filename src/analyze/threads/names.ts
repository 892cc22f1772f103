// What the terminal adds to a report from the agents' histories. It is apart from the report, which is kept and saved.

import type { Thread } from '../../threads/thread.ts';
import type { Candidate } from '../candidate.ts';
import { sqlText } from '../tables/database.ts';
import type { CostlyThread } from '../usage.ts';
import type { Window } from '../window.ts';
import { type Incident, incidentsIn, LONG_OUTPUT_BYTES, type Offence } from './culprits.ts';
import { TextReader } from './text.ts';

/** Histories are read on every run, so for one piece of advice no further thread is opened after this many requests. */
const READ_REQUESTS = 1000;

/** What the advice of each rule is about, and how much of that a request has. */
const SUBJECTS: Record<string, { offences: Offence[]; amount: string }> = {
  'large-tool-output': {
    offences: ['long-output'],
    amount: `list_sum([entry.bytes FOR entry IN largeOutputs IF entry.bytes > ${LONG_OUTPUT_BYTES}])`,
  },
  polling: { offences: ['poll'], amount: 'if(polled IS NULL, 0, costUsd)' },
  'late-compaction': { offences: ['output', 'reread'], amount: 'costUsd' },
  'cold-cache': { offences: ['miss'], amount: 'contextTokens - cachedInputTokens' },
};

export interface Names {
  /** By thread id. */
  about: Map<string, string | null>;
  /** By candidate id. `topThreads` is how many were read, if not all. */
  behind: Map<string, { incidents: Incident[]; topThreads?: number }>;
}

async function threadsToRead(
  { sql }: Window,
  agent: string,
  amount: string,
): Promise<{ ids: string[]; isAll: boolean }> {
  const threads = await sql<{ threadId: string; isRead: boolean }>(`
    SELECT threadId, sum(count(*)) OVER (ORDER BY sum(${amount}) DESC, threadId) - count(*) < ${READ_REQUESTS} AS isRead
    FROM requests WHERE agent = ${sqlText(agent)} AND threadId IS NOT NULL GROUP BY threadId HAVING sum(${amount}) > 0`);
  const ids = threads.flatMap(({ threadId, isRead }) => (isRead ? threadId : []));
  return { ids, isAll: ids.length === threads.length };
}

async function behind(window: Window, candidates: Candidate[], texts: TextReader): Promise<Names['behind']> {
  const wanted = [];
  for (const { id, rule, saving } of candidates) {
    const subject = SUBJECTS[rule];
    if (subject) wanted.push({ id, ...subject, ...(await threadsToRead(window, saving.agent, subject.amount)) });
  }
  const read = await incidentsIn(window.sql, 'requests', [...new Set(wanted.flatMap(({ ids }) => ids))], texts);
  return new Map(
    wanted.map(({ id, offences, ids, isAll }) => {
      const incidents = ids.flatMap((own) => read.get(own) ?? []).filter(({ offence }) => offences.includes(offence));
      return [id, { incidents, topThreads: isAll ? undefined : ids.length }];
    }),
  );
}

export async function namesFor(window: Window, candidates: Candidate[], shown: CostlyThread[]): Promise<Names> {
  const advised = candidates.flatMap(({ threads: [first] = [], saving: { agent } }) =>
    first ? { ...first, agent } : [],
  );
  const agentOf = new Map([...shown, ...advised].map(({ threadId, agent }) => [threadId, agent]));
  if (agentOf.size === 0) return { about: new Map(), behind: new Map() };
  const texts = await TextReader.open();
  const titled = await window.sql<Pick<Thread, 'threadId' | 'title'>>(
    `SELECT threadId, title FROM all_threads WHERE title <> ''`,
  );
  const about = [...agentOf].map(([threadId, agent]) => {
    const title = titled.find((thread) => thread.threadId === threadId)?.title ?? '';
    return [threadId, texts.about({ threadId, agent, title })] as const;
  });
  return { about: new Map(about), behind: await behind(window.with({ isEveryday: true }), candidates, texts) };
}
