import { DAY_MS, WEEK_MS } from '../system/time.ts';
import { readCatalog } from '../threads/catalog.ts';
import { type Filter, isNarrowed, matching } from './filter.ts';
import { type Database, openDatabase, sqlTime } from './tables/database.ts';
import { loadExports } from './tables/exports.ts';
import type { SkippedLine } from './tables/rows.ts';
import { loadThreads } from './tables/threads.ts';
import { loadTurns } from './tables/turns.ts';

export const DEFAULT_DAYS = 14;

export interface WindowOptions extends Filter {
  days?: number;
  /** The end of the window, and "now" for every rule. */
  until?: number;
  /** Also load the turns from this time on into `logged_turns`, if it is before the window. */
  loadFrom?: number;
  /** Files from `tandem export`, to read in place of the log and the catalog. */
  exports?: string[];
  /** How much of the log is read without the cache. */
  uncachedBytes?: number;
}

/** The log and the catalog in DuckDB, with views of the days that are being analysed. */
export interface Window {
  sql: Database['sql'];
  from: number;
  until: number;
  days: number;
  /** The view `previous_delegations` runs from here to `from`. */
  previousFrom: number;
  skipped: SkippedLine[];
  /** Thread files that could not be read. */
  problems: string[];
  /** Runs `work` while the views hold only the turns that began after `time`. */
  since: <T>(time: number, work: () => Promise<T>) => Promise<T>;
}

/** The filter leaves `last_week` whole: what reads it is about the account, not about a skill or a project. */
export function defineViews(from: number, until: number, beganAfter?: number, filter: Filter = {}): string {
  const cut = beganAfter === undefined ? '' : `AND coalesce(startedAt, ts) > ${sqlTime(beganAfter)}`;
  const turnsFrom = (time: number): string =>
    `FROM logged_turns WHERE ts BETWEEN ${sqlTime(time)} AND ${sqlTime(until)} ${cut}`;
  return `CREATE OR REPLACE VIEW turns AS ${turnsFrom(from)} AND ${matching(filter)};
    CREATE OR REPLACE VIEW delegations AS ${turnsFrom(from)} AND ${matching(filter)} AND origin <> 'direct';
    CREATE OR REPLACE VIEW last_week AS ${turnsFrom(until - WEEK_MS)}`;
}

const keepThreadsOf = (filter: Filter): string => `
  DELETE FROM threads WHERE (${matching(filter, { project: 'originatingCwd', skill: 'originatingSkill' })}) IS NOT TRUE
    AND lower(threadId) NOT IN (SELECT lower(threadId) FROM turns WHERE threadId IS NOT NULL)`;

export async function withWindow<T>(options: WindowOptions, work: (window: Window) => Promise<T>): Promise<T> {
  const { days = DEFAULT_DAYS, until = Date.now(), loadFrom = until, exports, uncachedBytes } = options;
  const from = Math.max(0, until - days * DAY_MS);
  const previousFrom = Math.max(0, from - days * DAY_MS);
  const database = await openDatabase();
  const { sql } = database;
  try {
    const span = { from: Math.min(previousFrom, until - WEEK_MS, loadFrom), to: until };
    const skipped = exports
      ? await loadExports(database, exports)
      : await loadTurns(database, { span, window: { from, to: until }, uncachedBytes });
    const { items, problems } = exports ? { items: [], problems: [] } : readCatalog();
    await loadThreads(database, items);
    await sql(`${defineViews(from, until, undefined, options)};
      CREATE VIEW previous_delegations AS FROM logged_turns
      WHERE ts >= ${sqlTime(previousFrom)} AND ts < ${sqlTime(from)} AND ${matching(options)} AND origin <> 'direct'`);
    if (isNarrowed(options)) await sql(keepThreadsOf(options));
    const since: Window['since'] = async (time, work) => {
      await sql(defineViews(from, until, time, options));
      return work().finally(() => sql(defineViews(from, until, undefined, options)));
    };
    return await work({ sql, from, until, days, previousFrom, skipped, problems, since });
  } finally {
    database.close();
  }
}
