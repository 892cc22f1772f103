import type { Collection } from '../system/files.ts';
import { type Decision, readDecisions } from './store.ts';

/** An apply or a rejection, with what became of it. */
export type Entry = Decision & { undoneAt?: string };

/** Folds each undo into the decision that it takes back. Oldest first. */
export function readLedger(): Collection<Entry> {
  const { items: decisions, problems } = readDecisions();
  const entries: Entry[] = [];
  for (const decision of decisions) {
    if (decision.decision !== 'undone') {
      entries.push(decision);
      continue;
    }
    const { candidateId, undoes, ts } = decision;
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
