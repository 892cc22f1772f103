// What only the HTML page shows: sums that are fine enough for it to add up again for any selection.

import { windowName } from '../log/quota.ts';
import { groupBy } from '../system/groups.ts';
import { isoTime } from '../system/time.ts';
import { COUNT_OF, KINDS, sumOfUsd } from './cost/kinds.ts';
import { WORK } from './summary.ts';
import { sqlLocalDay, sqlTime } from './tables/database.ts';
import { onAccount, readingsOf } from './tables/readings.ts';
import { type Spending, spendingOfEach } from './threads/spending.ts';
import { toolSumsIn } from './threads/tools.ts';
import { TOTALS_COLUMNS, type Totals, type TotalsRow, toTotals } from './totals.ts';
import { type Sum, sumBy, sumsIn } from './usage.ts';
import type { Window } from './window.ts';

// These bound the page's size, however many threads there are.
const LISTED_THREADS = 2000;
const LISTED_TOOLS = 24;
const COARSE_POINTS = 16;
const QUOTA_POINTS = 400;
/** The requests of this many threads are held at a time. Those after the first batch get coarse charts. */
const BATCH = 200;

const FACETS = ['person', 'agent', 'project', 'branch', 'model', 'effort', 'role', 'origin'] as const;
/** What the page can be narrowed by, besides days. */
export type Facet = (typeof FACETS)[number];

/** Its cost is divided into parts, in the order of a list of their names. Missing ones are 0. */
export interface DividedCell extends Pick<Sum<Facet | 'day'>, Facet | 'day'> {
  partsUsd: number[];
}

/** Its parts are `KINDS`. The thread is null for all that are not listed. */
export type UseCell = Sum<Facet | 'day' | 'thread'> & DividedCell;

/** Shares and percentiles cannot be added up, so it has the values behind them. */
export interface DelegationCell
  extends Pick<UseCell, Facet | 'day'>,
    Omit<Totals, 'cacheShare' | 'medianMs' | 'p95Ms' | 'medianResponseChars'> {
  skill: string | null;
  work: string;
  /** The input of the turns that say how much was cached. */
  cacheableTokens: number | null;
  elapsedMs: number[];
  responseChars: number[];
}

export interface QuotaSeries {
  name: string;
  windowMinutes: number;
  lastPercent: number;
  /** The highest reading in each of at most 400 stretches of time. */
  readings: { at: string; usedPercent: number; resetsAt: string | null }[];
}

export interface ListedThread {
  threadId: string;
  /** Its first use in the window. */
  firstAt: number;
  /** These three are what the user gave it. */
  title: string | null;
  status: string | null;
  note: string | null;
  /** As far as its requests lie in the window. */
  spending: Spending | null;
}

export interface Detail {
  uses: UseCell[];
  /** A tool, an MCP server, or another cause in parentheses. */
  tools: { names: string[]; cells: DividedCell[] };
  delegations: DelegationCell[];
  /** The costliest first. */
  threads: ListedThread[];
  quota: QuotaSeries[];
}

interface Stretch {
  windowMinutes: number;
  limit: string | null;
  lastPercent: number;
  peak: { at: Date; usedPercent: number; resetsAt: string | null };
}

/** A quota belongs to the account, so no filter narrows it. */
async function quotaSeries({ sql, from, until, accounts }: Window): Promise<QuotaSeries[]> {
  const turns = `FROM logged_turns WHERE agent = 'codex' AND ${onAccount(accounts)} AND ts BETWEEN ${sqlTime(from)} AND ${sqlTime(until)}`;
  const stretches = await sql<Stretch>(
    `WITH readings AS (
       SELECT *, epoch_ms("at") AS ts FROM (${readingsOf(`(${turns})`)})
     ), span AS (SELECT epoch_ms(min(ts)) AS startMs, ${until} + 1 - startMs AS lengthMs FROM readings)
     SELECT windowMinutes, "limit", arg_max(usedPercent, (ts, usedPercent)) AS lastPercent,
       max({usedPercent: usedPercent, "at": ts, resetsAt: resetsAt}) AS peak
     FROM readings, span
     GROUP BY windowMinutes, "limit", (epoch_ms(ts) - startMs) * ${QUOTA_POINTS} // lengthMs
     ORDER BY "limit" NULLS FIRST, windowMinutes, min(ts)`,
  );
  const series = new Map<string, QuotaSeries>();
  for (const { windowMinutes, limit, lastPercent, peak } of stretches) {
    const name = `${windowName(windowMinutes)}${limit ? ` (${limit})` : ''}`;
    const readings = [...(series.get(name)?.readings ?? []), { ...peak, at: isoTime(peak.at) }];
    series.set(name, { name, windowMinutes, lastPercent, readings });
  }
  return [...series.values()];
}

