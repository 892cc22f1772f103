// Reads the latest days of the log without DuckDB. DuckDB repairs odd lines, so this gives up on any that is not plain.

import * as z from 'zod/mini';
import type { RecordedRequest } from '../../log/request.ts';
import { requestsInLine } from '../../log/request-lines.ts';
import { forEachLine } from '../../system/lines.ts';
import { utcDay } from '../../system/time.ts';
import { parseJsonAs } from '../../system/validate.ts';
import type { DayFile } from '../tables/log-files.ts';

const text = z.optional(z.string().check(z.refine((value) => value !== '' && value !== 'true')));
const count = z.optional(z.int().check(z.nonnegative(), z.lt(1e12)));

const rowSchema = z.object({
  ts: z.iso.datetime(),
  observer: z.string(),
  startedAt: z.optional(z.iso.datetime()),
  elapsedMs: count,
  threadId: text,
  turnId: text,
  toolUseId: text,
  cwd: text,
  project: text,
  model: text,
  serviceTier: text,
  outcome: text,
  inputTokens: count,
  outputTokens: count,
  costUsd: z.optional(z.number()),
  withdrawn: z.optional(z.literal(true)),
});

export type PlainRow = z.infer<typeof rowSchema>;

export const startOf = ({ ts, startedAt, elapsedMs = 0 }: PlainRow): number =>
  Math.min(Date.parse(ts) - elapsedMs, Date.parse(startedAt ?? ts));

function readEach<T>(path: string, parse: (line: string) => T | undefined): T[] | undefined {
  const items: (T | undefined)[] = [];
  forEachLine(path, (bytes): undefined => {
    const line = bytes.toString();
    if (line.trim()) items.push(parse(line));
  });
  return items.every((item) => item !== undefined) ? items : undefined;
}

/** Keeps each file that it has read. A method returns undefined if a line is not plain. */
export class RecentLog {
  private readonly rows = new Map<string, PlainRow[] | undefined>();
  private readonly requests = new Map<string, RecordedRequest[] | undefined>();

  constructor(readonly requestFiles: DayFile[]) {}

  rowsIn(files: { path: string }[]): PlainRow[] | undefined {
    for (const { path } of files.filter(({ path }) => !this.rows.has(path))) {
      const rows = readEach(path, (line) => parseJsonAs(rowSchema, line));
      this.rows.set(path, rows);
    }
    const all = files.map(({ path }) => this.rows.get(path));
    return all.every((rows) => rows !== undefined) ? all.flat() : undefined;
  }

  /** Every entry from the UTC day of `time` on, also those that a later one replaces. */
  entriesSince(time: number): RecordedRequest[][] | undefined {
    const files = this.requestFiles.filter(({ day }) => day >= utcDay(Math.max(time, 0)));
    for (const { path } of files.filter(({ path }) => !this.requests.has(path))) {
      const runs = readEach(path, requestsInLine);
      this.requests.set(path, runs?.every(({ length }) => length > 0) ? runs.flat() : undefined);
    }
    const days = files.map(({ path }) => this.requests.get(path));
    return days.every((entries) => entries !== undefined) ? days : undefined;
  }
}
