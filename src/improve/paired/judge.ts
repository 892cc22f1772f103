// The verdict on a paired comparison: is the new setting cheaper, and does it still catch the bugs?

import { sum } from 'simple-statistics';
import type { MeasureName } from '../../rules/rule.ts';
import { count, shellQuote } from '../../system/text.ts';
import { costMeasure } from '../measures/guards.ts';
import { unitOf } from '../measures/measures.ts';
import type { MeasuredTurn } from '../measures/threads.ts';
import type { Unit } from '../statistics/interval.ts';
import type { Observations, Weighing } from '../statistics/weigh.ts';
import { weigh, weighAll } from '../statistics/weigh.ts';
import type { ExperimentEnd } from '../trials/experiment.ts';
import { isOvertaken, keepCommand } from '../trials/experiment.ts';
import type { Verdict } from '../verdicts/verdict.ts';
import { bareVerdict, endedVerdict } from '../verdicts/verdict.ts';
import type { Pair, PairedComparison, PairedReview, PairedTask } from './record.ts';

/** If today's setting caught fewer bugs than this, there is too little to lose for a loss to show. */
export const MIN_BUGS_CAUGHT = 5;

const asTurn = (review: PairedReview): MeasuredTurn => ({
  ...review,
  threadId: '',
  startMs: 0,
  endMs: review.elapsedMs,
});

/** A pair counts for a measure only if both of its reviews recorded it. */
function observe(measure: MeasureName, pairs: Pair[]): Observations {
  const unit = ({ bugs, old }: Pair, review: PairedReview): Unit | undefined => {
    if (measure !== 'bugsCaught') return unitOf(measure, { turns: [asTurn(review)], repeated: new Set() });
    // A failed review on the new side has missed its bugs. One on the old side would only flatter the new.
    return bugs > 0 && old.outcome === 'ok' ? { total: review.caught, size: bugs } : undefined;
  };
  const both = pairs.flatMap((pair) => {
    const [before, after] = [unit(pair, pair.old), unit(pair, pair.new)];
    return before && after ? { before, after } : [];
  });
  return { measure, before: both.map(({ before }) => before), after: both.map(({ after }) => after) };
}

const pairsOf = (tasks: PairedTask[]): Pair[] => tasks.flatMap(({ pair }) => pair ?? []);

function weighPairs(tasks: PairedTask[]): Weighing {
  const pairs = pairsOf(tasks);
  const cost = costMeasure(pairs.flatMap((pair) => [asTurn(pair.old), asTurn(pair.new)]));
  const guards = [observe('bugsCaught', pairs), observe('failures', pairs)];
  const design = { progress: pairs.length / tasks.length, isPaired: true };
  return weighAll({ aim: observe(cost, pairs), shown: [observe('time', pairs)], guards }, design);
}

/** In an ordinary commit nobody knows the bugs, so a reviewer that invents some must not earn credit for them. */
function withoutUnvouched({ pair, kind }: PairedTask): Pair[] {
  if (!pair || kind === 'fix') return pair ? [pair] : [];
  return [{ ...pair, bugs: pair.old.caught, new: { ...pair.new, caught: pair.caughtByBoth } }];
}

/** Why the pairs cannot vouch for the new setting's reviews. Undefined if they can. */
function doubtOnBugs(tasks: PairedTask[], { uncleared }: Weighing): string | undefined {
  const vouched = observe('bugsCaught', tasks.flatMap(withoutUnvouched));
  const caughtByOld = sum(vouched.before.map(({ total }) => total));
  const weighed = weigh(vouched, { progress: 1, isPaired: true });
  if (caughtByOld < MIN_BUGS_CAUGHT || !weighed) {
    return `The tasks held too few bugs to judge: today's settings caught ${count(caughtByOld, 'bug')}, and it takes ${MIN_BUGS_CAUGHT} in as many tasks.`;
  }
  const isCleared = weighed.isCleared && !uncleared.includes('bugsCaught');
  return isCleared
    ? undefined
    : "The pairs do not rule out that the new settings miss half of the bugs that today's catch.";
}

/** Undefined while more pairs are needed. Only harm ends a comparison early, since the guard needs every pair. */
export function judgePairs(tasks: PairedTask[]): Omit<ExperimentEnd, 'ts'> | undefined {
  const weighing = weighPairs(tasks);
  const { kind, against, comparisons } = weighing;
  if (kind === 'harm') return { state: 'worse', against, comparisons };
  if (tasks.some(({ pair }) => !pair)) return undefined;
  const doubt = doubtOnBugs(tasks, weighing);
  if (kind === 'nothing') return { state: 'no-effect', against, comparisons, note: doubt };

  const note = doubt ?? (kind === 'unknown' ? 'Too few pairs recorded their tokens to compare the cost.' : undefined);
  return { state: note || kind === 'doubt' ? 'inconclusive' : 'confirmed', against, comparisons, note };
}

/** The command that runs the same comparison, and so resumes it. */
function compareCommand({ changes, candidateId }: Pick<PairedComparison, 'changes' | 'candidateId'>): string {
  const words = candidateId.startsWith('compare:') ? changes.map(({ key, to }) => `${key}=${to}`) : [candidateId];
  return `tandem compare ${words.map(shellQuote).join(' ')}`;
}

/** The verdict on a comparison whose change has not been applied. */
export function pairedVerdict(comparison: PairedComparison): Verdict {
  const { end, tasks, repository } = comparison;
  const isCurrent = !isOvertaken(comparison);
  if (end) {
    const command = end.state === 'confirmed' && isCurrent ? keepCommand(comparison) : undefined;
    return { ...endedVerdict(comparison, end), command };
  }
  const soFar = { basis: 'comparison', comparisons: weighPairs(tasks).comparisons } as const;
  if (!isCurrent) return { ...bareVerdict('undone', 'The setting was changed meanwhile.'), ...soFar };
  const note = `${pairsOf(tasks).length} of ${count(tasks.length, 'pair')} are done. It goes on in ${repository}.`;
  return { ...bareVerdict('measuring', note), ...soFar, command: compareCommand(comparison) };
}
