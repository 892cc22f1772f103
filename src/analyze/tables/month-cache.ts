import { createHash } from 'node:crypto';
import { chmodSync } from 'node:fs';
import { dirname } from 'node:path';
import * as z from 'zod/mini';
import { Cache } from '../../system/cache.ts';
import { describeError, WriteError } from '../../system/errors.ts';
import { stampOfFile } from '../../system/files.ts';
import { tandemPath } from '../../system/home.ts';
import { withLock } from '../../system/lock.ts';
import { VERSION } from '../../system/package.ts';
import type { Span } from '../../system/time.ts';
import { overlaps, utcDay } from '../../system/time.ts';
import { flush, makePrivateFolder, PRIVATE_FILE, removePath, renameOver, tryWriting } from '../../system/write.ts';
import { type Database, sqlDuring, sqlText } from './database.ts';
import { filesNeededFor, type IndexedFile, type OnProgress } from './log-index.ts';
import { mergeRows, SELECT_MERGED } from './merge.ts';
import { loadRows, SELECT_ROWS, type SkippedLine } from './rows.ts';

// A large log is kept as one Parquet file of merged turns a month, rebuilt when any file that feeds it changes.

/** Compressed, every query would take an eighth longer. */
const PARQUET = 'FORMAT parquet, PARQUET_VERSION v2, COMPRESSION uncompressed';

const noteSchema = z.object({
  sources: z.string(),
  stamp: z.optional(z.string()),
  skipped: z.array(z.object({ file: z.string(), line: z.number() })),
});

export interface CachedMonth {
  path: string;
  skipped: SkippedLine[];
}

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

async function cachedMonth(database: Database, files: IndexedFile[], month: Month): Promise<CachedMonth> {
  const inputs = filesNeededFor(files, month);
  const sources = createHash('sha256')
    .update(
      JSON.stringify([VERSION, SELECT_ROWS, SELECT_MERGED, month, inputs.map(({ path, stamp }) => [path, stamp])]),
    )
    .digest('hex');
  const path = tandemPath('cache', `turns-${month.name}.parquet`);
  const notes = new Cache(`turns-${month.name}.parquet`, noteSchema);
  const current = (): CachedMonth | undefined => {
    const note = notes.read();
    return note?.sources === sources && note.stamp === stampOfFile(path) ? { path, skipped: note.skipped } : undefined;
  };
  const rebuild = async (): Promise<CachedMonth> => {
    const skipped = await loadRows(
      database,
      inputs.map((file) => file.path),
    );
    const turns = `FROM (${await mergeRows(database)}) WHERE ${sqlDuring(month)}`;
    const draft = `${path}.new`;
    try {
      makePrivateFolder(dirname(path));
      await database.sql(`COPY (${turns}) TO ${sqlText(draft)} (${PARQUET})`);
      chmodSync(draft, PRIVATE_FILE);
      flush(draft);
      renameOver(draft, path);
    } catch (error) {
      tryWriting(() => removePath(draft));
      throw new WriteError(describeError(error), 'The log is read without this cache.');
    }
    notes.write({ sources, stamp: stampOfFile(path), skipped });
    return { path, skipped };
  };
  return current() ?? withLock(`cache-${month.name}`, () => current() ?? rebuild());
}

function ifUnwritable(error: unknown): undefined {
  if (!(error instanceof WriteError)) throw error;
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
): Promise<{ months: CachedMonth[]; end: number }> {
  const wanted = monthsOf(files, end).filter((month) => overlaps(month, span));
  const months: CachedMonth[] = [];
  for (const month of wanted) {
    onProgress?.({ step: 'Merging the log', done: months.length, total: wanted.length });
    const cached = month.to < staleFrom && (await cachedMonth(database, files, month).catch(ifUnwritable));
    if (!cached) return { months, end: Math.min(month.from, staleFrom) };
    months.push(cached);
  }
  return { months, end: Math.min(end, staleFrom) };
}
