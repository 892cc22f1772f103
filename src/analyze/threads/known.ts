// Every thread that Tandem knows of: the catalog's records, joined with the log.

import type { Unstored } from '../../import/summary.ts';
import { SUBAGENT_REACH_MS } from '../../log/request.ts';
import type { Outcome } from '../../log/row.ts';
import { DAY_MS, isoTime, type Span } from '../../system/time.ts';
import { pickThreadId, removedIds, threadStore } from '../../threads/catalog.ts';
import { isThreadId } from '../../threads/id.ts';
import { blankThread, lastUse, type Thread } from '../../threads/thread.ts';
import { loadPricing } from '../cost/pricing.ts';
import { priceUses } from '../cost/uses.ts';
import { type Database, openDatabase } from '../tables/database.ts';
import { loadRequests, loadTurns } from '../tables/log-tables.ts';

export interface KnownThread {
  /** The catalog's record with the log's turns counted in, or what that record would be. */
  thread: Thread;
  /** Absent when the log has none of its turns. */
  logged?: LoggedThread;
}

export interface Known {
  sql: Database['sql'];
  /** The one last used first. */
  threads: KnownThread[];
  /** Thread files that could not be read. */
  problems: string[];
  /** Creates the tables of costs, which are right for these threads only. Call it once. */
  price: (threads: KnownThread[]) => Promise<void>;
}

interface LoggedThread extends Span, Pick<Thread, 'threadId' | 'agent' | 'model' | 'effort'> {
  turns: number;
  isDirect: boolean;
  /** An agent's tool call began one of its turns. */
  wasCalled: boolean;
  cwd: string | null;
  project: string | null;
  skill: string | null;
  outcome: Outcome;
}

/** A reply to an id that the agent never had does not make a thread of that id. */
const SELECT_LOGGED = `
  SELECT threadId, min(agent) AS agent, count(*) AS turns, bool_and(origin = 'direct') AS isDirect, count(toolUseId) > 0 AS wasCalled,
    epoch_ms(min(beganAt)) AS "from", epoch_ms(max(ts)) AS "to",
    arg_min(cwd, ts) AS cwd, arg_min(project, ts) AS project, arg_min(skill, ts) AS skill,
    arg_max(model, ts) AS model, arg_max(effort, ts) AS effort, arg_max(outcome, ts) AS outcome
  FROM logged_turns WHERE threadId IS NOT NULL
  GROUP BY threadId HAVING bool_or(outcome IS DISTINCT FROM 'session-not-found')`;

function joined(logged: LoggedThread, record: Thread | undefined): KnownThread {
  const { threadId, from, to, turns, isDirect, agent, model, effort, cwd, skill } = logged;
  const base = record ?? { ...blankThread(threadId, isoTime(from)), model, effort, isDirect: isDirect || undefined };
  const thread = {
    ...base,
    agent: base.agent ?? agent,
    originatingCwd: base.originatingCwd ?? cwd,
    originatingSkill: base.originatingSkill ?? skill,
    turnCount: Math.max(base.turnCount, turns),
    lastUsedAt: to > lastUse(base) ? isoTime(to) : base.lastUsedAt,
  };
  return { thread, logged };
}

function spanOf(threads: KnownThread[]): Span {
  const spans = threads.flatMap(({ logged }) => logged ?? []);
  return {
    from: spans.reduce((first, { from }) => Math.min(first, from), Date.now()) - DAY_MS,
    to: spans.reduce((last, { to }) => Math.max(last, to), 0) + SUBAGENT_REACH_MS,
  };
}

export async function withKnownThreads<T>(
  unstored: Unstored | undefined,
  work: (known: Known) => Promise<T>,
): Promise<T> {
  const database = await openDatabase();
  const { sql } = database;
  try {
    await loadTurns(database, { span: { from: -Infinity, to: Infinity }, unstored });
    const { items, problems } = threadStore.list();
    const records = [...items, ...(unstored?.threads ?? [])];
    const byId = new Map<string, KnownThread>(records.map((thread) => [thread.threadId, { thread }]));
    const removed = removedIds();
    for (const logged of await sql<LoggedThread>(SELECT_LOGGED)) {
      const { threadId } = logged;
      const record = byId.get(threadId)?.thread;
      if (record || (isThreadId(threadId) && !removed.has(threadId))) byId.set(threadId, joined(logged, record));
    }
    const threads = [...byId.values()]
      .map((known) => ({ known, usedAt: lastUse(known.thread) }))
      .sort((a, b) => b.usedAt - a.usedAt)
      .map(({ known }) => known);
    const price = async (some: KnownThread[]): Promise<void> => {
      await loadRequests(database, { span: spanOf(some), unstored });
      await priceUses(database, loadPricing(), Date.now());
    };
    return await work({ sql, threads, problems, price });
  } finally {
    database.close();
  }
}

export function findKnown(threads: KnownThread[], idOrPrefix: string): KnownThread | undefined {
  const byId = new Map(threads.map((known) => [known.thread.threadId, known]));
  const threadId = pickThreadId([...new Set([...byId.keys(), ...threadStore.ids()])], idOrPrefix) ?? '';
  // If its record is damaged, this says so. The thread must not pass for one with no notes.
  threadStore.read(threadId);
  return byId.get(threadId);
}
