import { unreachedTurns } from '../../config/change.ts';
import { isoTime } from '../../system/time.ts';
import { weighThreads } from '../measures/guards.ts';
import type { Feedback, MeasuredThread } from '../measures/threads.ts';
import { measuredThreads } from '../measures/threads.ts';
import { progressOf } from '../statistics/interval.ts';
import type { Weighing } from '../statistics/weigh.ts';
import type { Arm, Trial, TrialTurn } from './trial.ts';

export const THREADS_PER_ARM = 50;

type Observed = Pick<Trial, 'turns' | 'changes' | 'measure'>;
type FeedbackOn = (turn: TrialTurn) => Feedback;

/** Threads are assigned in pairs, one to each arm in random order, so both arms meet the same drift in the work. */
export function drawArm(trial: Trial, random: () => number): { arm: Arm; trial: Trial } {
  if (trial.nextArm) return { arm: trial.nextArm, trial: { ...trial, nextArm: undefined } };
  const [arm, nextArm]: [Arm, Arm] = random() < 0.5 ? ['old', 'new'] : ['new', 'old'];
  return { arm, trial: { ...trial, nextArm } };
}

function reachedTurns({ turns, changes }: Observed): TrialTurn[] {
  const unreached = unreachedTurns(changes);
  const places = new Map<string, number>();
  return turns.filter(({ threadId }) => {
    const place = (places.get(threadId) ?? 0) + 1;
    places.set(threadId, place);
    return place > unreached;
  });
}

/** Weighs the first threads of each arm that the change could reach. `needs` is how many the arms still lack. */
export function weighTrial(trial: Observed, feedbackOn: FeedbackOn): Weighing & { needs: number } {
  const threads = measuredThreads(reachedTurns(trial), feedbackOn);
  const on = (arm: Arm): MeasuredThread[] =>
    threads.filter(({ turns }) => turns[0].arm === arm).slice(0, THREADS_PER_ARM);
  const sides = { before: on('old'), after: on('new') };
  const [before, after] = [sides.before.length, sides.after.length];
  const progress = progressOf({ before, after }, { before: THREADS_PER_ARM, after: THREADS_PER_ARM });
  return { ...weighThreads(trial.measure, sides, { progress }), needs: 2 * THREADS_PER_ARM - before - after };
}

const STATES = {
  harm: 'worse',
  benefit: 'confirmed',
  nothing: 'no-effect',
  doubt: 'inconclusive',
  unknown: 'inconclusive',
} as const;

/** The trial with one more turn, and with its `end` if the evidence now decides it. */
export function withTrialTurn(earlier: Trial, turn: TrialTurn, feedbackOn: FeedbackOn): Trial {
  const trial = { ...earlier, turns: [...earlier.turns, turn] };
  const { kind, against, uncleared, comparisons, needs } = weighTrial(trial, feedbackOn);
  // A saving shows long before a loss of quality would, so an early end also waits until the guards rule one out.
  const isDecided = kind === 'harm' || (kind === 'benefit' && uncleared.length === 0);
  if (!isDecided && needs > 0) return trial;
  return { ...trial, end: { ts: isoTime(turn.endMs), state: STATES[kind], against, comparisons } };
}
