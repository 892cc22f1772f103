import { createHash } from 'node:crypto';
import { chmodSync, renameSync, rmSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import * as z from 'zod/mini';
import { listFolder, PRIVATE_FILE, readText, writeText } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { VERSION } from '../../system/package.ts';
import { tandemPath } from '../../system/paths.ts';
import { DAY_MS, utcDay, WEEK_MS } from '../../system/time.ts';
import { parseJsonAs } from '../../system/validate.ts';
import { type Database, sqlText, sqlTime } from './database.ts';
import { filesNeededFor, type IndexedFile, overlaps, type Span } from './log-index.ts';
import { mergeRows, SELECT_MERGED } from './merge.ts';
import { loadRows, SELECT_ROWS, type SkippedLine } from './rows.ts';

// A large log is kept as one Parquet file of merged turns a month, rebuilt when any file that feeds it changes.
// The month that is still being written is kept in weeks, so that a new turn rebuilds little.

const noteSchema = z.object({
  sources: z.string(),
  stamp: z.string(),
  skipped: z.array(z.object({ file: z.string(), line: z.number() })),
});

export interface CachedPeriod {
  path: string;
  /** A hash of all that it was built from. */
  sources: string;
  skipped: SkippedLine[];
}

interface Period extends Span {
  /** "2026-05", or "2026-05-08" for the week that begins then. */
  name: string;
}

function periodAt(time: number, openMonth?: string): Period {
  const month = utcDay(time).slice(0, 7);
  const start = Date.parse(month);
  const end = new Date(start).setUTCMonth(new Date(start).getUTCMonth() + 1);
  if (month !== openMonth) return { name: month, from: start, to: end };
  const from = time - ((time - start) % WEEK_MS);
  return { name: utcDay(from), from, to: Math.min(from + WEEK_MS, end) };
}

function periodsIn(files: IndexedFile[], span: Span): Period[] {
  const openMonth = basename(files.at(-1)?.path ?? '').match(/\d{4}-\d\d/)?.[0];
  const days = new Set(files.flatMap(({ days }) => days));
  const times = new Set([...days].flatMap((day) => [-DAY_MS, 0, DAY_MS].map((offset) => Date.parse(day) + offset)));
  const periods = [...times].sort((a, b) => a - b).map((time) => periodAt(time, openMonth));
  return periods.filter((period, index) => period.name !== periods[index - 1]?.name && overlaps(period, span));
}

function removeWeeksOf({ name }: Period): void {
  const weeks = listFolder(tandemPath('cache')).filter((file) => file.startsWith(`turns-${name}-`));
  for (const file of weeks) rmSync(tandemPath('cache', file), { force: true });
}

function stampOf(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  return `${stats?.size} ${stats?.ctimeMs}`;
}

async function cachedPeriod(database: Database, files: IndexedFile[], period: Period): Promise<CachedPeriod> {
  const inputs = filesNeededFor(files, period);
  const sources = createHash('sha256')
    .update(JSON.stringify([VERSION, SELECT_ROWS, SELECT_MERGED, inputs]))
    .digest('hex');
  const path = tandemPath('cache', `turns-${period.name}.parquet`);
  const current = (): CachedPeriod | undefined => {
    const note = parseJsonAs(noteSchema, readText(`${path}.json`) ?? '');
    return note?.sources === sources && note.stamp === stampOf(path)
      ? { path, sources, skipped: note.skipped }
      : undefined;
  };
  const rebuild = async (): Promise<CachedPeriod> => {
    const skipped = await loadRows(
      database,
      inputs.map((file) => file.path),
    );
    const turns = `FROM (${await mergeRows(database)}) WHERE ts >= ${sqlTime(period.from)} AND ts < ${sqlTime(period.to)}`;
    await database.sql(`COPY (${turns} ORDER BY ts) TO ${sqlText(`${path}.new`)} (FORMAT parquet)`);
    chmodSync(`${path}.new`, PRIVATE_FILE);
    renameSync(`${path}.new`, path);
    writeText(`${path}.json`, JSON.stringify({ sources, stamp: stampOf(path), skipped }));
    removeWeeksOf(period);
    return { path, sources, skipped };
  };
  return current() ?? withLock(`cache-${period.name}`, () => current() ?? rebuild());
}

export async function cachedPeriods(database: Database, files: IndexedFile[], span: Span): Promise<CachedPeriod[]> {
  const cached: CachedPeriod[] = [];
  for (const period of periodsIn(files, span)) cached.push(await cachedPeriod(database, files, period));
  return cached;
}
