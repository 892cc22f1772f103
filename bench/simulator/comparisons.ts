import { judgePairs, possibleLoss } from '../../src/improve/paired/judge.ts';
import type { PairedTask } from '../../src/improve/paired/record.ts';
import type { Count, Experiment } from './experiment.ts';
import type { Random } from './random.ts';
import type { Work } from './work.ts';

const PAIRS = 20;
const OLD_CATCH = 0.8;
const OLD_SOLVE = 0.7;
/** The spread of a task's size, and of the logarithm of a pair's cost ratio. */
const [TASK_SPREAD, RATIO_SPREAD] = [1, 0.6];

interface Scenario {
  costFactor: number;
  /** The share of bugs that the new setting catches, or of tasks that it solves. */
  catchRate: number;
  isCoding?: boolean;
  pairs?: number;
  /** How many tasks are bug fixes. The others are ordinary commits, of which 30% hold a bug. */
  fixes?: number;
  /** The chance that the new setting reports a bug that is not there in an ordinary commit. */
  inventedRate?: number;
}

interface Ended {
  state: string;
  pairs: number;
  /** Whether the true loss is larger than the one that the result says it cannot rule out. */
  understatesLoss: boolean;
}

/** The two sides catch a bug independently, which is the hardest case for telling them apart. */
function drawPair(random: Random, kind: PairedTask['kind'], { costFactor, catchRate, inventedRate = 0 }: Scenario) {
  const size = 444_000 * random.logNormal(TASK_SPREAD);
  const hasBug = kind !== 'ordinary' || random.chance(0.3);
  const [old, now] = [kind === 'coding' ? OLD_SOLVE : OLD_CATCH, catchRate].map((rate) =>
    Number(hasBug && random.chance(rate)),
  );
  const invented = Number(kind === 'ordinary' && random.chance(inventedRate));
  const review = (factor: number, caught: number) => {
    const inputTokens = size * factor * random.logNormal(RATIO_SPREAD / Math.SQRT2);
    return {
      outcome: 'ok',
      elapsedMs: inputTokens / 3,
      inputTokens,
      outputTokens: 0,
      costUsd: inputTokens / 1e6,
      caught,
    };
  };
  const bugs = kind !== 'ordinary' ? 1 : Math.max(old, now) + invented;
  return { bugs, caughtByBoth: old * now, old: review(1, old), new: review(costFactor, now + invented) };
}

/** It is judged after every pair, as the command does. */
function runComparison({ random }: Work, scenario: Scenario): Ended {
  const { pairs = PAIRS, fixes = pairs, isCoding } = scenario;
  const trueLoss = 1 - scenario.catchRate / (isCoding ? OLD_SOLVE : OLD_CATCH);
  const tasks: PairedTask[] = Array.from({ length: pairs }, (_, index) => ({
    commit: '',
    kind: isCoding ? 'coding' : index < fixes ? 'fix' : 'ordinary',
    order: random.uniform(),
  })).sort((a, b) => a.order - b.order);
  for (const [index, task] of tasks.entries()) {
    task.pair = drawPair(random, task.kind, scenario);
    const end = judgePairs(tasks);
    if (end) return { state: end.state, pairs: index + 1, understatesLoss: trueLoss > possibleLoss(tasks) };
  }
}

const called = (state: string) => ({ what: `\`${state}\``, holds: (ended: Ended) => ended.state === state });
const confirmed = called('confirmed');
const HONEST_LOSS = {
  what: 'the loss is larger than it says',
  holds: (ended: Ended) => ended.understatesLoss,
  atMost: 0.05,
};
const comparison = (name: string, scenario: Scenario, counts: Count<Ended>[], seeds = 300) => ({
  name: `Comparison: ${name}`,
  seeds,
  run: (work: Work) => runComparison(work, scenario),
  counts,
});

export const COMPARISONS: Experiment<Ended>[] = [
  comparison(
    'half the cost, same catch',
    { costFactor: 0.5, catchRate: 0.8 },
    [{ ...confirmed, atLeast: 0.85 }, called('worse')],
    1000,
  ),
  comparison(
    'half the cost, half the catch',
    { costFactor: 0.5, catchRate: 0.4 },
    [{ ...confirmed, atMost: 0.1 }, called('worse'), HONEST_LOSS],
    1000,
  ),
  comparison('same cost', { costFactor: 1, catchRate: 0.8 }, [{ ...confirmed, atMost: 0.05 }, called('worse')]),
  comparison('half the cost, three quarters of the catch', { costFactor: 0.5, catchRate: 0.6 }, [confirmed]),
  comparison('half the cost, no catch', { costFactor: 0.5, catchRate: 0 }, [
    called('worse'),
    { what: 'ended by pair 15', holds: ({ pairs }) => pairs <= 15 },
  ]),
  comparison('half the cost, same catch, only 8 fixes', { costFactor: 0.5, catchRate: 0.8, fixes: 8 }, [
    confirmed,
    called('worse'),
  ]),
  comparison(
    'half the cost, half the catch, only 8 fixes, invented bugs in half of the rest',
    { costFactor: 0.5, catchRate: 0.4, fixes: 8, inventedRate: 0.5 },
    [confirmed],
  ),
  comparison(
    'coding, half the cost, same rate',
    { isCoding: true, costFactor: 0.5, catchRate: 0.7 },
    [{ ...confirmed, atLeast: 0.8 }, called('worse')],
    1000,
  ),
  comparison(
    'coding, half the cost, same rate, 30 pairs',
    { isCoding: true, costFactor: 0.5, catchRate: 0.7, pairs: 30 },
    [confirmed],
  ),
  comparison(
    'coding, half the cost, half the rate',
    { isCoding: true, costFactor: 0.5, catchRate: 0.35 },
    [{ ...confirmed, atMost: 0.1 }, called('worse'), HONEST_LOSS],
    1000,
  ),
  comparison(
    'coding, half the cost, three quarters of the rate',
    { isCoding: true, costFactor: 0.5, catchRate: 0.525 },
    [confirmed],
  ),
  comparison('coding, same cost', { isCoding: true, costFactor: 1, catchRate: 0.7 }, [
    { ...confirmed, atMost: 0.05 },
    called('worse'),
  ]),
];
