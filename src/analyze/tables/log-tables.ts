// The log's two tables, `logged_turns` and `logged_requests`, each with every turn or request once.

import type { Unstored } from '../../import/summary.ts';
import { requestLines } from '../../log/request-lines.ts';
import { listLogFiles, listRequestFiles } from '../../log/store.ts';
import { DAY_MS, overlaps, type Span } from '../../system/time.ts';
import type { Database } from './database.ts';
import { loadDatedLines, type SkippedLine } from './lines.ts';
import { stamped } from './log-files.ts';
import { filesNeededFor, filesTouching, indexLog } from './log-index.ts';
import { mergeRows, SELECT_MERGED } from './merge.ts';
import { type LoadOptions, loadLogTable } from './monthly.ts';
import { SELECT_REQUESTS, SELECT_RUNS } from './request-rows.ts';
import { loadRows, SELECT_ROWS } from './rows.ts';

export interface TableOptions extends LoadOptions {
  /** What belongs in the log, and could not be written to it. */
  unstored?: Partial<Unstored>;
  /** Where bad lines are worth reporting, if not in the whole span. */
  window?: Span;
}

const earliest = (times: number[]): number => times.reduce((first, time) => Math.min(first, time), Infinity);

/** Loads the turns that ended in the span. Returns the lines that are not rows. */
export async function loadTurns(database: Database, options: TableOptions): Promise<SkippedLine[]> {
  const { span, window = span, unstored: { rows = [] } = {}, onProgress } = options;
  const files = indexLog(listLogFiles().map(stamped), onProgress);
  const skipped = await loadLogTable(
    database,
    {
      name: 'turns',
      recipe: [SELECT_ROWS, SELECT_MERGED],
      days: files.flatMap(({ spans }) => spans.map(({ to }) => to)),
      filesFor: (some) => filesNeededFor(files, some),
      async read(paths, lines) {
        const skipped = await loadRows(database, paths, lines);
        return { skipped, query: await mergeRows(database) };
      },
      workingTables: ['rows', 'keys', 'unmatched', 'earlier'],
      unstored: {
        lines: rows.map((row) => JSON.stringify(row)),
        from: earliest(rows.map((row) => Date.parse(row.startedAt ?? row.ts) - DAY_MS)),
      },
    },
    options,
  );
  return filesTouching(files, window).flatMap(({ path }) => skipped.filter(({ file }) => file === path));
}

/** A day's file holds every entry of that day's requests, so any days can be read without the others. */
export function loadRequests(database: Database, options: TableOptions): Promise<SkippedLine[]> {
  const { requests = [] } = options.unstored ?? {};
  const files = listRequestFiles().map((file) => ({
    ...stamped(file),
    from: Date.parse(file.day),
    to: Date.parse(file.day) + DAY_MS - 1,
  }));
  return loadLogTable(
    database,
    {
      name: 'requests',
      recipe: [SELECT_RUNS, SELECT_REQUESTS],
      days: files.map(({ from }) => from),
      filesFor: (span) => files.filter((file) => overlaps(file, span)),
      async read(paths, lines) {
        const skipped = await loadDatedLines(database, { table: 'runs', select: SELECT_RUNS }, paths, lines);
        return { skipped, query: SELECT_REQUESTS };
      },
      workingTables: ['runs'],
      unstored: {
        lines: [...requestLines(requests).values()].flat(),
        from: earliest(requests.map(({ time }) => time)),
      },
    },
    options,
  );
}
