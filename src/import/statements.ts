// A statement is the running total of cost and tokens that Claude Code writes when it leaves a session. This reconciles
// it with the recorded requests. The excess is compactions and side requests, such as titles, which have no records of
// their own. In doubt it counts less, so that nothing counts twice: a fork whose parent's total is unknown gets no side
// requests for its first run.

import type { FileReading } from '../agents/history.ts';
import { NO_CHARGE, type Statement, usageOf } from '../agents/statement.ts';
import { type ModelRequest, type RecordedRequest, SUBAGENT_REACH_MS } from '../log/request.ts';
import { totalTokens } from '../log/row.ts';
import { groupBy } from '../system/groups.ts';
import { MINUTE_MS, type Span } from '../system/time.ts';
import type { Recorded } from './recorded.ts';
import { addsUp, type Item, isInferred, itemsOf, mayHoldUseOf, settleItem } from './unrecorded.ts';

/** What a file's statements depend on. An account here is one running total, which a session's forks share. */
export interface Billed {
  accounts: number[];
  threadId: string;
  /** Absent while any later request may be in the last statement. */
  until?: number;
}

/** Assumed. How long a compaction may take. */
const COMPACTION_MS = 10 * MINUTE_MS;

export function billedIn({ statements = [] }: FileReading): Billed | undefined {
  const last = statements.at(-1);
  const accounts = [...new Set(statements.map(({ account }) => account))];
  return last && { accounts, threadId: last.threadId, until: last.resumedAt };
}

/** A predicate for the files whose statements these readings affect, by another statement or by a late request. */
export function affectedBy(readings: FileReading[]): (billed: Billed) => boolean {
  const touched = new Set(readings.flatMap(({ statements = [] }) => statements.map(({ account }) => account)));
  const threads = groupBy(
    readings.flatMap(({ turns }) => turns),
    ({ row }) => row.threadId,
  );
  return ({ accounts, threadId, until = Infinity }) =>
    accounts.some((account) => touched.has(account)) ||
    (threads.get(threadId) ?? []).some(({ requests }) => requests.some(({ time }) => time < until));
}

/** The statement whose totals a fork inherited. Of several that fit, the latest gives the smallest excess. */
function inheritedBy(fork: Statement, account: Statement[]): Statement | undefined {
  const fits = account.filter(
    ({ workedAt, runningMs }) => workedAt === fork.inheritsFrom && runningMs < fork.runningMs,
  );
  return fits.toSorted((a, b) => a.runningMs - b.runningMs).at(-1);
}

/** A statement has no time of its own, and a subagent can work on after the session's last record. */
const reachOf = ({ from, to, resumedAt }: Statement): Span => ({
  from,
  to: Math.min((resumedAt ?? Infinity) - 1, to + SUBAGENT_REACH_MS),
});

/** The recorded requests of a file's session. Those that a fork copied may be recorded in the fork's thread. */
function requestsOf(
  reading: FileReading,
  threads: Map<string, RecordedRequest[]>,
  recorded: Recorded,
): RecordedRequest[] {
  const own = reading.turns.flatMap(({ requests }) => requests.flatMap((request) => recorded.find(request) ?? []));
  const turnIds = new Set(own.map(({ turnId }) => turnId));
  const sessions = new Set(reading.statements?.map(({ threadId }) => threadId));
  return [...new Set([...sessions, ...own.map(({ threadId }) => threadId)])]
    .flatMap((threadId) => threads.get(threadId) ?? [])
    .filter(
      ({ threadId, turnId, source }) => source.role !== 'side' && (sessions.has(threadId) || turnIds.has(turnId)),
    );
}

/** Some older versions record a compaction as a subagent, which leaves nothing to estimate. */
function withdrawNeedlessEstimates(readings: FileReading[], recorded: Recorded): void {
  const isCompaction = ({ source }: ModelRequest): boolean => source.role === 'compaction';
  const seen = readings.flatMap(({ turns }) => turns.flatMap(({ requests }) => requests.filter(isCompaction)));
  const near = recorded.around(seen.map(({ time }) => ({ from: time - COMPACTION_MS, to: time + COMPACTION_MS })));
  for (const compactions of groupBy(near.filter(isCompaction), ({ threadId }) => threadId).values()) {
    const real = compactions.filter((request) => !isInferred(request));
    for (const estimate of compactions.filter((request) => request.isEstimate && totalTokens(request.usage) > 0)) {
      const isRecorded = real.some(({ time }) => Math.abs(estimate.time - time) <= COMPACTION_MS);
      if (isRecorded) recorded.restate({ ...estimate, usage: usageOf(NO_CHARGE) });
    }
  }
}

/** What a statement adds to `base`: with all the recorded requests since then, and with those that it covers. */
function itemsAfter(
  statement: Statement,
  base: Statement | undefined,
  requests: RecordedRequest[],
): { all: Item[]; covered: Item[] } {
  const { from, to } = reachOf(statement);
  const start = Math.max(from, (base?.to ?? 0) + 1);
  const since = (first: number): Item[] => {
    const within = requests.filter(({ time }) => time >= first && time <= to);
    return itemsOf(statement, base, within);
  };
  const all = since(start);
  // A killed run is on record and in no statement. The run that wrote this one began no earlier than this.
  const lastRun = statement.to - (statement.runningMs - (base?.runningMs ?? 0));
  const ofLastRun = addsUp(all) || lastRun <= start || lastRun >= statement.to ? all : since(lastRun);
  return { all, covered: addsUp(ofLastRun) ? ofLastRun : all };
}

/** A truncated copy of a file does not know where its last statement ends. */
const isCutShort = (statement: Statement, account: Statement[]): boolean =>
  !statement.resumedAt && account.some(({ to, resumedAt }) => to === statement.to && resumedAt);

/** Needs the readings' requests to be recorded, and each file with a statement to have been read from its start. */
export function settleStatements(readings: FileReading[], recorded: Recorded): void {
  withdrawNeedlessEstimates(readings, recorded);
  const everyStatement = readings.flatMap(({ statements = [] }) => statements);
  const accounts = groupBy(everyStatement, ({ account }) => account);
  const threads = groupBy(recorded.around(everyStatement.map(reachOf)), ({ threadId }) => threadId);
  const settled = new Map<Statement | undefined, Item[]>();
  for (const reading of readings.filter(({ statements }) => statements?.length)) {
    const requests = requestsOf(reading, threads, recorded);
    for (const statement of reading.statements ?? []) {
      const account = accounts.get(statement.account) ?? [];
      const base = statement.previous ?? inheritedBy(statement, account);
      const latest = statement.lastRequest && recorded.find(statement.lastRequest);
      if (!latest || isCutShort(statement, account) || (statement.inheritsFrom && !base)) continue;
      const { all, covered } = itemsAfter(statement, base, requests);
      settled.set(statement, all);
      if (mayHoldUseOf(settled.get(statement.previous) ?? [], covered)) continue;
      for (const item of covered) settleItem(item, statement, latest, addsUp(covered), recorded);
    }
  }
}
