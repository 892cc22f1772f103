import { randomBytes } from 'node:crypto';
import * as z from 'zod/mini';
import { type Collection, collect, listFolder, readJson, writeJson } from '../system/files.ts';
import { tandemPath } from '../system/paths.ts';
import { fileStamp } from '../system/time.ts';
import { timeSchema } from '../system/vocabulary.ts';
import { changeSchema } from './change.ts';
import { MEASURE_NAMES } from './measures.ts';

const decisionSchema = z.looseObject({
  /** Absent from some of codex-on-claude's files, which then have no effect. */
  ts: z.optional(timeSchema),
  candidateId: z.string(),
  decision: z.enum(['applied', 'rejected', 'undone']),
  /** The candidates that were shown as one with it. */
  alsoIds: z.optional(z.array(z.string())),
  /** Absent from codex-on-claude's files. */
  rule: z.optional(z.string()),
  /** Null when the fix is not for one skill. */
  skill: z.nullish(z.string()),
  measure: z.nullish(z.enum(MEASURE_NAMES)),
  title: z.optional(z.string()),
  reason: z.nullish(z.string()),
  /** When a rejection ends by itself. */
  expiresAt: z.optional(timeSchema),
  /** The time of the decision that an undo takes back. */
  undoes: z.optional(timeSchema),
  changes: z._default(z.array(changeSchema), []),
});

export type Decision = z.infer<typeof decisionSchema> & { ts: string };

/** Oldest first. A decision is never rewritten: an undo is one more. */
export function readDecisions(): Collection<Decision> {
  const names = listFolder(tandemPath('improvements')).filter((name) => name.endsWith('.json'));
  const { items, problems } = collect(names, (name) => readJson(tandemPath('improvements', name), decisionSchema));
  const dated = items.filter((decision): decision is Decision => decision.ts !== undefined);
  return { items: dated.sort((a, b) => Date.parse(a.ts) - Date.parse(b.ts)), problems };
}

/** Returns the file that holds it. */
export function recordDecision(decision: Decision): string {
  const name = `${fileStamp(Date.parse(decision.ts))}-${randomBytes(3).toString('hex')}.json`;
  const file = tandemPath('improvements', name);
  writeJson(file, decision);
  return file;
}
