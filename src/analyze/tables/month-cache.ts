import { createHash } from 'node:crypto';
import { chmodSync, renameSync, statSync } from 'node:fs';
import * as z from 'zod/mini';
import { PRIVATE_FILE, readText, writeText } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { VERSION } from '../../system/package.ts';
import { tandemPath } from '../../system/paths.ts';
import { utcDay } from '../../system/time.ts';
import { parseJsonAs } from '../../system/validate.ts';
import { type Database, sqlText, sqlTime } from './database.ts';
import { filesNeededFor, type IndexedFile, overlaps, type Span, spanOfDay } from './log-index.ts';
import { mergeRows, SELECT_MERGED } from './merge.ts';
import { loadRows, SELECT_ROWS, type SkippedLine } from './rows.ts';

// A large log is kept as one Parquet file of merged turns a month, rebuilt when any file that feeds it changes.

const noteSchema = z.object({
  sources: z.string(),
  stamp: z.string(),
  skipped: z.array(z.object({ file: z.string(), line: z.number() })),
});

export interface CachedMonth {
  path: string;
  /** A hash of all that it was built from. */
  sources: string;
  skipped: SkippedLine[];
}

function spanOfMonth(month: string): Span {
  const next = new Date(month);
  next.setUTCMonth(next.getUTCMonth() + 1);
  return { from: Date.parse(month), to: next.getTime() };
}

function monthsIn(files: IndexedFile[], span: Span): string[] {
  const times = files.flatMap(({ days }) => days.flatMap((day) => Object.values(spanOfDay(day))));
  const months = new Set(times.map((time) => utcDay(time).slice(0, 7)));
  return [...months].sort().filter((month) => overlaps(spanOfMonth(month), span));
}

function stampOf(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  return `${stats?.size} ${stats?.ctimeMs}`;
}

async function cachedMonth(database: Database, files: IndexedFile[], month: string): Promise<CachedMonth> {
  const span = spanOfMonth(month);
  const inputs = filesNeededFor(files, span);
  const sources = createHash('sha256')
    .update(JSON.stringify([VERSION, SELECT_ROWS, SELECT_MERGED, inputs]))
    .digest('hex');
  const path = tandemPath('cache', `turns-${month}.parquet`);
  const current = (): CachedMonth | undefined => {
    const note = parseJsonAs(noteSchema, readText(`${path}.json`) ?? '');
    return note?.sources === sources && note.stamp === stampOf(path)
      ? { path, sources, skipped: note.skipped }
      : undefined;
  };
  const rebuild = async (): Promise<CachedMonth> => {
    const skipped = await loadRows(
      database,
      inputs.map((file) => file.path),
    );
    const turns = `FROM (${await mergeRows(database)}) WHERE ts >= ${sqlTime(span.from)} AND ts < ${sqlTime(span.to)}`;
    await database.sql(`COPY (${turns} ORDER BY ts) TO ${sqlText(`${path}.new`)} (FORMAT parquet)`);
    chmodSync(`${path}.new`, PRIVATE_FILE);
    renameSync(`${path}.new`, path);
    writeText(`${path}.json`, JSON.stringify({ sources, stamp: stampOf(path), skipped }));
    return { path, sources, skipped };
  };
  return current() ?? withLock(`cache-${month}`, () => current() ?? rebuild());
}

export async function cachedMonths(database: Database, files: IndexedFile[], span: Span): Promise<CachedMonth[]> {
  const months: CachedMonth[] = [];
  for (const month of monthsIn(files, span)) months.push(await cachedMonth(database, files, month));
  return months;
}
