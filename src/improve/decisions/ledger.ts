import * as z from 'zod/mini';
import { changeSchema } from '../../config/change.ts';
import { mechanicsSchema } from '../../rules/replay/fixes.ts';
import { MEASURE_NAMES } from '../../rules/rule.ts';
import type { Collection } from '../../system/files.ts';
import { isOlderDecisionOn } from '../../system/older-spellings.ts';
import { randomId, Store } from '../../system/store.ts';
import { timeInFileName } from '../../system/time.ts';
import { timeSchema } from '../../system/vocabulary.ts';

/** `costUsd` is for a week, and null where the advice gave no weekly amount. */
const promisedSchema = z.object({ share: z.number(), costUsd: z.nullable(z.number()) });
export type Promised = z.infer<typeof promisedSchema>;

const decisionSchema = z.looseObject({
  /** A file without a time is read, but has no effect. */
  ts: z.optional(timeSchema),
  candidateId: z.string(),
  decision: z.enum(['applied', 'rejected', 'undone']),
  /** Other candidates that change the same setting, and were listed together with this one. */
  alsoIds: z.optional(z.array(z.string())),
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
  promised: z.optional(promisedSchema),
  /** What the agent did before, its defaults included, and what it does under the changes. */
  mechanics: z.optional(z.object({ before: mechanicsSchema, after: mechanicsSchema })),
  /** What a comparison measured of a model or an effort: the change in cost, its interval, and the values that it tried. */
  compared: z.optional(
    z.object({
      change: z.number(),
      interval: z.tuple([z.number(), z.number()]),
      model: z.optional(z.string()),
      effort: z.optional(z.string()),
      subagentModel: z.optional(z.string()),
    }),
  ),
  changes: z._default(z.array(changeSchema), []),
});

export type Decision = z.infer<typeof decisionSchema> & { ts: string };

export const decisionStore = new Store('improvements', /^[^/\\]+$/, decisionSchema);

/** Returns its id in the store. */
export function recordDecision(decision: Decision): string {
  const id = `${timeInFileName(Date.parse(decision.ts))}-${randomId(3)}`;
  decisionStore.write(id, decision);
  return id;
}

/** An apply or a rejection, with what became of it. */
export type LedgerEntry = Decision & { undoneAt?: string };

/** Oldest first. A decision's file never changes, so an undo is stored on its own, and folded in here. */
export function readLedger(): Collection<LedgerEntry> {
  const { items, problems } = decisionStore.list();
  const dated = items.filter((decision): decision is Decision => decision.ts !== undefined);
  const decisions = dated.sort((a, b) => Date.parse(a.ts) - Date.parse(b.ts));
  const entries: LedgerEntry[] = decisions.filter(({ decision }) => decision !== 'undone');
  // Undos are matched by `undoes` and not by order, because the clock may have been set back in between.
  for (const { candidateId, undoes, ts } of decisions.filter(({ decision }) => decision === 'undone')) {
    const undone = entries.findLast((entry) => entry.candidateId === candidateId && entry.ts === undoes);
    if (undone) undone.undoneAt = ts;
  }
  return { items: entries, problems };
}

function isAbout(entry: LedgerEntry, id: string): boolean {
  return entry.candidateId === id || entry.alsoIds?.includes(id) || isOlderDecisionOn(entry, id);
}

export function hasExpired({ expiresAt }: LedgerEntry, now: number): boolean {
  return expiresAt !== undefined && Date.parse(expiresAt) <= now;
}

/** The decisions on a candidate that are neither undone nor expired, oldest first. */
export function standingDecisions(ledger: LedgerEntry[], id: string, now: number): LedgerEntry[] {
  return ledger.filter((entry) => isAbout(entry, id) && !entry.undoneAt && !hasExpired(entry, now));
}

/** When a candidate was last applied, and whether the last decision on it is a rejection. */
export function standingOf(
  ledger: LedgerEntry[],
  id: string,
  now: number,
): { appliedAt?: number; isRejected: boolean } {
  const decisions = standingDecisions(ledger, id, now);
  const applied = decisions.findLast(({ decision }) => decision === 'applied');
  return { appliedAt: applied && Date.parse(applied.ts), isRejected: decisions.at(-1)?.decision === 'rejected' };
}
