import { unreachedTurns } from '../../config/change.ts';
import { isoTime } from '../../system/time.ts';
import type { Sides } from '../statistics/comparison.ts';
import { compareAll, type Look, takeLook } from '../statistics/look.ts';
import { type MeasuredThread, measuredThreads } from '../statistics/measures.ts';
import type { Arm, Trial, TrialTurn } from './trial.ts';

export const THREADS_PER_ARM = 50;

/** Harm can stop a trial early. A benefit counts only at the end, since stopping on a good run overstates it. */
const LOOKS: Look[] = [
  { threads: 10, benefit: 0, harm: 0.006 },
  { threads: 20, benefit: 0, harm: 0.01 },
  { threads: 35, benefit: 0, harm: 0.012 },
  { threads: THREADS_PER_ARM, benefit: 0.025, harm: 0.022 },
];

type Observed = Pick<Trial, 'turns' | 'changes'>;
type IsRatedBad = (turn: TrialTurn) => boolean;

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

function smallerArm(trial: Observed): number {
  const turns = reachedTurns(trial);
  const size = (arm: Arm): number => new Set(turns.flatMap((turn) => (turn.arm === arm ? turn.threadId : []))).size;
  return Math.min(size('old'), size('new'));
}

/** The first `size` threads of each arm that the change could reach. */
export function armsOf(trial: Observed, isRatedBad: IsRatedBad, size = THREADS_PER_ARM): Sides {
  const threads = measuredThreads(reachedTurns(trial), isRatedBad);
  const on = (arm: Arm): MeasuredThread[] => threads.filter(({ turns }) => turns[0].arm === arm).slice(0, size);
  return { before: on('old'), after: on('new') };
}

/** The trial with one more turn, and with its `end` if that turn completed a look that decides it. */
export function withTrialTurn(earlier: Trial, turn: TrialTurn, isRatedBad: IsRatedBad): Trial {
  const trial = { ...earlier, turns: [...earlier.turns, turn] };
  const look = LOOKS[trial.looksTaken];
  if (!look || smallerArm(trial) < look.threads) return trial;
  const arms = armsOf(trial, isRatedBad, look.threads);
  const { kind, against } = takeLook(trial.measure, arms, look);
  const looked = { ...trial, looksTaken: trial.looksTaken + 1 };
  if (kind !== 'harm' && look !== LOOKS.at(-1)) return looked;
  const state = kind === 'harm' ? 'worse' : kind === 'benefit' ? 'confirmed' : 'no-effect';
  return { ...looked, end: { ts: isoTime(turn.endMs), state, against, comparisons: compareAll(trial.measure, arms) } };
}
