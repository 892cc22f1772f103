import type { Change } from '../../config/change.ts';
import type { MeasureName } from '../../rules/rule.ts';
import type { Promised } from '../decisions/ledger.ts';
import { isPaired } from '../paired/record.ts';
import type { Comparison } from '../statistics/comparison.ts';
import type { Experiment, ExperimentEnd } from '../trials/experiment.ts';

export type VerdictState =
  'measuring' | 'improved' | 'confirmed' | 'no-effect' | 'inconclusive' | 'worse' | 'not-in-force' | 'undone' | 'done';

/** Whether new sessions show that a change of an agent's own settings has taken effect. */
export interface InForce {
  state: 'yes' | 'no' | 'unknown';
  evidence: string;
}

/** What was saved if the work was the same. It can be negative. */
export interface Saved {
  costUsd: number;
  /** Of what the sessions since the change would have cost without it. `low` and `high` are shares too. */
  share: number;
  low: number;
  high: number;
  sessions: number;
  /** `costUsd` as a share of one week of Codex's limit, where its readings give a steady rate. */
  limitShare?: number;
}

/** A guard that compares stretches of the new sessions with each other. */
export interface Check {
  finding: 'clear' | 'doubtful' | 'worse';
  evidence: string;
}

export interface Verdict {
  state: VerdictState;
  /** Null when nothing is compared. Only a trial or a paired comparison can say `confirmed`. */
  basis: 'replayed' | 'observational' | 'trial' | 'comparison' | null;
  /** The measure that decides comes first. The guards, which must not get worse, come last. */
  comparisons: Comparison[];
  /** The measures that made it `worse`, or that hold back a benefit. */
  against: MeasureName[];
  /** How many more threads it takes at most to reach a verdict, or to end the measuring; 0 if none is to come. */
  needs: number;
  /** When those threads will have run, at the user's recent pace. */
  expectedEnd?: string;
  inForce?: InForce;
  promised?: Promised & Pick<Saved, 'limitShare'>;
  /** Absent where nothing can be replayed. */
  saved?: Saved;
  checks?: Check[];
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
  /** Only with `applied` was a setting changed. */
  decision: 'applied' | 'trial' | 'compared';
  title: string;
  appliedAt: string;
  undoneAt?: string;
  reason?: string | null;
  skill: string | null;
  measure: MeasureName | null;
  /** Whether any comparison speaks of the work itself: findings, bugs caught or edits undone. */
  hasQualityEvidence: boolean;
  changes: Change[];
}

export function bareVerdict(state: VerdictState, note?: string): Verdict {
  return { state, basis: null, comparisons: [], against: [], needs: 0, confounders: [], note };
}

export function endedVerdict(experiment: Experiment, { state, comparisons, against, note }: ExperimentEnd): Verdict {
  return { ...bareVerdict(state, note), basis: isPaired(experiment) ? 'comparison' : 'trial', comparisons, against };
}
