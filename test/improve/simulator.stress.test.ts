import { expect, onTestFinished, test } from 'vitest';
import { BEFORE_AFTER } from '../../bench/simulator/before-after.ts';
import { COMPARISONS } from '../../bench/simulator/comparisons.ts';
import { seededRandom } from '../../bench/simulator/random.ts';
import { ADVICE } from '../../bench/simulator/rules.ts';
import { TRIALS } from '../../bench/simulator/trials.ts';
import { createWork } from '../../bench/simulator/work.ts';
import { openDatabase } from '../../src/analyze/tables/database.ts';

const MORE_SEEDS = 100;

// The whole table takes minutes. One seed of each row keeps the simulator in step with the code that it runs. A target
// allows a few misses, so a row whose first seed is one of them must meet the target itself over more seeds.
test('each simulated history falls on the side of its target', { timeout: 240_000 }, async () => {
  const database = await openDatabase();
  onTestFinished(database.close);
  for (const { name, run, counts } of [...ADVICE, ...TRIALS, ...BEFORE_AFTER, ...COMPARISONS]) {
    const targets = counts.filter((count) => count.atLeast ?? count.atMost);
    const results = [await run(createWork(seededRandom(`${name} 0`)), database)];
    const isMiss = targets.some(({ holds, atLeast }) => holds(results[0]) !== (atLeast !== undefined));
    while (isMiss && results.length < MORE_SEEDS) {
      results.push(await run(createWork(seededRandom(`${name} ${results.length}`)), database));
    }
    for (const { what, holds, atLeast = 0, atMost = 1 } of targets) {
      const share = results.filter(holds).length / results.length;
      expect.soft(share, `${name}: ${what}`).toBeGreaterThanOrEqual(atLeast);
      expect.soft(share, `${name}: ${what}`).toBeLessThanOrEqual(atMost);
    }
  }
});
