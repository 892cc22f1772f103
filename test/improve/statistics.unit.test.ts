import fc from 'fast-check';
import { factorial } from 'simple-statistics';
import { expect, test } from 'vitest';
import { seededRandom } from '../../bench/simulator/random.ts';
import { criticalValue, estimate } from '../../src/improve/statistics/interval.ts';
import { pairedLossBound } from '../../src/improve/statistics/paired-loss.ts';
import { weigh } from '../../src/improve/statistics/weigh.ts';

const AT_END = { progress: 1 };
/** The first `hit` of `count` units have `events` events each, in `size` chances. */
const units = (hit, count, size = 1, events = 1) =>
  Array.from({ length: count }, (_, index) => ({ total: index < hit ? events : 0, size }));
const amounts = (...values) => values.map((value) => ({ total: Math.log(value), size: 1 }));

test('a random walk that is watched at every step crosses the boundary no more often than its risk', () => {
  const random = seededRandom('walks');
  const [steps, walks] = [100, 4000];
  const bounds = Array.from(
    { length: steps },
    (_, step) => criticalValue(0.05, (step + 1) / steps, 1e6) * Math.sqrt(step + 1),
  );
  let crossed = 0;
  for (let walk = 0; walk < walks; walk++) {
    let position = 0;
    const crosses = (bound) => {
      position += random.normal();
      return position > bound;
    };
    if (bounds.some(crosses)) crossed++;
  }
  expect(crossed / walks).toBeLessThan(0.05);
  expect(crossed / walks).toBeGreaterThan(0.035);
});

test("few units widen the boundary as Student's t does", () => {
  // At this risk the boundary ends at the normal 97.5% point, for which t is 2.776 and 2.228.
  const risk = 0.0673;
  expect(criticalValue(risk, 1, 1e6)).toBeCloseTo(1.96, 1);
  expect(criticalValue(risk, 1, 4) / criticalValue(risk, 1, 1e6)).toBeCloseTo(2.776 / 1.96, 1);
  expect(criticalValue(risk, 1, 10) / criticalValue(risk, 1, 1e6)).toBeCloseTo(2.228 / 1.96, 1);
});

test("an amount's score is Welch's, or the paired one", () => {
  const [before, after] = [amounts(...[1, 2, 3].map(Math.exp)), amounts(...[4, 5, 7].map(Math.exp))];
  expect(estimate('amount', before, after, AT_END).score).toBeCloseTo(10 / 3 / Math.sqrt(10 / 9), 9);
  expect(estimate('amount', before, after, { ...AT_END, isPaired: true }).score).toBeCloseTo(10, 9);
});

test('the same rate is no harm, however the threads have grown', () => {
  const { comparison, finding } = weigh(
    { measure: 'failures', before: units(12, 50, 12), after: units(60, 100, 30) },
    AT_END,
  );
  expect(comparison).toMatchObject({ before: 0.02, after: 0.02 });
  expect(finding).toBe('unclear');
});

test('events that crowd into a few threads are weaker evidence than as many spread out', () => {
  const before = units(0, 50, 10);
  expect(weigh({ measure: 'failures', before, after: units(30, 50, 10) }, AT_END).finding).toBe('worse');
  expect(weigh({ measure: 'failures', before, after: units(3, 50, 10, 10) }, AT_END).finding).not.toBe('worse');
});

test('two threads are no baseline, and equal values no difference', () => {
  expect(weigh({ measure: 'failures', before: units(0, 2), after: units(100, 100) }, AT_END)).toBeUndefined();
  const sevens = (count) => amounts(...Array(count).fill(7));
  expect(weigh({ measure: 'cost', before: sevens(50), after: sevens(10) }, AT_END).finding).toBe('unclear');
});

test('a finding is made exactly when its interval excludes zero, and the interval holds the estimate', () => {
  const unit = fc.tuple(fc.nat(30), fc.nat(30)).map(([total, rest]) => ({ total, size: Math.max(1, total + rest) }));
  const side = fc.oneof(
    fc.array(unit, { minLength: 5, maxLength: 40 }),
    fc.nat(9).map((hit) => units(hit, 9)),
  );
  const measure = fc.constantFrom('cost', 'failures', 'blockingFindings', 'actedFindings');
  const design = fc.record({ progress: fc.double({ min: 0.02, max: 1, noNaN: true }), isObservational: fc.boolean() });
  fc.assert(
    fc.property(measure, side, side, design, (measure, before, after, design) => {
      const { finding, comparison } = weigh({ measure, before, after }, design);
      const [low, high] = comparison.interval;
      const [ifUp, ifDown] = measure.endsWith('Findings') ? ['better', 'worse'] : ['worse', 'better'];
      expect([finding === ifUp, finding === ifDown]).toEqual([low > 0, high < 0]);
      expect([low, comparison.change, high].every(Number.isFinite)).toBe(true);
      expect(low <= comparison.change && comparison.change <= high).toBe(true);
    }),
    { seed: 1, numRuns: 300 },
  );
});

/** The exact chance that the bound on the loss passes a test, over every way in which the pairs can fall. */
function chanceOfBound(pairs, chances, passes) {
  const term = (chance, count) => chance ** count / factorial(count);
  const neither = 1 - chances.both - chances.oldOnly - chances.newOnly;
  let total = 0;
  for (let both = 0; both <= pairs; both++)
    for (let oldOnly = 0; both + oldOnly <= pairs; oldOnly++)
      for (let newOnly = 0; both + oldOnly + newOnly <= pairs; newOnly++) {
        if (!passes(pairedLossBound({ both, oldOnly, newOnly }))) continue;
        const solved = term(chances.both, both) * term(chances.oldOnly, oldOnly) * term(chances.newOnly, newOnly);
        total += factorial(pairs) * solved * term(neither, pairs - both - oldOnly - newOnly);
      }
  return total;
}

const independent = (old, now) => ({ both: old * now, oldOnly: old * (1 - now), newOnly: now * (1 - old) });
const nested = (old, now) => ({ both: now, oldOnly: old - now, newOnly: 0 });

test.each([5, 10, 20])('with %d pairs, the true loss exceeds its bound at most about 5% of the time', (pairs) => {
  for (const old of [0.4, 0.7, 1])
    for (const loss of [0.105, 0.305, 0.455, 0.505, 0.805])
      for (const sides of [independent, nested])
        expect(chanceOfBound(pairs, sides(old, old * (1 - loss)), (bound) => bound < loss)).toBeLessThan(0.055);
});

test('20 pairs at the same rate of 70% usually rule out a loss of half', () => {
  expect(chanceOfBound(20, independent(0.7, 0.7), (bound) => bound <= 0.5)).toBeGreaterThan(0.86);
});
