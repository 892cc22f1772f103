import * as z from 'zod/mini';
import { type Candidate, candidateSchema } from '../analyze/candidate.ts';
import { readText, writeJson } from '../system/files.ts';
import { tandemPath } from '../system/paths.ts';
import { isoTime } from '../system/time.ts';
import { parseJsonAs } from '../system/validate.ts';
import { timeSchema } from '../system/vocabulary.ts';

const shownSchema = z.object({ shownAt: timeSchema, candidates: z.array(candidateSchema) });
export type ShownList = z.infer<typeof shownSchema>;

const shownFile = (): string => tandemPath('run', 'shown-candidates.json');

/** Call it whenever the user is shown a numbered list: from then on, that is what the numbers mean. */
export function rememberShown(candidates: Candidate[]): void {
  writeJson(shownFile(), { shownAt: isoTime(), candidates } satisfies ShownList);
}

export function lastShown(): ShownList | undefined {
  return parseJsonAs(shownSchema, readText(shownFile()) ?? '');
}
