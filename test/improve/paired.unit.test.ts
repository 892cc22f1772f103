import { describe, expect, test } from 'vitest';
import { judgePairs } from '../../src/improve/paired/judge.ts';

describe('the verdict on 20 coding tasks', () => {
  /** Today's settings cost a dollar a task, and each side solves the first so many. */
  function judged(solvedByOld, solvedByNew, costUsd) {
    const turn = (cost, isSolved) => ({ outcome: 'ok', elapsedMs: 1, costUsd: cost, caught: Number(isSolved) });
    const pair = (index) => ({ bugs: 1, old: turn(1, index < solvedByOld), new: turn(costUsd, index < solvedByNew) });
    return judgePairs(Array.from({ length: 20 }, (_, index) => ({ kind: 'coding', pair: pair(index) })));
  }

  test.each([
    [14, 14, 0.5, 'confirmed'],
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
