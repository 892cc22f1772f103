import { describeError, UserError } from '../system/errors.ts';
import type { Span } from '../system/time.ts';
import { threadStore } from '../threads/catalog.ts';
import { loadPricing } from './cost/pricing.ts';
import { costedTurns, PRICED_COLUMNS, priced, priceUses } from './cost/uses.ts';
import { COLUMN_NAMES } from './tables/columns.ts';
import { type Database, OPTIMIZE_JOINS, openDatabase } from './tables/database.ts';
import { loadExports } from './tables/exports.ts';
import type { SkippedLine } from './tables/lines.ts';
import { loadRequests, loadTurns } from './tables/log-tables.ts';
import { REQUEST_COLUMN_NAMES } from './tables/request-rows.ts';
import { loadThreads } from './tables/threads.ts';

export interface QueryResult {
  rows: Record<string, unknown>[];
  skipped: SkippedLine[];
  /** Thread files that could not be read. */
  problems: string[];
}

const ALL_TIME: Span = { from: -Infinity, to: Infinity };
/** A query that lists the tables, or that builds their names, needs them all. */
const NEEDS_ALL = /\b(show|pragma|information_schema|duckdb_\w+|sqlite_\w+|query|query_table)\b/i;

async function loadLog(database: Database): Promise<SkippedLine[]> {
  return [...(await loadTurns(database, { span: ALL_TIME })), ...(await loadRequests(database, { span: ALL_TIME }))];
}

async function loadUse(database: Database, exports?: string[]): Promise<SkippedLine[]> {
  if (exports) await loadExports(database, exports);
  const skipped = exports ? [] : await loadLog(database);
  await priceUses(database, loadPricing({ isForExports: !!exports }), Date.now());
  const person = exports ? ', person' : '';
  await database.sql(`CREATE VIEW turns AS SELECT ${COLUMN_NAMES}${person} FROM ${costedTurns()} ORDER BY ts, turnId, toolUseId, threadId;
    CREATE VIEW requests AS SELECT ${REQUEST_COLUMN_NAMES}, ${PRICED_COLUMNS}${person} FROM ${priced('all_requests')} ORDER BY ts, contextId, seq`);
  return skipped;
}

/** Runs the user's SQL over `turns`, `requests` and `threads`, for all time. Only the tables that it names are loaded. */
export async function queryTables(query: string, exports?: string[]): Promise<QueryResult> {
  const needs = (names: RegExp): boolean => names.test(query) || NEEDS_ALL.test(query);
  const database = await openDatabase();
  try {
    const skipped = needs(/turns|requests/i) ? await loadUse(database, exports) : [];
    // Exports have no catalog.
    const catalog = needs(/threads/i) && (exports ? { items: [], problems: [] } : threadStore.list());
    if (catalog) {
      await loadThreads(database, catalog.items);
      await database.sql('ALTER TABLE all_threads RENAME TO threads');
    }
    await database.sql(OPTIMIZE_JOINS);
    const rows = await database.sql(query).catch((error: unknown) => {
      throw new UserError(
        describeError(error),
        'The tables are turns, requests and threads; "describe turns" lists the columns.',
      );
    });
    return { rows, skipped, problems: catalog ? catalog.problems : [] };
  } finally {
    database.close();
  }
}
