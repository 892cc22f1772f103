import { createReadStream, statSync } from 'node:fs';
import * as z from 'zod/mini';
import { listLogFiles } from '../../log/store.ts';
import { readText, writeText } from '../../system/files.ts';
import { tandemPath } from '../../system/paths.ts';
import { DAY_MS } from '../../system/time.ts';
import { parseJsonAs } from '../../system/validate.ts';

// A file's name does not always tell the times of its rows: people copy logs, and a turn can last over a weekend.

const entrySchema = z.object({
  path: z.string(),
  bytes: z.number(),
  /** Changes whenever the file does, even if its size and modification time are put back. */
  stamp: z.string(),
  /** The dates that the file's name and times mention, in order. */
  days: z.array(z.string()),
});

export type IndexedFile = z.infer<typeof entrySchema>;

export interface Span {
  from: number;
  to: number;
}

const DATES = /"(?:ts|startedAt)"\s*:\s*"(2\d{3}-\d\d-\d\d)/g;
const OVERLAP_CHARS = 100;

async function daysIn(path: string, ownDay: string): Promise<string[]> {
  const days = new Set([ownDay]);
  let text = '';
  for await (const chunk of createReadStream(path, { encoding: 'latin1', highWaterMark: 2 ** 20 })) {
    text = text.slice(-OVERLAP_CHARS) + chunk;
    for (const [, day = ownDay] of text.matchAll(DATES)) days.add(day);
  }
  return [...days].filter((day) => !Number.isNaN(Date.parse(day))).sort();
}

export async function indexLog(): Promise<IndexedFile[]> {
  const indexFile = tandemPath('cache', 'log-index.json');
  const stored = parseJsonAs(z.array(entrySchema), readText(indexFile) ?? '') ?? [];
  const known = new Map(stored.map((entry) => [`${entry.path} ${entry.stamp}`, entry]));
  const files: IndexedFile[] = [];
  for (const { path, day } of listLogFiles()) {
    const { size, ctimeMs } = statSync(path);
    const stamp = `${size} ${ctimeMs}`;
    files.push(known.get(`${path} ${stamp}`) ?? { path, bytes: size, stamp, days: await daysIn(path, day) });
  }
  if (files.some((file, index) => file !== stored[index])) writeText(indexFile, JSON.stringify(files));
  return files;
}

/** A date is as it was written, in any time zone, so the time is within a day of it. */
function spanOfDay(day: string): Span {
  return { from: Date.parse(day) - DAY_MS, to: Date.parse(day) + 2 * DAY_MS };
}

function spanOf({ days }: IndexedFile): Span {
  return { from: spanOfDay(days[0] ?? '').from, to: spanOfDay(days.at(-1) ?? '').to };
}

export const overlaps = (a: Span, b: Span): boolean => a.from <= b.to && b.from <= a.to;

export function filesTouching(files: IndexedFile[], span: Span): IndexedFile[] {
  return files.filter((file) => overlaps(spanOf(file), span));
}

/** The files with a row of any turn that ended in the span, however long before it began. */
export function filesNeededFor(files: IndexedFile[], span: Span): IndexedFile[] {
  const from = Math.min(span.from, ...filesTouching(files, span).map((file) => spanOf(file).from + DAY_MS));
  return filesTouching(files, { from, to: span.to });
}
