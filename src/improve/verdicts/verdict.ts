import type { Change } from '../../config/change.ts';
import type { MeasureName } from '../../rules/rule.ts';
import type { Comparison } from '../statistics/comparison.ts';

export type VerdictState = 'measuring' | 'improved' | 'confirmed' | 'no-effect' | 'worse' | 'undone' | 'done';

export interface Verdict {
  state: VerdictState;
  /** Null when nothing is compared. Only a trial can say `confirmed`. */
  basis: 'observational' | 'trial' | null;
  /** The change's own measure first, then the guards: the measures of quality that must not get worse. */
  comparisons: Comparison[];
  /** The measures that made it `worse`, or that hold back a benefit. */
  against: MeasureName[];
  /** How many more turns, each on a thread of its own, until the next look or a trial's end; 0 if none is to come. */
  needs: number;
  /** What else could explain an observational verdict. */
  confounders: string[];
  /** For `undone`, where the evidence stood by then. */
  stateAtUndo?: VerdictState;
  note?: string;
  /** What to run next: the undo of a change that is worse, or the apply of a confirmed trial. */
  command?: string;
}

/** A change that was applied or put on trial, and what became of it. */
export interface JudgedChange extends Verdict {
  /** The candidate's id. */
  id: string;
  /** With `trial`, config.json was not changed. */
  decision: 'applied' | 'trial';
  title: string;
  appliedAt: string;
  undoneAt?: string;
  reason?: string | null;
  skill: string | null;
  measure: MeasureName | null;
  changes: Change[];
}

export function bareVerdict(state: VerdictState, note?: string): Verdict {
  return { state, basis: null, comparisons: [], against: [], needs: 0, confounders: [], note };
}
