import { createHash } from 'node:crypto';
import { chmodSync, renameSync, statSync } from 'node:fs';
import * as z from 'zod/mini';
import { PRIVATE_FILE, readText, writeText } from '../../system/files.ts';
import { tandemPath } from '../../system/home.ts';
import { withLock } from '../../system/lock.ts';
import { VERSION } from '../../system/package.ts';
import { utcDay } from '../../system/time.ts';
import { parseJsonAs } from '../../system/validate.ts';
import { type Database, sqlDuring, sqlText } from './database.ts';
import { filesNeededFor, type IndexedFile, type OnProgress, overlaps } from './log-index.ts';
import type { Span } from './log-scan.ts';
import { mergeRows, SELECT_MERGED } from './merge.ts';
import { loadRows, SELECT_ROWS, type SkippedLine } from './rows.ts';

// A large log is kept as one Parquet file of merged turns a month, rebuilt when any file that feeds it changes.

/** Compressed, every query would take an eighth longer. */
const PARQUET = 'FORMAT parquet, PARQUET_VERSION v2, COMPRESSION uncompressed';

const noteSchema = z.object({
  sources: z.string(),
  stamp: z.string(),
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

function stampOf(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  return `${stats?.size} ${stats?.ctimeMs}`;
}

async function cachedMonth(database: Database, files: IndexedFile[], month: Month): Promise<CachedMonth> {
  const inputs = filesNeededFor(files, month);
  const sources = createHash('sha256')
    .update(
      JSON.stringify([VERSION, SELECT_ROWS, SELECT_MERGED, month, inputs.map(({ path, stamp }) => [path, stamp])]),
    )
    .digest('hex');
  const path = tandemPath('cache', `turns-${month.name}.parquet`);
  const current = (): CachedMonth | undefined => {
    const note = parseJsonAs(noteSchema, readText(`${path}.json`) ?? '');
    return note?.sources === sources && note.stamp === stampOf(path) ? { path, skipped: note.skipped } : undefined;
  };
  const rebuild = async (): Promise<CachedMonth> => {
    const skipped = await loadRows(
      database,
      inputs.map((file) => file.path),
    );
    const turns = `FROM (${await mergeRows(database)}) WHERE ${sqlDuring(month)}`;
    await database.sql(`COPY (${turns}) TO ${sqlText(`${path}.new`)} (${PARQUET})`);
    chmodSync(`${path}.new`, PRIVATE_FILE);
    renameSync(`${path}.new`, path);
    writeText(`${path}.json`, JSON.stringify({ sources, stamp: stampOf(path), skipped }));
    return { path, skipped };
  };
  return current() ?? withLock(`cache-${month.name}`, () => current() ?? rebuild());
}

/** The months of the span, as far as they lie before `end`. */
export async function cachedMonths(
  database: Database,
  files: IndexedFile[],
  { span, end, onProgress }: { span: Span; end: number; onProgress?: OnProgress },
): Promise<CachedMonth[]> {
  const months = monthsOf(files, end).filter((month) => overlaps(month, span));
  const cached: CachedMonth[] = [];
  for (const month of months) {
    onProgress?.({ step: 'Merging the log', done: cached.length, total: months.length });
    cached.push(await cachedMonth(database, files, month));
  }
  return cached;
}
