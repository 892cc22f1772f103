import { describe, expect, test } from 'vitest';
import { judgePairs, possibleLoss } from '../../src/improve/paired/judge.ts';

/** Today's settings cost a dollar a task, and each side solves the first so many. */
function codingTasks(count, solvedByOld, solvedByNew, costUsd) {
  const used = { outcome: 'ok', elapsedMs: 1, inputTokens: 1, outputTokens: 1 };
  const turn = (cost, isSolved) => ({ ...used, costUsd: cost, caught: Number(isSolved) });
  const pair = (index) => ({ bugs: 1, old: turn(1, index < solvedByOld), new: turn(costUsd, index < solvedByNew) });
  return Array.from({ length: count }, (_, index) => ({ kind: 'coding', pair: pair(index) }));
}

test.each([
  [5, 'confirmed', 0.47],
  [4, 'inconclusive', 0.66],
  [0, 'worse', 1],
])('solving %d of the five that today are solved is %s, with a possible loss of %d', (solved, state, loss) => {
  const tasks = codingTasks(5, 5, solved, 0.5);
  expect([judgePairs(tasks).state, possibleLoss(tasks)]).toEqual([state, loss]);
});

test('a good start confirms nothing before the last pair', () => {
  expect(judgePairs([...codingTasks(19, 19, 19, 0.5), { kind: 'coding' }])).toBeUndefined();
});

describe('the verdict on 20 coding tasks', () => {
  const judged = (...results) => judgePairs(codingTasks(20, ...results));

  test.each([
    [14, 14, 0.5, 'confirmed'],
    [14, 11, 0.5, 'confirmed'],
    [14, 14, 1, 'no-effect'],
    [14, 9, 0.5, 'inconclusive'],
    [14, 2, 0.5, 'worse'],
    [4, 4, 0.5, 'inconclusive'],
    [16, 15, 0.95, 'inconclusive'],
  ])('%d and %d solved at $%d is %s', (old, now, costUsd, state) => {
    expect(judged(old, now, costUsd).state).toBe(state);
  });

  test('charges the unsolved tasks to the solved ones', () => {
    const { before, after, interval } = judged(16, 10, 0.5).comparisons.find(
      ({ measure }) => measure === 'costPerSolved',
    );
    expect(before).toBeCloseTo(20 / 16);
    expect(after).toBeCloseTo(10 / 10);
    expect(interval.map(Math.sign)).toEqual([-1, 1]);
  });
});
