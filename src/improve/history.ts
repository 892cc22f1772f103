import type { Change } from '../decisions/change.ts';
import { type Entry, hasExpired } from '../decisions/ledger.ts';
import type { AppliedChange } from './applied.ts';

export interface Rejection {
  id: string;
  state: 'rejected' | 'expired' | 'undone';
  title: string;
  expiresAt?: string;
  undoneAt?: string;
  changes: Change[];
}

export type HistoryEntry = { ts: string; reason?: string | null } & (
  | ({ decision: 'applied' } & AppliedChange)
  | ({ decision: 'rejected' } & Rejection)
);

/** Every apply and rejection with what became of it, newest first. */
export function historyOf(ledger: Entry[], applied: AppliedChange[], now: number): HistoryEntry[] {
  return ledger.toReversed().flatMap((entry): HistoryEntry | HistoryEntry[] => {
    const { ts, candidateId: id, title = id, reason, expiresAt, undoneAt } = entry;
    if (entry.decision === 'applied') {
      const change = applied.find((change) => change.id === id && change.appliedAt === ts);
      return change ? { ts, decision: 'applied', ...change, reason } : [];
    }
    const state = undoneAt ? 'undone' : hasExpired(entry, now) ? 'expired' : 'rejected';
    return { ts, decision: 'rejected', id, state, title, reason, expiresAt, undoneAt, changes: [] };
  });
}
