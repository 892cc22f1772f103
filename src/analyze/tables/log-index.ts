// Finds the log files that a period needs. Their names do not tell, since a turn's rows can be filed days apart.

import { deserialize, serialize } from 'node:v8';
import * as z from 'zod/mini';
import { Cache } from '../../system/cache.ts';
import { DAY_MS, overlaps, type Span, startOfUtcDay } from '../../system/time.ts';
import type { DayFile } from './log-files.ts';
import { type Scan, scanLogFile } from './log-scan.ts';
import { UNTIMED_SLACK_MS } from './match-by-time.ts';

export interface IndexedFile extends DayFile, Scan {
  /** The other files that have one of its ids. */
  linked: string[];
}

export type OnProgress = (progress: { step: string; done: number; total: number }) => void;

/** Rows join by turn id and by tool-use id. The longest chain is from a call to its turn, another call, and its turn. */
const LINKS_IN_A_TURN = 3;

/** Both arrays must be sorted. */
function shareAnId(a: Float64Array, b: Float64Array): boolean {
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    const difference = (a[i] ?? 0) - (b[j] ?? 0);
    if (difference === 0) return true;
    if (difference < 0) i++;
    else j++;
  }
  return false;
}

function relink(files: IndexedFile[], unchanged: Set<string>): void {
  for (const file of files) file.linked = file.linked.filter((path) => unchanged.has(path));
  const done = files.filter(({ path }) => unchanged.has(path));
  for (const changed of files.filter(({ path }) => !unchanged.has(path))) {
    for (const other of done.filter(({ ids }) => shareAnId(changed.ids, ids))) {
      changed.linked.push(other.path);
      other.linked.push(changed.path);
    }
    done.push(changed);
  }
}

export function indexLog(logFiles: DayFile[], onProgress?: OnProgress): IndexedFile[] {
  // As JSON, a million ids take over twice the memory to read.
  const cache = new Cache('log-index', z.custom<IndexedFile[]>(), { extension: 'bin', serialize, deserialize });
  const stored = cache.read() ?? [];
  const known = new Map(stored.map((entry) => [entry.path, entry]));
  const unchanged = new Set<string>();
  const files: IndexedFile[] = [];
  for (const file of logFiles) {
    const entry = known.get(file.path);
    if (entry?.stamp === file.stamp) unchanged.add(file.path);
    files.push(entry?.stamp === file.stamp ? entry : { ...file, linked: [], ...scanLogFile(file) });
    onProgress?.({ step: 'Indexing the log', done: files.length, total: logFiles.length });
  }
  if (unchanged.size < Math.max(files.length, stored.length)) relink(files, unchanged);
  // The newest file grows with every turn, and scanning it again costs less than rewriting a large index.
  if (files.length !== stored.length || files.slice(0, -1).some(({ path }) => !unchanged.has(path))) cache.write(files);
  return files;
}

/** The files with a row that ended on a day of the span. */
export function filesTouching(files: IndexedFile[], span: Span): IndexedFile[] {
  const dayOf = ({ to }: Span): Span => ({ from: startOfUtcDay(to), to: startOfUtcDay(to) + DAY_MS - 1 });
  return files.filter(({ spans }) => spans.some((rows) => overlaps(dayOf(rows), span)));
}

function withLinked(files: IndexedFile[], some: IndexedFile[], links: number): IndexedFile[] {
  const paths = new Set(some.flatMap(({ path, linked }) => [path, ...linked]));
  const more = files.filter(({ path }) => paths.has(path));
  return links > 1 ? withLinked(files, more, links - 1) : more;
}

/** When the file's turns ran. One with rows in several files ran through all the time between them. */
function timesOf(file: IndexedFile, files: IndexedFile[]): Span[] {
  if (file.linked.length === 0) return file.spans;
  const spans = withLinked(files, [file], 1).flatMap((linked) => linked.spans);
  return [{ from: Math.min(...spans.map(({ from }) => from)), to: Math.max(...spans.map(({ to }) => to)) }];
}

/** The files with a row of any turn that ended in the span, whether it joins by id or by time. */
export function filesNeededFor(files: IndexedFile[], span: Span): IndexedFile[] {
  const own = withLinked(files, filesTouching(files, span), LINKS_IN_A_TURN);
  const times = own
    .flatMap((file) => timesOf(file, files))
    .map(({ from, to }) => ({ from: from - UNTIMED_SLACK_MS, to: to + UNTIMED_SLACK_MS }));
  const near = files.filter((file) =>
    timesOf(file, files).some((time) => times.some((other) => overlaps(time, other))),
  );
  return withLinked(files, near, LINKS_IN_A_TURN);
}
