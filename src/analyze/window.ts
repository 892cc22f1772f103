import { DAY_MS, WEEK_MS } from '../system/time.ts';
import { readCatalog } from '../threads/catalog.ts';
import { type Database, openDatabase, sqlTime } from './tables/database.ts';
import type { SkippedLine } from './tables/rows.ts';
import { loadThreads } from './tables/threads.ts';
import { loadTurns } from './tables/turns.ts';

export const DEFAULT_DAYS = 14;

export interface WindowOptions {
  days?: number;
  /** The end of the window, and "now" for every rule. */
  until?: number;
  /** Also load the turns from this time on into `logged_turns`, if it is before the window. */
  loadFrom?: number;
}

/** The log and the catalog in DuckDB, with views of the days that are being analysed. */
export interface Window {
  sql: Database['sql'];
  from: number;
  until: number;
  days: number;
  skipped: SkippedLine[];
  /** Thread files that could not be read. */
  problems: string[];
  /** Runs `work` while the views hold only the turns that began after `time`. */
  since: <T>(time: number, work: () => Promise<T>) => Promise<T>;
}

export function defineViews(from: number, until: number, beganAfter?: number): string {
  const cut = beganAfter === undefined ? '' : `AND coalesce(startedAt, ts) > ${sqlTime(beganAfter)}`;
  const turnsFrom = (time: number): string =>
    `FROM logged_turns WHERE ts BETWEEN ${sqlTime(time)} AND ${sqlTime(until)} ${cut}`;
  return `CREATE OR REPLACE VIEW turns AS ${turnsFrom(from)};
    CREATE OR REPLACE VIEW delegations AS ${turnsFrom(from)} AND origin <> 'direct';
    CREATE OR REPLACE VIEW last_week AS ${turnsFrom(until - WEEK_MS)}`;
}

export async function withWindow<T>(options: WindowOptions, work: (window: Window) => Promise<T>): Promise<T> {
  const { days = DEFAULT_DAYS, until = Date.now(), loadFrom = until } = options;
  const from = Math.max(0, until - days * DAY_MS);
  const database = await openDatabase();
  const { sql } = database;
  try {
    const span = { from: Math.min(from, until - WEEK_MS, loadFrom), to: until };
    const skipped = await loadTurns(database, { span, window: { from, to: until } });
    const { items, problems } = readCatalog();
    await loadThreads(database, items);
    await sql(defineViews(from, until));
    const since: Window['since'] = async (time, work) => {
      await sql(defineViews(from, until, time));
      return work().finally(() => sql(defineViews(from, until)));
    };
    return await work({ sql, from, until, days, skipped, problems, since });
  } finally {
    database.close();
  }
}
