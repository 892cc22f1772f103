import { randomUUID } from 'node:crypto';
import type { Pricing } from '../../analyze/cost/pricing.ts';
import { unreachedTurns } from '../../config/change.ts';
import type { Row } from '../../log/row.ts';
import { isoTime } from '../../system/time.ts';
import { weighThreads } from '../measures/guards.ts';
import { type Feedback, type MeasuredThread, measuredThreads } from '../measures/threads.ts';
import { progressOf } from '../statistics/interval.ts';
import type { Weighing } from '../statistics/weigh.ts';
import { type Arm, type Trial, type TrialTurn, trialTurnSchema } from './trial.ts';

export const THREADS_PER_ARM = 50;

type Observed = Pick<Trial, 'turns' | 'changes' | 'measure'>;
type FeedbackOn = (turn: TrialTurn) => Feedback;

/** Block randomisation with blocks of two, so that both arms meet the same drift in the work. */
export function drawArm(trial: Trial, random: () => number): { arm: Arm; trial: Trial } {
  if (trial.nextArm) return { arm: trial.nextArm, trial: { ...trial, nextArm: undefined } };
  const [arm, nextArm]: [Arm, Arm] = random() < 0.5 ? ['old', 'new'] : ['new', 'old'];
  return { arm, trial: { ...trial, nextArm } };
}

/** Priced as on the trial's first day, so that a change of list prices adds no noise. A renewed thread keeps its first id. */
export function trialTurnOf(trial: Trial, row: Row, on: { arm: Arm; threadId?: string }, pricing: Pricing): TrialTurn {
  const endMs = Date.parse(row.ts);
  return trialTurnSchema.parse({
    ...row,
    threadId: on.threadId ?? row.threadId ?? randomUUID(),
    arm: on.arm,
    startMs: row.startedAt ? Date.parse(row.startedAt) : endMs - (row.elapsedMs ?? 0),
    endMs,
    costUsd: pricing.costOf(row, Date.parse(trial.startedAt)) || undefined,
  });
}

/** Leaves out each thread's first turns, which a cap on its length cannot affect. */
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
  // A saving shows long before a loss of quality would, so stopping early for benefit also needs every guard cleared.
  const isDecided = kind === 'harm' || (kind === 'benefit' && uncleared.length === 0);
  if (!isDecided && needs > 0) return trial;
  return { ...trial, end: { ts: isoTime(turn.endMs), state: STATES[kind], against, comparisons } };
}
