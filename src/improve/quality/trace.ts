// What is kept of a review or a write turn, so that a later look can tell what became of it. All text is a keyed hash.

import * as z from 'zod/mini';
import { keyedHash, keyedHasher } from '../../log/fingerprint.ts';
import { groupBy } from '../../system/groups.ts';
import { Store } from '../../system/store.ts';
import { timeSchema } from '../../system/vocabulary.ts';
import { parseDiff } from './diff.ts';
import { plainLine, readLines } from './repository.ts';

const MAX_FINDINGS = 50;
const MAX_FILES = 20;
const MARKS_PER_FILE = 5;

/** Some lines of one file. */
const markSchema = z.object({ file: z.string(), text: z.string(), isRemoved: z.optional(z.boolean()) });

const traceSchema = z.object({
  turnId: z.string(),
  kind: z.enum(['review', 'write']),
  startedAt: timeSchema,
  endedAt: timeSchema,
  root: z.string(),
  branch: z.string(),
  /** For a review, the passage around each blocking finding. For a write turn, some of the lines that it changed. */
  marks: z.array(markSchema),
  /** The outcomes that were last written to the log, so that only a change is logged again. */
  actedFindings: z.optional(z.int()),
  edits: z.optional(z.enum(['kept', 'undone', 'open'])),
});

export type Mark = z.infer<typeof markSchema>;
export type Trace = z.infer<typeof traceSchema>;

/** Each is named by the keyed hash of its turn's id. */
export const traceStore = new Store('run/traces', /^[0-9a-f]{16}$/, traceSchema);

export const saveTrace = (trace: Trace): Trace => traceStore.write(keyedHash(trace.turnId), trace);

/** A line with the two on each side, since a reviewer's line is often a little off, and a fix may only add lines. */
export const passageAt = (lines: string[], index: number): string =>
  lines.slice(Math.max(0, index - 2), index + 3).join('\n');

/** Where a finding points, with its path from the repository's top. */
export interface FindingPlace {
  path: string;
  line: number;
}

/** A finding that names no line of a readable file gets no mark, and so stays unknown. */
export function marksOfFindings(root: string, places: FindingPlace[]): Mark[] {
  const hash = keyedHasher();
  return places.slice(0, MAX_FINDINGS).flatMap(({ path, line }) => {
    const lines = readLines(root, path) ?? [];
    const isInFile = Number.isInteger(line) && line >= 1 && line <= lines.length;
    return isInFile ? { file: hash(path), text: hash(passageAt(lines, line - 1)) } : [];
  });
}

/** Takes the longest lines that the file did not have before the turn or, if it only lost lines, no longer has. */
export function marksOfEdits(root: string, patch: string): Mark[] {
  const hash = keyedHasher();
  const marks = parseDiff(patch)
    .slice(0, MAX_FILES)
    .flatMap((file): Mark[] => {
      const lines = readLines(root, file.path);
      if (!lines) return [];
      const [added, removed] = [new Set(file.added.map(plainLine)), new Set(file.removed.map(plainLine))];
      const copies = groupBy(lines, (line) => line);
      const fresh = [...added].filter((line) => line && !removed.has(line) && copies.get(line)?.length === 1);
      const isRemoved = fresh.length === 0 || undefined;
      return (isRemoved ? [...removed].filter((line) => line && !copies.has(line)) : fresh)
        .sort((a, b) => b.length - a.length)
        .slice(0, MARKS_PER_FILE)
        .map((line) => ({ file: hash(file.path), text: hash(line), isRemoved }));
    });
  // A removed line may never have been committed, and then no commit can show its removal.
  return marks.some(({ isRemoved }) => !isRemoved) ? marks.filter(({ isRemoved }) => !isRemoved) : marks;
}
