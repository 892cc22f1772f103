import { expect, test } from 'vitest';
import { EXPERIMENTS } from '../../bench/simulator/all.ts';
import { runSeeds, standingOf, tally } from '../../bench/simulator/experiment.ts';
import { FAULT_SETS } from '../../bench/simulator/faults.ts';
import { RULES } from '../../src/rules/index.ts';
import { binomialTail } from '../../src/rules/shared/tally.ts';

const SHARE_OF_SEEDS = 0.03;
const MIN_SEEDS = 3;
const RISK = 0.02;

const hasTarget = ({ atLeast, atMost }) => (atLeast ?? atMost) !== undefined;

// A few seeds cannot show that a target is met, so a row fails when it has too many wrong results for that to be likely.
// Two wrong of three are enough against a target of 95%. `npm run simulate` holds each row to its target itself.
test.each(EXPERIMENTS.filter(({ counts }) => counts.some(hasTarget)).map((one) => [one.name, one]))(
  '%s',
  async (_, experiment) => {
    const results = await runSeeds(experiment, Math.max(MIN_SEEDS, Math.round(experiment.seeds * SHARE_OF_SEEDS)));
    for (const count of experiment.counts.filter(hasTarget)) {
      const { what, atLeast, atMost, recorded = atLeast ?? atMost } = count;
      const { hits, counted } = tally(count, results);
      const [wrong, allowed] = atLeast ? [counted - hits, 1 - recorded] : [hits, recorded];
      expect.soft(counted, what).toBeGreaterThan(0);
      expect.soft(binomialTail(wrong, counted, allowed), `${what}: ${hits} of ${counted}`).toBeGreaterThan(RISK);
    }
  },
);

test('every rule has its fault planted once', () => {
  expect(FAULT_SETS.flatMap(({ rules }) => rules).sort()).toEqual(RULES.map(({ id }) => id));
});

test.each([
  [{ atLeast: 0.95 }, 0.95, 'met'],
  [{ atLeast: 0.95 }, 0.94, 'regressed'],
  [{ atLeast: 0.95 }, Number.NaN, 'regressed'],
  [{ atLeast: 0.95, recorded: 0.667 }, 2 / 3, 'missed'],
  [{ atLeast: 0.95, recorded: 0.667 }, 0.66, 'regressed'],
  [{ atMost: 0.05, recorded: 0.2 }, 0.05, 'met'],
  [{ atMost: 0.05, recorded: 0.2 }, 0.2, 'missed'],
  [{ atMost: 0.05, recorded: 0.2 }, 0.21, 'regressed'],
  [{}, 0.5, undefined],
])('against %o, a share of %d has %s', (target, share, standing) => {
  expect(standingOf(target, share)).toBe(standing);
});
