// Loads a table of the log. A large log is kept as one Parquet file a month, which is rebuilt when a file that feeds it
// changes. The latest days, and what could not be stored, are read as text.

import { createHash } from 'node:crypto';
import { chmodSync } from 'node:fs';
import { dirname } from 'node:path';
import * as z from 'zod/mini';
import { Cache } from '../../system/cache.ts';
import { describeError, WriteError } from '../../system/errors.ts';
import { bytesIn, stampOfFile } from '../../system/files.ts';
import { tandemPath } from '../../system/home.ts';
import { withLock } from '../../system/lock.ts';
import { DAY_MS, overlaps, type Span, startOfUtcDay, utcDay } from '../../system/time.ts';
import { flush, makePrivateFolder, PRIVATE_FILE, removePath, renameOver, tryWriting } from '../../system/write.ts';
import { type Database, sqlDuring, sqlPaths, sqlText } from './database.ts';
import type { SkippedLine } from './lines.ts';
import type { DayFile } from './log-files.ts';
import type { OnProgress } from './log-index.ts';

/** Up to this size, reading the log costs little more than reading a cache would. */
const UNCACHED_BYTES = 2 ** 19;
/** Planning the queries takes longer than reading a small month, so months are read together up to this size. */
const BATCH_BYTES = 2 ** 22;
/** Compressed, every query would take an eighth longer. A group of rows is held in memory until it is written. */
const PARQUET = 'FORMAT parquet, PARQUET_VERSION v2, COMPRESSION uncompressed, ROW_GROUP_SIZE 32768';

export interface LogTable {
  name: 'turns' | 'requests';
  /** All the SQL that shapes the rows, so that a new release does not read an old cache. */
  recipe: string[];
  /** A time on each day that has a row. */
  days: number[];
  filesFor: (span: Span) => DayFile[];
  /** Reads these files and further lines into working tables, and returns the query for their rows. */
  read: (paths: string[], lines: string[]) => Promise<{ query: string; skipped: SkippedLine[] }>;
  workingTables: string[];
  /** Lines that belong in the log and could not be written to it, and the earliest time that they can affect. */
  unstored: { lines: string[]; from: number };
}

export interface LoadOptions {
  span: Span;
  uncachedBytes?: number;
  onProgress?: OnProgress;
}

const noteSchema = z.object({
  sources: z.string(),
  stamp: z.optional(z.string()),
  skipped: z.array(z.object({ file: z.string(), line: z.number() })),
});

interface CachedMonth {
  path: string;
  skipped: SkippedLine[];
}

interface MonthCache {
  files: DayFile[];
  /** Undefined if it is out of date. */
  current: () => CachedMonth | undefined;
  write: (database: Database, query: string, skipped: SkippedLine[]) => Promise<void>;
}

/** The months that have a row, cut short at `end`. */
function monthsOf(days: number[], end: number): Span[] {
  return [...new Set(days.map((day) => utcDay(day).slice(0, 7)))].sort().flatMap((name) => {
    const from = Date.parse(name);
    const next = new Date(from).setUTCMonth(new Date(from).getUTCMonth() + 1);
    return from < end ? { from, to: Math.min(next, end) - 1 } : [];
  });
}

async function copyTo(path: string, { sql }: Database, query: string): Promise<void> {
  const draft = `${path}.new`;
  try {
    makePrivateFolder(dirname(path));
    await sql(`COPY (${query}) TO ${sqlText(draft)} (${PARQUET})`);
    chmodSync(draft, PRIVATE_FILE);
    flush(draft);
    renameOver(draft, path);
  } catch (error) {
    tryWriting(() => removePath(draft));
    throw new WriteError(describeError(error), 'The log is read without this cache.');
  }
}

function cacheOf(table: LogTable, month: Span): MonthCache {
  const name = `${table.name}-${utcDay(month.from).slice(0, 7)}.parquet`;
  const files = table.filesFor(month);
  const inputs = [table.recipe, month, files.map(({ path, stamp }) => [path, stamp])];
  const sources = createHash('sha256').update(JSON.stringify(inputs)).digest('hex');
  const path = tandemPath('cache', name);
  const notes = new Cache(name, noteSchema);
  return {
    files,
    current() {
      const note = notes.read();
      return note?.sources === sources && note.stamp === stampOfFile(path)
        ? { path, skipped: note.skipped }
        : undefined;
    },
    async write(database, query, allSkipped) {
      await copyTo(path, database, `FROM (${query}) WHERE ${sqlDuring(month)}`);
      const skipped = allSkipped.filter((line) => files.some((file) => file.path === line.file));
      notes.write({ sources, stamp: stampOfFile(path), skipped });
    },
  };
}

