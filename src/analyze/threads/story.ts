// One thread from its first turn to its last.

import type { Exchange } from '../../agents/history.ts';
import type { Unstored } from '../../import/summary.ts';
import type { Origin, Outcome, ReviewVerdict } from '../../log/row.ts';
import { type Job, readRecentJobs } from '../../runner/job.ts';
import { isoTime, SECOND_MS } from '../../system/time.ts';
import { noSuchThread } from '../../threads/catalog.ts';
import { withoutFraming } from '../../threads/framing.ts';
import type { Thread } from '../../threads/thread.ts';
import { costedTurns, priced } from '../cost/uses.ts';
import { type Incident, incidentsOf, requestsOf } from './culprits.ts';
import { findKnown, type Known, withKnownThreads } from './known.ts';
import { costsOf, type ListedThread, toListed } from './list.ts';
import { type Spending, spendingIn } from './spending.ts';
import { inBrief, TextReader } from './text.ts';

export interface StoryTurn {
  /** From 1. */
  number: number;
  turnId: string | null;
  startedAt: string;
  origin: Origin;
  skill: string | null;
  outcome: Outcome;
  errorKind: string | null;
  tokens: number | null;
  costUsd: number | null;
  estimatedUsd: number | null;
  elapsedMs: number | null;
  verdict: ReviewVerdict | null;
  findings: number | null;
  filesChanged: number | null;
  files: string[];
  jobId: string | null;
  prompt: string | null;
  answer: string | null;
}

export interface LinkedThread {
  threadId: string;
  about: string | null;
}

export interface Story extends ListedThread {
  /** Of a long thread, the first, the last and the costliest. */
  turns: StoryTurn[];
  turnsLeftOut: number;
  delegatedBy: LinkedThread[];
  delegatedTo: LinkedThread[];
  spending: Spending | null;
}

type LoggedTurn = Omit<StoryTurn, 'startedAt' | 'files' | 'jobId' | 'prompt' | 'answer'> & { from: number; to: number };

const SELECT_TURNS = `
  SELECT row_number() OVER (ORDER BY beganAt, ts) AS number, turnId, origin, skill, outcome, errorKind,
    inputTokens + coalesce(outputTokens, 0) AS tokens, costUsd, estimatedUsd, elapsedMs, verdict, findings, filesChanged,
    epoch_ms(beganAt) AS "from", epoch_ms(ts) AS "to"
  FROM ${costedTurns()} WHERE threadId = $threadId ORDER BY number`;

/** The turns that ran when a delegation began. Only their histories can tell which of them made the call. */
const selectCalls = (side: 'caller' | 'called'): string => `
  SELECT caller.threadId AS callerId, called.threadId AS calledId, list(DISTINCT called.toolUseId) AS toolUseIds
  FROM logged_turns caller JOIN logged_turns called
    ON called.beganAt BETWEEN caller.startedAt AND caller.ts + INTERVAL 1 MINUTE
  WHERE ${side}.threadId = $threadId AND called.toolUseId IS NOT NULL AND caller.agent <> called.agent
  GROUP BY ALL ORDER BY min(called.ts)`;

function worthShowing(turns: LoggedTurn[], limit: number): LoggedTurn[] {
  const ranked = new Set([
    ...turns.slice(-1),
    ...turns.slice(0, 1),
    ...turns.slice(-3),
    ...turns.toSorted((a, b) => (b.costUsd ?? 0) - (a.costUsd ?? 0)),
  ]);
  return [...ranked].slice(0, limit).sort((a, b) => a.number - b.number);
}

function told({ from, to, ...turn }: LoggedTurn, exchanges: Exchange[], jobs: Job[]): StoryTurn {
  const { turnId } = turn;
  const isDuring = ({ time }: Exchange): boolean => time >= from - (turnId ? 0 : SECOND_MS) && time <= to;
  const exchange =
    exchanges.find((one) => one.turnId === turnId) ?? exchanges.find((one) => !(turnId && one.turnId) && isDuring(one));
  const job = jobs.find(({ turnIds }) => turnId && turnIds.includes(turnId));
  return {
    ...turn,
    startedAt: isoTime(from),
    files: job?.fileChanges?.map(({ path }) => path) ?? [...new Set(exchange?.files)],
    jobId: job?.jobId ?? null,
    prompt: inBrief(withoutFraming(exchange?.prompt ?? '')) || null,
    answer: inBrief(exchange?.answer ?? '') || null,
  };
}

/** The threads on the other side of the calls in which this thread has the given side. */
async function linked(
  known: Known,
  { threadId }: Thread,
  side: 'caller' | 'called',
  texts: TextReader,
): Promise<LinkedThread[]> {
  if (!known.threads.some(({ logged }) => logged?.wasCalled)) return [];
  const calls = await known.sql<{ callerId: string; calledId: string; toolUseIds: string[] }>(selectCalls(side), {
    threadId,
  });
  const threadOf = (id: string): Thread | undefined =>
    known.threads.find(({ thread }) => thread.threadId === id)?.thread;
  const madeBy = new Map(
    [...new Set(calls.map(({ callerId }) => callerId))].map((id) => {
      const caller = threadOf(id);
      return [id, caller && texts.read(caller, (history) => history.toolUseIds?.(id))];
    }),
  );
  return calls
    .filter(({ callerId, toolUseIds }) => toolUseIds.some((id) => madeBy.get(callerId)?.has(id)))
    .flatMap(({ callerId, calledId }) => threadOf(side === 'caller' ? calledId : callerId) ?? [])
    .map((other) => ({ threadId: other.threadId, about: texts.about(other) }));
}

export function tellStory(
  idOrPrefix: string,
  maxTurns: number,
  unstored?: Unstored,
  withIncidents = false,
): Promise<{ story: Story; incidents: Incident[]; problems: string[] }> {
  return withKnownThreads(unstored, async (known) => {
    const found = findKnown(known.threads, idOrPrefix);
    if (!found) throw noSuchThread(idOrPrefix);
    const { thread, logged } = found;
    const { threadId } = thread;
    const texts = await TextReader.open();
    const listed = toListed(found, await costsOf(known, [found]), texts);
    const turns = logged ? await known.sql<LoggedTurn>(SELECT_TURNS, { threadId }) : [];
    const exchanges = texts.read(thread, (history) => history.exchanges(threadId)) ?? [];
    const jobs = turns.some(({ origin }) => origin !== 'direct') ? readRecentJobs().items : [];
    const requests =
      (await requestsOf(known.sql, priced('all_requests'), logged ? [threadId] : [])).get(threadId) ?? [];
    const shown = worthShowing(turns, maxTurns);
    const story = {
      ...listed,
      turns: shown.map((turn) => told(turn, exchanges, jobs)),
      turnsLeftOut: turns.length - shown.length,
      delegatedBy: await linked(known, thread, 'called', texts),
      delegatedTo: await linked(known, thread, 'caller', texts),
      spending: spendingIn(requests),
    };
    const incidents = withIncidents && story.spending ? incidentsOf(threadId, requests, texts) : [];
    return { story, incidents, problems: [...texts.problems] };
  });
}
