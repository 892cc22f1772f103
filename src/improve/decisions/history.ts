import type { Change } from '../../config/change.ts';
import type { JudgedChange } from '../verdicts/verdict.ts';
import { type Entry, hasExpired } from './ledger.ts';

export interface Rejection {
  id: string;
  state: 'rejected' | 'expired' | 'undone';
  title: string;
  expiresAt?: string;
  undoneAt?: string;
  changes: Change[];
}

export type HistoryEntry = { ts: string; reason?: string | null } & (
  | JudgedChange
  | ({ decision: 'rejected' } & Rejection)
);

/** Every apply, trial and rejection with what became of it, newest first. */
export function historyOf(ledger: Entry[], changes: JudgedChange[], now: number): HistoryEntry[] {
  const rejections = ledger
    .filter(({ decision }) => decision === 'rejected')
    .map((entry): HistoryEntry => {
      const { ts, candidateId: id, title = id, reason, expiresAt, undoneAt } = entry;
      const state = undoneAt ? 'undone' : hasExpired(entry, now) ? 'expired' : 'rejected';
      return { ts, decision: 'rejected', id, state, title, reason, expiresAt, undoneAt, changes: [] };
    });
  const entries = [...changes.map((change) => ({ ts: change.appliedAt, ...change })), ...rejections];
  return entries.sort((a, b) => Date.parse(b.ts) - Date.parse(a.ts));
}
