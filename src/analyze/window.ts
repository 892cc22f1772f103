// Loads the log and the catalog into DuckDB, prices them, and hands out slices of them.

import type { Unstored } from '../import/summary.ts';
import { SUBAGENT_REACH_MS } from '../log/request.ts';
import { DAY_MS, WEEK_MS } from '../system/time.ts';
import { threadStore } from '../threads/catalog.ts';
import { loadPricing, type Pricing } from './cost/pricing.ts';
import { priceUses } from './cost/uses.ts';
import { DEFAULT_DAYS, type Filter, inSlice, type Slice } from './slice.ts';
import { type Database, openDatabase, sqlTime } from './tables/database.ts';
import { loadExports } from './tables/exports.ts';
import type { SkippedLine } from './tables/lines.ts';
import { loadRequests, loadTurns, type TableOptions } from './tables/log-tables.ts';
import { loadThreads } from './tables/threads.ts';

export interface WindowOptions extends Filter, Pick<TableOptions, 'uncachedBytes' | 'onProgress'> {
  days?: number;
  /** The end of the window, and "now" for every rule. */
  until?: number;
  /** Also load the log from this time on, if it is before the window. */
  loadFrom?: number;
  /** Files from `tandem export`, to read in place of the log and the catalog. */
  exports?: string[];
  /** Imported history that a full or read-only home could not store. */
  unstored?: Unstored;
  accounts?: Slice['accounts'];
}

/** A slice of the loaded tables. Its queries see the slice under the names that `slice.ts` defines. */
export interface Window extends Slice, Pick<Database, 'sql' | 'scan'> {
  pricing: Pricing;
  /** Another slice of the same tables. */
  with: (changes: Partial<Slice>) => Window;
}

/** What could not be read: lines of the log, and one sentence for each thread file. */
export interface Unread {
  skipped: SkippedLine[];
  problems: string[];
}

function windowOn(database: Database, pricing: Pricing, slice: Slice): Window {
  return {
    ...slice,
    pricing,
    sql: (query, parameters) => database.sql(inSlice(slice, query), parameters),
    scan: (query, visit) => database.scan(inSlice(slice, query), visit),
    with: (changes) => windowOn(database, pricing, { ...slice, ...changes }),
  };
}

/** The window of the same length before this one begins here. */
export const previousFrom = ({ from, until }: Slice): number => Math.max(0, from - (until - from));

async function loadTables(database: Database, slice: Slice, options: WindowOptions): Promise<Unread> {
  const { from, until } = slice;
  const { loadFrom = until, exports, unstored } = options;
  if (exports) {
    await loadThreads(database, []);
    await loadExports(database, exports);
    return { skipped: [], problems: [] };
  }
  // A turn and its requests can lie on either side of the window's end.
  const to = until + SUBAGENT_REACH_MS;
  const earlier = Math.min(previousFrom(slice), loadFrom);
  const skippedTurns = await loadTurns(database, {
    ...options,
    span: { from: Math.min(earlier, until - WEEK_MS), to },
    window: { from, to: until },
  });
  // A turn's cost needs all its requests, also those from before the windows.
  const [first] = await database.sql<{ at: number | null }>(
    `SELECT epoch_ms(min(beganAt)) AS "at" FROM logged_turns WHERE ts >= ${sqlTime(earlier)}`,
  );
  const span = { from: Math.min(earlier, first?.at ?? earlier) - DAY_MS, to };
  const skippedRequests = await loadRequests(database, { ...options, span });
  const { items, problems } = threadStore.list();
  const newer = unstored?.threads ?? [];
  const replaced = new Set(newer.map(({ threadId }) => threadId));
  await loadThreads(database, [...items.filter(({ threadId }) => !replaced.has(threadId)), ...newer]);
  return { skipped: [...skippedTurns, ...skippedRequests], problems };
}

export async function withWindow<T>(
  options: WindowOptions,
  work: (window: Window, unread: Unread) => Promise<T>,
): Promise<T> {
  const { days = DEFAULT_DAYS, until = Date.now(), project, skill, agent, accounts } = options;
  const slice = { from: Math.max(0, until - days * DAY_MS), until, filter: { project, skill, agent }, accounts };
  const database = await openDatabase();
  try {
    const unread = await loadTables(database, slice, options);
    const pricing = loadPricing({ isForExports: !!options.exports });
    await priceUses(database, pricing, until);
    return await work(windowOn(database, pricing, slice), unread);
  } finally {
    database.close();
  }
}
