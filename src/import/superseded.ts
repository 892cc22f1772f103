// Release 0.2.0 could log words of patches, commands and prompts as names of tools or skills. A later entry corrects
// that, and this erases the old bytes. Each step is idempotent, so the next import finishes after a kill.

import { readFileSync } from 'node:fs';
import * as z from 'zod/mini';
import type { RecordedRequest } from '../log/request.ts';
import { requestLines, requestsInLine } from '../log/request-lines.ts';
import { totalTokens } from '../log/row.ts';
import { type LogFile, listLogFiles, listRequestFiles } from '../log/store.ts';
import { pushTo } from '../system/groups.ts';
import { tandemPath } from '../system/home.ts';
import { parseJsonAs } from '../system/validate.ts';
import { blankOut, clearDrafts, removePath, replaceFile } from '../system/write.ts';

const historyRowSchema = z.object({
  observer: z.literal('history'),
  turnId: z.string(),
  skill: z.optional(z.string()),
});

/** Latin-1 gives back every byte as it was, even of a damaged line. */
const linesOf = (path: string): string[] => readFileSync(path, 'latin1').split('\n');
const decoded = (line: string): string => Buffer.from(line, 'latin1').toString();
const encoded = (line: string): string => Buffer.from(line).toString('latin1');

/** A withdrawn request stays as a tombstone, and no later entry corrects its names, so they are cleared here. */
const isWithdrawnWithNames = ({ usage, tools, largeOutputs }: RecordedRequest): boolean =>
  totalTokens(usage) === 0 && tools.length + largeOutputs.length > 0;

/** Only an import writes these files, so one can be replaced. A line that loses nothing is kept as it is. */
function dropSupersededRequests({ path }: LogFile): void {
  const lines = linesOf(path).map((text) => ({ text, requests: requestsInLine(decoded(text)) }));
  const latest = new Map(lines.flatMap(({ requests }) => requests.map((request) => [request.id, request])));
  const stands = (request: RecordedRequest): boolean => latest.get(request.id) === request;
  const isClean = (request: RecordedRequest): boolean => stands(request) && !isWithdrawnWithNames(request);
  if (lines.every(({ requests }) => requests.every(isClean))) return;
  const kept = lines.flatMap(({ text, requests }) => {
    if (requests.every(isClean)) return text;
    const standing = requests
      .filter(stands)
      .map((request) => (isClean(request) ? request : { ...request, tools: [], largeOutputs: [] }));
    return [...requestLines(standing).values()].flat().map(encoded);
  });
  replaceFile(path, Buffer.from(kept.join('\n'), 'latin1'));
}

/** Hooks append to the log without a lock, so the field is overwritten with spaces, in place. */
function blankSupersededSkills(files: LogFile[]): void {
  const named = new Map<string, { skill: string; path: string; at: number; length: number }[]>();
  const latest = new Map<string, string | undefined>();
  for (const { path } of files.toSorted((a, b) => a.day.localeCompare(b.day))) {
    let offset = 0;
    for (const line of linesOf(path)) {
      const { turnId, skill } = parseJsonAs(historyRowSchema, decoded(line)) ?? {};
      const field = /,"skill":"[^"\\]*"/.exec(line);
      if (turnId) latest.set(turnId, skill);
      if (turnId && skill && field)
        pushTo(named, turnId, { skill, path, at: offset + field.index, length: field[0].length });
      offset += line.length + 1;
    }
  }
  for (const [turnId, fields] of named) {
    for (const { skill, path, at, length } of fields) if (skill !== latest.get(turnId)) blankOut(path, at, length);
  }
}

/** For an import that has read every history again, and holds the import lock. */
export function removeSuperseded(): void {
  removePath(tandemPath('cache'));
  clearDrafts(tandemPath('requests'));
  for (const file of listRequestFiles()) dropSupersededRequests(file);
  blankSupersededSkills(listLogFiles());
}
