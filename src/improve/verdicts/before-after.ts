import type { MeasureName } from '../../rules/rule.ts';
import { weighThreads } from '../measures/guards.ts';
import type { MeasuredThread } from '../measures/threads.ts';
import { measuredThreads } from '../measures/threads.ts';
import { progressOf } from '../statistics/interval.ts';
import type { Weighing } from '../statistics/weigh.ts';
import { MIN_UNITS } from '../statistics/weigh.ts';
import { type Sample, type SampledTurn, THREADS_AFTER } from './sample.ts';
import type { Verdict, VerdictState } from './verdict.ts';

/** The first few threads after a change tend to be one piece of work, so nothing is called before this many. */
export const FIRST_VERDICT = 10;
/** With fewer threads than this, a real effect is often missed, so the verdict cannot yet be `no-effect`. */
const NO_EFFECT_FROM = 50;

/** `done` means that all the threads are in, and that too few had the measure. */
export type Judgement = Pick<Verdict, 'state' | 'comparisons' | 'against' | 'needs'>;

const threadsOf = (turns: SampledTurn[]): MeasuredThread[] => measuredThreads(turns, (turn) => turn);

function stateOf(kind: Weighing['kind'], threads: number): VerdictState {
  if (kind === 'harm' || kind === 'benefit') return kind === 'harm' ? 'worse' : 'improved';
  if (threads < (kind === 'nothing' ? NO_EFFECT_FROM : THREADS_AFTER)) return 'measuring';
  return ({ nothing: 'no-effect', doubt: 'inconclusive', unknown: 'done' } as const)[kind];
}

/** What the intervals say now. Undefined when there is too little before the change to compare with. */
export function judgeBeforeAfter(
  measure: MeasureName,
  sample: Sample,
  meantToRise?: MeasureName[],
): Judgement | undefined {
  const sides = { before: threadsOf(sample.before), after: threadsOf(sample.after) };
  const [before, after] = [sides.before.length, sides.after.length];
  if (before < MIN_UNITS) return undefined;
  if (after < FIRST_VERDICT) return { state: 'measuring', comparisons: [], against: [], needs: FIRST_VERDICT - after };
  const progress = progressOf({ before, after }, { before, after: THREADS_AFTER });
  const { kind, against, comparisons } = weighThreads(measure, sides, { progress, isObservational: true }, meantToRise);
  const state = stateOf(kind, after);
  const goal = state === 'measuring' && after < NO_EFFECT_FROM ? NO_EFFECT_FROM : THREADS_AFTER;
  return { state, against, comparisons, needs: state === 'worse' ? 0 : Math.max(0, goal - after) };
}
