// `npm run simulate [-- text]` prints the table of docs/method.md, or the rows whose name has that text.
import { openDatabase } from '../src/analyze/tables/database.ts';
import { BEFORE_AFTER } from './simulator/before-after.ts';
import { COMPARISONS } from './simulator/comparisons.ts';
import { seededRandom } from './simulator/random.ts';
import { ADVICE } from './simulator/rules.ts';
import { TRIALS } from './simulator/trials.ts';
import { createWork } from './simulator/work.ts';

const percent = (share: number): string => `${Number((share * 100).toFixed(1))}%`;
const experiments = [...ADVICE, ...TRIALS, ...BEFORE_AFTER, ...COMPARISONS].filter(({ name }) =>
  name.includes(process.argv[2] ?? ''),
);
const database = await openDatabase();
// The tables are tiny, so more threads would only wait for each other.
await database.sql('SET threads = 1');

console.log('| Simulated history | Seeds | Counted | Share | Target |\n|---|---|---|---|---|');
for (const { name, seeds, run, counts, causes } of experiments) {
  const results = [];
  for (let seed = 0; seed < seeds; seed++)
    results.push(await run(createWork(seededRandom(`${name} ${seed}`)), database));
  for (const [index, { what, holds, atMost, atLeast }] of counts.entries()) {
    const share = results.filter(holds).length / seeds;
    const isMissed = share > (atMost ?? 1) || share < (atLeast ?? 0);
    const bound = atMost ? `at most ${percent(atMost)}` : atLeast && `at least ${percent(atLeast)}`;
    const target = bound ? `${bound}: ${isMissed ? 'missed' : 'met'}` : '';
    console.log(`| ${index === 0 ? `${name} | ${seeds}` : '|'} | ${what} | ${percent(share)} | ${target} |`);
    if (isMissed) process.exitCode = 1;
  }
  const named = results.flatMap((result) => [...new Set(causes?.(result))]);
  for (const cause of new Set(named)) {
    console.error(`  ${cause}: ${percent(named.filter((other) => other === cause).length / seeds)}`);
  }
}
database.close();
