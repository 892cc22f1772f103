// What the terminal adds to a report from the agents' histories. It is apart from the report, which is kept and saved.

import type { Thread } from '../../threads/thread.ts';
import type { Candidate } from '../candidate.ts';
import { sqlText } from '../tables/database.ts';
import type { CostlyThread } from '../usage.ts';
import type { Window } from '../window.ts';
import { type Incident, incidentsOf, LONG_OUTPUT_BYTES, type Offence, requestsOf } from './culprits.ts';
import { TextReader } from './text.ts';

/** Histories are read on every run, so for one piece of advice no further thread is opened after this many requests. */
const READ_REQUESTS = 1000;

/** What the advice of each rule is about, and how much of that a request has. */
const SUBJECTS: Record<string, { offences: Offence[]; amount: string }> = {
  'large-tool-output': {
    offences: ['long-output'],
    amount: `list_sum([entry.bytes FOR entry IN largeOutputs IF entry.bytes > ${LONG_OUTPUT_BYTES}])`,
  },
  polling: { offences: ['poll'], amount: 'if(polled IS NULL, 0, contextTokens)' },
  'late-compaction': { offences: ['output', 'reread'], amount: 'contextTokens' },
  'cold-cache': { offences: ['miss'], amount: 'contextTokens - cachedInputTokens' },
};

export interface Names {
  /** By thread id. */
  about: Map<string, string | null>;
  /** By candidate id. `topThreads` is how many were read, if not all. */
  behind: Map<string, { incidents: Incident[]; topThreads?: number }>;
}

interface Tally {
  threadId: string;
  requests: number;
  /** One for each piece of advice. */
  amounts: (number | null)[];
}

function threadsToRead(tallies: Tally[], place: number): { ids: string[]; isAll: boolean } {
  const amountOf = ({ amounts }: Tally): number => amounts[place] ?? 0;
  const ranked = tallies.filter((tally) => amountOf(tally) > 0).sort((a, b) => amountOf(b) - amountOf(a));
  const ids: string[] = [];
  let read = 0;
  for (const { threadId, requests } of ranked) {
    if (read < READ_REQUESTS) ids.push(threadId);
    read += requests;
  }
  return { ids, isAll: ids.length === ranked.length };
}

async function behind(window: Window, candidates: Candidate[], texts: TextReader): Promise<Names['behind']> {
  const subjects = candidates.flatMap(({ id, rule, saving: { agent } }) => {
    const subject = SUBJECTS[rule];
    return subject ? { id, agent, ...subject } : [];
  });
  if (subjects.length === 0) return new Map();
  const amounts = subjects.map(({ agent, amount }) => `sum(${amount}) FILTER (agent = ${sqlText(agent)})`);
  const tallies = await window.sql<Tally>(`SELECT threadId, count(*) AS requests, [${amounts}] AS amounts
    FROM requests WHERE threadId IS NOT NULL GROUP BY threadId ORDER BY threadId`);
  const wanted = subjects.map((subject, place) => ({ ...subject, ...threadsToRead(tallies, place) }));
  const requests = await requestsOf(window.sql, 'priced_requests', [...new Set(wanted.flatMap(({ ids }) => ids))]);
  const read = new Map([...requests].map(([id, own]) => [id, incidentsOf(id, own, texts)]));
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
