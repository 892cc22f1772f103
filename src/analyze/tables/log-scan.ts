// When a log file's rows happened and which ids they carry: enough to know who needs the file.

import { hash } from 'node:crypto';
import type { LogFile } from '../../log/store.ts';
import { forEachLine, parseLine } from '../../system/lines.ts';
import { DAY_MS, HOUR_MS, type Span, startOfUtcDay } from '../../system/time.ts';

export interface Scan {
  /** One span for each UTC day on which rows ended, from their first start to their last end. The file's day has one too. */
  spans: Span[];
  /** Hashes of the turn ids and tool-use ids, in order. */
  ids: Float64Array;
}

const EXACT_TIME = /^2\d{3}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/;

/** An object in a row cannot be a time, a count or an id, and may refuse to become text. */
const textOf = (value: unknown): string =>
  typeof value === 'string' || typeof value === 'number' ? String(value) : '';

/** DuckDB accepts times that Node cannot parse. Such a time is taken to be anywhere within a day of its date. */
function possibleTimes(text: string): number[] {
  const exact = EXACT_TIME.test(text) && Date.parse(text);
  if (exact) return [exact];
  const date = text.startsWith('2') && Date.parse(text.slice(0, 10));
  return date ? [-1, 0, 1, 2].map((days) => date + days * DAY_MS) : [];
}

/** A hash of 48 bits fits a double. If two ids share one, a file is read needlessly, which does no harm. */
const hashOf = (id: string): number => Number.parseInt(hash('md5', id).slice(0, 12), 16);

export function scanLogFile({ path, day }: LogFile): Scan {
  const spans = new Map<number, Span>();
  const ids = new Set<string>();
  const cover = (from: number, to: number): void => {
    const known = spans.get(startOfUtcDay(to)) ?? { from: to, to };
    spans.set(startOfUtcDay(to), { from: Math.min(known.from, from), to: Math.max(known.to, to) });
  };
  const noon = Date.parse(day) + 12 * HOUR_MS;
  if (noon) cover(noon, noon);
  forEachLine(path, (line) => {
    const { ts, startedAt, elapsedMs, turnId, toolUseId } = parseLine(line) ?? {};
    const ends = possibleTimes(textOf(ts));
    const start = Math.max(
      0,
      Math.min(Math.min(...ends) - (Number(textOf(elapsedMs)) || 0), ...possibleTimes(textOf(startedAt))),
    );
    for (const time of ends) cover(start, time);
    for (const id of [turnId, toolUseId].map(textOf)) if (id) ids.add(id);
    return undefined;
  });
  return { spans: [...spans.values()], ids: Float64Array.from(ids, hashOf).sort() };
}
