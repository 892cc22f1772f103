import type { MeasureName } from '../../rules/rule.ts';
import { type Comparison, MIN_THREADS, valuesOf } from '../statistics/comparison.ts';
import { compareAll, type Look, takeLook } from '../statistics/look.ts';
import { measuredThreads } from '../statistics/measures.ts';
import { type Sample, type SampledTurn, THREADS_AFTER } from './sample.ts';

/** A change in tokens of less than this share is ignored, because the work itself varies that much by the week. */
const margin = 0.1;
export const FIRST_LOOK = 10;
const LOOKS: Look[] = [
  { threads: FIRST_LOOK, benefit: 0.005, harm: 0.004, margin },
  { threads: 20, benefit: 0.005, harm: 0.008, margin },
  { threads: 50, benefit: 0.01, harm: 0.016, margin },
  { threads: THREADS_AFTER, benefit: 0.02, harm: 0.05, margin },
];
/** With fewer threads than this, a real effect is often missed, so the verdict cannot yet be `no-effect`. */
const NO_EFFECT_FROM = 50;
/**
 * A look is taken only when enough new threads exist, but replies on old threads can go wrong meanwhile. So failures,
 * retries and bad ratings are also tested between looks, at a level
 * too strict to add many false verdicts (Haybittle and Peto's boundary).
 */
const BETWEEN_LOOKS = { benefit: 0, harm: 0.001 };

export interface Judgement {
  /** `done` when the last look has passed and too few turns had the measure. */
  state: 'measuring' | 'improved' | 'no-effect' | 'worse' | 'done';
  comparisons: Comparison[];
  against: MeasureName[];
  /** New threads until the next look; 0 when there is none. */
  needs: number;
  /** The turns behind the comparisons. */
  used: Sample;
}

const threadsOf = (turns: SampledTurn[]) => measuredThreads(turns, ({ isRatedBad }) => isRatedBad);

/** Replays the looks that the log has reached. Undefined when there is too little before the change to compare with. */
export function judgeBeforeAfter(measure: MeasureName, sample: Sample): Judgement | undefined {
  const before = threadsOf(sample.before);
  if (before.length < MIN_THREADS) return undefined;
  const threads = threadsOf(sample.after);
  let state: Judgement['state'] = 'measuring';
  let against: MeasureName[] = [];
  let used = sample.after;

  for (const look of LOOKS) {
    const last = threads[look.threads - 1];
    if (!last) break;
    // Each look uses only the turns that existed when it fell due, so that its result never changes afterwards.
    const seen = sample.after.slice(0, sample.after.indexOf(last.turns[0]) + 1);
    const sides = { before, after: threadsOf(seen) };
    const result = takeLook(measure, sides, look);
    if (result.kind === 'harm') state = 'worse';
    else if (!valuesOf(measure, sides)) state = look === LOOKS.at(-1) ? 'done' : 'measuring';
    else if (result.kind === 'benefit' || (result.kind === 'doubt' && state === 'improved')) state = 'improved';
    else if (result.kind === 'doubt' && look !== LOOKS.at(-1)) state = 'measuring';
    else state = look.threads >= NO_EFFECT_FROM ? 'no-effect' : 'measuring';
    against = result.against;
    used = state === 'measuring' ? sample.after : seen;
    if (state === 'worse') break;
  }

  if (state !== 'worse' && threads.length >= FIRST_LOOK) {
    const guards = takeLook('failures', { before, after: threads }, BETWEEN_LOOKS);
    if (guards.kind === 'harm') [state, against, used] = ['worse', guards.against, sample.after];
  }

  const next = state === 'worse' ? undefined : LOOKS.find((look) => look.threads > threads.length);
  return {
    state,
    against,
    comparisons: compareAll(measure, { before, after: threadsOf(used) }),
    needs: next ? next.threads - threads.length : 0,
    used: { before: sample.before, after: used },
  };
}