const KINDS_USD = `[${KINDS.map((kind) => sumOfUsd(`${COUNT_OF[kind]} * ${kind}Rate`))}] AS partsUsd`;

const RANKED = `
  SELECT threadId, epoch_ms(min(ts)) AS firstAt, ${sumOfUsd('costUsd')} AS usd FROM uses WHERE threadId IS NOT NULL
  GROUP BY threadId ORDER BY usd DESC, threadId LIMIT ${LISTED_THREADS}`;

async function listedThreads({ sql }: Window): Promise<ListedThread[]> {
  const threads = await sql<ListedThread>(`
    SELECT threadId, firstAt, nullif(title, '') AS title, status, summaries[-1].text AS note
    FROM (${RANKED}) LEFT JOIN threads USING (threadId) ORDER BY usd DESC, threadId`);
  for (let start = 0; start < threads.length; start += BATCH) {
    const batch = threads.slice(start, start + BATCH);
    const ids = batch.map(({ threadId }) => threadId);
    const spending = await spendingOfEach(sql, 'priced_requests', ids, start > 0 ? COARSE_POINTS : undefined);
    for (const thread of batch) thread.spending = spending.get(thread.threadId) ?? null;
  }
  return threads;
}

async function toolCells(window: Window): Promise<Detail['tools']> {
  const keys = ['day', ...FACETS] as const;
  const sums = await toolSumsIn(window, keys);
  const costliest = sumBy(sums, ['tool']).sort((a, b) => b.costUsd - a.costUsd);
  const listed = costliest.slice(0, LISTED_TOOLS).map(({ tool }) => tool);
  const names = [...listed.map((tool) => tool ?? '(unknown)'), '(the rest)'];
  const cells = [...groupBy(sums, (sum) => JSON.stringify(sum, [...keys]))].map(([traits, own]) => {
    const partsUsd = names.map(() => 0);
    for (const { tool, costUsd } of own) {
      const place = listed.includes(tool) ? listed.indexOf(tool) : listed.length;
      partsUsd[place] = Number(((partsUsd[place] ?? 0) + costUsd).toFixed(6));
    }
    return { ...JSON.parse(traits), partsUsd: partsUsd.slice(0, partsUsd.findLastIndex(Boolean) + 1) };
  });
  return { names, cells };
}

/** A delegation counts whole under its own model, and under the branch that it ended on. */
async function delegationCells({ sql, from, until }: Window): Promise<DelegationCell[]> {
  const rows = await sql<TotalsRow>(`
    SELECT ${sqlLocalDay({ from, to: until })}::VARCHAR AS day, person, agent, project, branch, model, effort, 'main' AS role,
      'delegated' AS origin, skill, ${WORK} AS work, ${TOTALS_COLUMNS},
      sum(inputTokens) FILTER (cachedInputTokens IS NOT NULL) AS cacheableTokens,
      coalesce(list(elapsedMs) FILTER (elapsedMs IS NOT NULL), []) AS elapsedMs,
      coalesce(list(responseChars) FILTER (responseChars IS NOT NULL), []) AS responseChars
    FROM costed_delegations LEFT JOIN (
      SELECT turnId, arg_max(branch, ts) AS branch FROM logged_requests SEMI JOIN delegations USING (turnId) GROUP BY turnId
    ) USING (turnId)
    GROUP BY ALL ORDER BY day, person, agent, project, branch, model, effort, skill, work`);
  return rows
    .map(toTotals)
    .map(({ cacheShare, medianMs, p95Ms, medianResponseChars, ...cell }) => cell as DelegationCell);
}

export async function detailOf(window: Window, hasDelegations: boolean): Promise<Detail> {
  const threads = await listedThreads(window);
  const isListed = `threadId IN (SELECT threadId FROM (${RANKED}))`;
  const thread = threads.length < LISTED_THREADS ? 'threadId' : `CASE WHEN ${isListed} THEN threadId END`;
  return {
    uses: await sumsIn(window, ['day', ...FACETS, 'thread'], { columns: [KINDS_USD], values: { thread } }),
    tools: await toolCells(window),
    delegations: hasDelegations ? await delegationCells(window) : [],
    threads,
    quota: await quotaSeries(window),
  };
}
