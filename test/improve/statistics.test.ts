import fc from 'fast-check';
import { combinations, sum } from 'simple-statistics';
import { expect, test } from 'vitest';
import { meanDifferenceInterval, shareDifferenceInterval } from '../../src/improve/statistics/interval.ts';
import { meanTails, shareTails } from '../../src/improve/statistics/permutation.ts';

const events = (count, of) => Array.from({ length: of }, (_, index) => Number(index < count));

test("with only 0 and 1, the share test is Fisher's exact test", () => {
  // The lady tasting tea: 17 of the 70 ways to pick four cups have three or more right.
  expect(shareTails(events(1, 4), events(3, 4)).higher).toBeCloseTo(17 / 70, 12);
  expect(shareTails(events(1, 5), events(0, 100)).lower).toBeCloseTo(5 / 105, 12);
  expect(shareTails(events(0, 50), events(0, 100))).toEqual({ lower: 1, higher: 1 });
});

test('the share test agrees with counting every permutation', () => {
  const twelfths = fc.array(fc.constantFrom(0, 0, 3, 4, 6, 12), { minLength: 1, maxLength: 5 });
  fc.assert(
    fc.property(twelfths, twelfths, (first, second) => {
      const totals = combinations([...first, ...second], second.length).map(sum);
      const share = (holds) => totals.filter(holds).length / totals.length;
      const tails = shareTails(...[first, second].map((side) => side.map((value) => value / 12)));
      expect(tails.lower).toBeCloseTo(
        share((total) => total <= sum(second)),
        9,
      );
      expect(tails.higher).toBeCloseTo(
        share((total) => total >= sum(second)),
        9,
      );
    }),
  );
});

test('the mean test gives the normal tail, and finds nothing in equal values', () => {
  // A difference of 3 over a permutation spread of sqrt(3.5 * 2 / 3) is z = 1.964.
  expect(meanTails([1, 2, 3], [4, 5, 6]).higher).toBeCloseTo(0.0248, 4);
  expect(meanTails([4, 5, 6], [1, 2, 3]).lower).toBeCloseTo(0.0248, 4);
  expect(meanTails(Array(50).fill(Math.log(7)), Array(10).fill(Math.log(7)))).toEqual({ lower: 1, higher: 1 });
});

test('the intervals have their known values', () => {
  // Four degrees of freedom: t = 2.776, and the standard error is sqrt(2 / 3).
  expect(meanDifferenceInterval([1, 2, 3], [4, 5, 6])).toEqual([expect.closeTo(0.733, 2), expect.closeTo(5.267, 2)]);
  expect(shareDifferenceInterval(events(48, 80), events(56, 70))).toEqual([
    expect.closeTo(0.0524, 4),
    expect.closeTo(0.3339, 4),
  ]);
});
