import type { Span } from '../../system/time.ts';
import { overlaps, utcDay } from '../../system/time.ts';
import type { CachedTable } from './cached-table.ts';
import { cachedTable } from './cached-table.ts';
import { type Database, sqlDuring } from './database.ts';
import { filesNeededFor, type IndexedFile, type OnProgress } from './log-index.ts';
import { mergeRows, SELECT_MERGED } from './merge.ts';
import { loadRows, SELECT_ROWS } from './rows.ts';

// A large log is kept as one Parquet file of merged turns a month, rebuilt when any file that feeds it changes.

interface Month extends Span {
  /** "2026-05". */
  name: string;
}

/** The months that have a row, cut short at `end`. */
function monthsOf(files: IndexedFile[], end: number): Month[] {
  const names = new Set(files.flatMap(({ spans }) => spans.map(({ to }) => utcDay(to).slice(0, 7))));
  return [...names].sort().flatMap((name) => {
    const from = Date.parse(name);
    const next = new Date(from).setUTCMonth(new Date(from).getUTCMonth() + 1);
    return from < end ? { name, from, to: Math.min(next, end) - 1 } : [];
  });
}

function cachedMonth(database: Database, files: IndexedFile[], month: Month): Promise<CachedTable | undefined> {
  const inputs = filesNeededFor(files, month);
  const sources = [SELECT_ROWS, SELECT_MERGED, month, inputs.map(({ path, stamp }) => [path, stamp])];
  return cachedTable(database, `turns-${month.name}`, sources, async () => {
    const skipped = await loadRows(
      database,
      inputs.map(({ path }) => path),
    );
    return { skipped, query: `FROM (${await mergeRows(database)}) WHERE ${sqlDuring(month)}` };
  });
}

interface MonthsOptions {
  span: Span;
  end: number;
  /** A month that reaches this time is not taken from the cache. */
  staleFrom: number;
  onProgress?: OnProgress;
}

/** The months of the span before `end`. The `end` that it returns is earlier if a month cannot be cached. */
export async function cachedMonths(
  database: Database,
  files: IndexedFile[],
  { span, end, staleFrom, onProgress }: MonthsOptions,
): Promise<{ months: CachedTable[]; end: number }> {
  const wanted = monthsOf(files, end).filter((month) => overlaps(month, span));
  const months: CachedTable[] = [];
  for (const month of wanted) {
    onProgress?.({ step: 'Merging the log', done: months.length, total: wanted.length });
    const cached = month.to < staleFrom && (await cachedMonth(database, files, month));
    if (!cached) return { months, end: Math.min(month.from, staleFrom) };
    months.push(cached);
  }
  return { months, end: Math.min(end, staleFrom) };
}
