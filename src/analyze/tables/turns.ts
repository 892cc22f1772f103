import type { Row } from '../../log/row.ts';
import type { Span } from '../../system/time.ts';
import { DAY_MS, startOfUtcDay } from '../../system/time.ts';
import { fromTables } from './cached-table.ts';
import { type Database, sqlDuring } from './database.ts';
import { filesNeededFor, filesTouching, indexLog, type OnProgress } from './log-index.ts';
import { mergeRows } from './merge.ts';
import { cachedMonths } from './month-cache.ts';
import { AFTER_ALL_LINES, loadRows, SELECT_ROWS, type SkippedLine } from './rows.ts';

/** Up to this size, reading the log costs little more than reading a cache would. */
const UNCACHED_BYTES = 2 ** 20;

export interface TurnsOptions {
  /** The turns that ended in this span are loaded. */
  span: Span;
  /** Where bad lines are worth reporting. */
  window?: Span;
  /** Rows that belong in the log, and could not be written to it. */
  unstored?: Row[];
  uncachedBytes?: number;
  onProgress?: OnProgress;
}

/** Creates `logged_turns`, with each turn of the log once. Returns the lines that are not rows. */
export async function loadTurns(database: Database, options: TurnsOptions): Promise<{ skipped: SkippedLine[] }> {
  const { span, window = span, unstored = [], uncachedBytes = UNCACHED_BYTES, onProgress } = options;
  const files = indexLog(onProgress);
  const isLarge = filesNeededFor(files, span).reduce((sum, { bytes }) => sum + bytes, 0) > uncachedBytes;
  // Today's file can hold rows of yesterday's turns. With neither day in the cache, a new turn rebuilds nothing.
  const cacheEnd = isLarge ? startOfUtcDay(Date.now()) - DAY_MS : -Infinity;
  const staleFrom = unstored.reduce(
    (first, row) => Math.min(first, Date.parse(row.startedAt ?? row.ts) - DAY_MS),
    Infinity,
  );
  const { months, end } = await cachedMonths(database, files, { span, end: cacheEnd, staleFrom, onProgress });

  const rest = { from: Math.max(span.from, end), to: span.to };
  const skippedInRest = await loadRows(
    database,
    filesNeededFor(files, rest).map(({ path }) => path),
  );
  if (unstored.length > 0) {
    const text = unstored.map((row) => JSON.stringify(row)).join('\n');
    await database.sql(`INSERT INTO rows ${SELECT_ROWS}`, { text, first: AFTER_ALL_LINES });
  }
  const cached = `${fromTables(months)}
    WHERE ${sqlDuring({ from: span.from, to: Math.min(span.to, end - 1) })} UNION ALL`;
  await database.sql(`
    CREATE TABLE uncached_turns AS FROM (${await mergeRows(database)}) WHERE ${sqlDuring(rest)};
    ${['rows', 'keys', 'unmatched', 'earlier'].map((table) => `DROP TABLE IF EXISTS ${table};`).join('')}
    SET parquet_metadata_cache = true;
    CREATE VIEW logged_turns AS ${months.length > 0 ? cached : ''} FROM uncached_turns`);

  // Neighbouring months read some of the same files.
  const skipped = [...months.flatMap((month) => month.skipped), ...skippedInRest];
  const once = [...new Map(skipped.map((line) => [`${line.file}:${line.line}`, line])).values()];
  return { skipped: filesTouching(files, window).flatMap(({ path }) => once.filter(({ file }) => file === path)) };
}