/** Rebuilds the first of these months that is out of date, and as many of the next as are small enough to read with it. */
async function rebuild(database: Database, table: LogTable, caches: MonthCache[]): Promise<void> {
  const batch: MonthCache[] = [];
  for (const cache of caches) {
    const isFull = bytesIn([...batch, cache].flatMap(({ files }) => files)) > BATCH_BYTES;
    if (cache.current() || (batch.length > 0 && isFull)) break;
    batch.push(cache);
  }
  if (batch.length === 0) return;
  const paths = new Set(batch.flatMap(({ files }) => files.map(({ path }) => path)));
  const { query, skipped } = await table.read([...paths].sort(), []);
  if (batch.length > 1) await database.sql(`CREATE OR REPLACE TABLE batch_of_months AS ${query}`);
  for (const cache of batch) await cache.write(database, batch.length > 1 ? 'FROM batch_of_months' : query, skipped);
  if (batch.length > 1) await database.sql('DROP TABLE batch_of_months');
}

/** The first of these months. Undefined when its cache cannot be written. */
async function cachedMonth(
  database: Database,
  table: LogTable,
  caches: MonthCache[],
): Promise<CachedMonth | undefined> {
  const known = caches[0]?.current();
  if (known) return known;
  try {
    await withLock(`cache-${table.name}`, () => rebuild(database, table, caches));
  } catch (error) {
    if (!(error instanceof WriteError)) throw error;
  }
  return caches[0]?.current();
}

/** The cached months of the span, and the time from which the log must be read as text. */
async function cachedMonths(
  database: Database,
  table: LogTable,
  { span, uncachedBytes = UNCACHED_BYTES, onProgress }: LoadOptions,
): Promise<{ months: CachedMonth[]; end: number }> {
  const isLarge = bytesIn(table.filesFor(span)) > uncachedBytes;
  // Today's file can hold rows of yesterday's turns. With neither day in the cache, a new turn rebuilds nothing.
  const end = isLarge ? startOfUtcDay(Date.now()) - DAY_MS : -Infinity;
  const staleFrom = table.unstored.from;
  const wanted = monthsOf(table.days, end).filter((month) => overlaps(month, span));
  const caches = wanted.filter(({ to }) => to < staleFrom).map((month) => cacheOf(table, month));
  const months: CachedMonth[] = [];
  for (const month of wanted) {
    onProgress?.({ step: `Reading ${table.name}`, done: months.length, total: wanted.length });
    const cached = await cachedMonth(database, table, caches.slice(months.length));
    if (!cached) return { months, end: Math.min(month.from, staleFrom) };
    months.push(cached);
  }
  return { months, end: Math.min(end, staleFrom) };
}

/** Only exports name a person. */
const ownRows = (query: string): string => `SELECT *, NULL::VARCHAR AS person FROM (${query})`;

/** Creates the view `logged_NAME` of the span's rows. Returns the lines that could not be read. */
export async function loadLogTable(database: Database, table: LogTable, options: LoadOptions): Promise<SkippedLine[]> {
  const { span } = options;
  const { months, end } = await cachedMonths(database, table, options);
  const rest = { from: Math.max(span.from, end), to: span.to };
  const paths = table.filesFor(rest).map(({ path }) => path);
  const { query, skipped } = await table.read(paths, table.unstored.lines);
  const cached = `FROM read_parquet(${sqlPaths(months.map(({ path }) => path))}, hive_partitioning = false)
    WHERE ${sqlDuring({ from: span.from, to: Math.min(span.to, end - 1) })} UNION ALL`;
  await database.sql(`
    CREATE TABLE uncached_${table.name} AS FROM (${query}) WHERE ${sqlDuring(rest)};
    ${table.workingTables.map((name) => `DROP TABLE IF EXISTS ${name};`).join('')}
    SET parquet_metadata_cache = true;
    CREATE VIEW logged_${table.name} AS ${ownRows(`${months.length > 0 ? cached : ''} FROM uncached_${table.name}`)}`);
  // Neighbouring months read some of the same files.
  const all = [...months.flatMap((month) => month.skipped), ...skipped];
  return [...new Map(all.map((line) => [`${line.file}:${line.line}`, line])).values()];
}
