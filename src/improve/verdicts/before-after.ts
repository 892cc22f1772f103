import { type Comparison, MIN_THREADS, valuesOf } from '../statistics/comparison.ts';
import { compareAll, type Look, takeLook } from '../statistics/look.ts';
import { type MeasureName, measuredThreads } from '../statistics/measures.ts';
import { type Sample, type SampledTurn, THREADS_AFTER } from './sample.ts';

/** The work drifts from week to week, and a change in tokens this small is more often that than the setting. */
const margin = 0.1;
export const FIRST_LOOK = 10;
const LOOKS: Look[] = [
  { threads: FIRST_LOOK, benefit: 0.005, harm: 0.004, margin },
  { threads: 20, benefit: 0.005, harm: 0.008, margin },
  { threads: 50, benefit: 0.01, harm: 0.016, margin },
  { threads: THREADS_AFTER, benefit: 0.02, harm: 0.05, margin },
];
/** Earlier looks are too weak for finding nothing to mean anything. */
const NO_EFFECT_FROM = 50;
/**
 * Looks fall due with new threads, and replies can go wrong without any. So the guards are also read between looks,
 * at a level too strict to add many false verdicts (Haybittle and Peto's boundary).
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
    // A look sees the log as it stood when it fell due, so later turns of its threads cannot give it a second try.
    const seen = sample.after.slice(0, sample.after.indexOf(last.turns[0]) + 1);
    const sides = { before, after: threadsOf(seen) };
    const finding = takeLook(measure, sides, look);
    if (finding.kind === 'harm') state = 'worse';
    else if (!valuesOf(measure, sides)) state = look === LOOKS.at(-1) ? 'done' : 'measuring';
    else if (finding.kind === 'benefit' || (finding.kind === 'doubt' && state === 'improved')) state = 'improved';
    else if (finding.kind === 'doubt' && look !== LOOKS.at(-1)) state = 'measuring';
    else state = look.threads >= NO_EFFECT_FROM ? 'no-effect' : 'measuring';
    against = finding.against;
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
