import { statSync } from 'node:fs';
import type { RecordedRequest } from '../../log/request.ts';
import { requestLines } from '../../log/request-lines.ts';
import type { LogFile } from '../../log/store.ts';
import { listRequestFiles } from '../../log/store.ts';
import { stampOfFile } from '../../system/files.ts';
import { groupBy } from '../../system/groups.ts';
import type { Span } from '../../system/time.ts';
import { DAY_MS, overlaps, startOfUtcDay, utcDay } from '../../system/time.ts';
import type { CachedTable } from './cached-table.ts';
import { cachedTable, fromTables } from './cached-table.ts';
import type { Database } from './database.ts';
import { sqlDuring } from './database.ts';
import type { OnProgress } from './log-index.ts';
import { SELECT_REQUESTS, SELECT_RUNS } from './request-rows.ts';
import type { SkippedLine } from './rows.ts';
import { AFTER_ALL_LINES, loadDatedLines } from './rows.ts';

/** Up to this size, reading the record costs little more than reading a cache would. */
const UNCACHED_BYTES = 2 ** 19;

export interface RequestsOptions {
  /** The requests of the UTC days that touch this span are loaded. */
  span: Span;
  /** Requests that belong in the record, and could not be written to it. */
  unstored?: RecordedRequest[];
  uncachedBytes?: number;
  onProgress?: OnProgress;
}

const spanOfDay = (day: string): Span => ({ from: Date.parse(day), to: Date.parse(day) + DAY_MS - 1 });

/** A day's file holds every entry of that day's requests, so any days can be read without the others. */
async function loadRuns(database: Database, files: LogFile[]): Promise<SkippedLine[]> {
  return loadDatedLines(
    database,
    'runs',
    files.map(({ path }) => path),
    SELECT_RUNS,
  );
}

function cachedMonth(database: Database, month: string, files: LogFile[]): Promise<CachedTable | undefined> {
  const sources = [SELECT_RUNS, SELECT_REQUESTS, files.map(({ path }) => [path, stampOfFile(path)])];
  return cachedTable(database, `requests-${month}`, sources, async () => ({
    skipped: await loadRuns(database, files),
    query: SELECT_REQUESTS,
  }));
}

/** Creates `logged_requests`, with each request once. Returns the lines that could not be read. */
export async function loadRequests(database: Database, options: RequestsOptions): Promise<SkippedLine[]> {
  const { span, unstored = [], uncachedBytes = UNCACHED_BYTES, onProgress } = options;
  const isWanted = ({ day }: LogFile): boolean => overlaps(spanOfDay(day), span);
  const files = listRequestFiles();
  const isLarge = files.filter(isWanted).reduce((sum, { path }) => sum + statSync(path).size, 0) > uncachedBytes;
  // With today and yesterday left out of the cache, a new turn rebuilds nothing.
  const cacheEnd = isLarge ? utcDay(Date.now() - DAY_MS) : '';
  const unstoredLines = requestLines(unstored);
  const staleMonths = new Set([...unstoredLines.keys()].filter((day) => day < cacheEnd).map((day) => day.slice(0, 7)));
  const months = [
    ...groupBy(
      files.filter(({ day }) => day < cacheEnd),
      ({ day }) => day.slice(0, 7),
    ),
  ].filter(([month, days]) => !staleMonths.has(month) && days.some(isWanted));

  const tables: CachedTable[] = [];
  const uncached = new Set(files.filter(isWanted));
  for (const [month, days] of months) {
    onProgress?.({ step: 'Reading requests', done: tables.length, total: months.length });
    const table = await cachedMonth(database, month, days);
    if (!table) break;
    tables.push(table);
    for (const file of days) uncached.delete(file);
  }
  const skipped = await loadRuns(database, [...uncached]);
  const lines = [...unstoredLines].flatMap(([day, lines]) => (overlaps(spanOfDay(day), span) ? lines : []));
  if (lines.length > 0)
    await database.sql(`INSERT INTO runs ${SELECT_RUNS}`, { text: lines.join('\n'), first: AFTER_ALL_LINES });
  const days = {
    from: span.from > 0 ? startOfUtcDay(span.from) : -Infinity,
    to: span.to < Infinity ? startOfUtcDay(span.to) + DAY_MS - 1 : span.to,
  };
  const cached = tables.length > 0 ? `${fromTables(tables)} WHERE ${sqlDuring(days)} UNION ALL` : '';
  await database.sql(`CREATE TABLE uncached_requests AS ${SELECT_REQUESTS}; DROP TABLE runs;
    CREATE VIEW logged_requests AS ${cached} FROM uncached_requests`);
  return [...tables.flatMap((table) => table.skipped), ...skipped];
}
