import { expect, onTestFinished, test } from 'vitest';
import { BEFORE_AFTER } from '../../bench/simulator/before-after.ts';
import { COMPARISONS } from '../../bench/simulator/comparisons.ts';
import { seededRandom } from '../../bench/simulator/random.ts';
import { ADVICE } from '../../bench/simulator/rules.ts';
import { TRIALS } from '../../bench/simulator/trials.ts';
import { createWork } from '../../bench/simulator/work.ts';
import { openDatabase } from '../../src/analyze/tables/database.ts';

// The whole table takes minutes. One seed of each row keeps the simulator in step with the code that it runs.
test('the first seed of each simulated history falls on the side of its target', async () => {
  const database = await openDatabase();
  onTestFinished(database.close);
  for (const { name, run, counts } of [...ADVICE, ...TRIALS, ...BEFORE_AFTER, ...COMPARISONS]) {
    const result = await run(createWork(seededRandom(`${name} 0`)), database);
    for (const { what, holds, atLeast } of counts.filter((count) => count.atLeast ?? count.atMost)) {
      expect.soft(holds(result), `${name}: ${what}`).toBe(atLeast !== undefined);
    }
  }
});
