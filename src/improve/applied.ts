import type { Change } from '../decisions/change.ts';
import type { Entry } from '../decisions/ledger.ts';
import type { MeasureName } from '../decisions/measures.ts';

export interface AppliedChange {
  /** The candidate's id. */
  id: string;
  state: 'measuring' | 'done' | 'undone';
  title: string;
  appliedAt: string;
  undoneAt?: string;
  skill: string | null;
  measure: MeasureName | null;
  changes: Change[];
}

/** Every candidate that was ever applied, newest first. */
export function appliedChanges(ledger: Entry[]): AppliedChange[] {
  return ledger
    .filter(({ decision }) => decision === 'applied')
    .map(
      ({ candidateId, title, ts, undoneAt, skill, measure, changes }): AppliedChange => ({
        id: candidateId,
        state: undoneAt ? 'undone' : measure ? 'measuring' : 'done',
        title: title ?? candidateId,
        appliedAt: ts,
        undoneAt,
        skill: skill ?? null,
        measure: measure ?? null,
        changes,
      }),
    )
    .reverse();
}
