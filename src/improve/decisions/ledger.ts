import * as z from 'zod/mini';
import { changeSchema } from '../../config/change.ts';
import type { Collection } from '../../system/files.ts';
import { randomId, Store } from '../../system/store.ts';
import { timeInFileName } from '../../system/time.ts';
import { timeSchema } from '../../system/vocabulary.ts';
import { MEASURE_NAMES } from '../statistics/measures.ts';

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

export const decisionStore = new Store('improvements', /^[^/\\]+$/, decisionSchema);

/** Oldest first. A decision is never rewritten: an undo is one more. */
function readDecisions(): Collection<Decision> {
  const { items, problems } = decisionStore.list();
  const dated = items.filter((decision): decision is Decision => decision.ts !== undefined);
  return { items: dated.sort((a, b) => Date.parse(a.ts) - Date.parse(b.ts)), problems };
}

/** Returns its id in the store. */
export function recordDecision(decision: Decision): string {
  const id = `${timeInFileName(Date.parse(decision.ts))}-${randomId(3)}`;
  decisionStore.write(id, decision);
  return id;
}

/** An apply or a rejection, with what became of it. */
export type Entry = Decision & { undoneAt?: string };

/** Folds each undo into the decision that it takes back. Oldest first. */
export function readLedger(): Collection<Entry> {
  const { items: decisions, problems } = readDecisions();
  const entries: Entry[] = decisions.filter(({ decision }) => decision !== 'undone');
  // After the clock was set back, an undo is dated before the decision that it names.
  for (const { candidateId, undoes, ts } of decisions.filter(({ decision }) => decision === 'undone')) {
    const undone = entries.findLast((entry) => entry.candidateId === candidateId && entry.ts === undoes);
    if (undone) undone.undoneAt = ts;
  }
  return { items: entries, problems };
}

function isAbout({ candidateId, alsoIds, rule }: Entry, id: string): boolean {
  if (candidateId === id || alsoIds?.includes(id)) return true;
  // codex-on-claude's ids have no subject, or a shortened one after a dash.
  return rule === undefined && id.replace(':', '-').startsWith(candidateId);
}

export function hasExpired({ expiresAt }: Entry, now: number): boolean {
  return expiresAt !== undefined && Date.parse(expiresAt) <= now;
}

/** The decisions on a candidate that are neither undone nor expired, oldest first. */
export function inForce(ledger: Entry[], id: string, now: number): Entry[] {
  return ledger.filter((entry) => isAbout(entry, id) && !entry.undoneAt && !hasExpired(entry, now));
}
