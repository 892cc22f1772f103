// `npm run simulate [-- TEXT]` prints the table of docs/method.md, or the rows whose name has that text.
// It exits with 1 if a share misses its target, unless that miss is on record and has not grown.
import { EXPERIMENTS } from './simulator/all.ts';
import { runSeeds, standingOf, tally } from './simulator/experiment.ts';

const percent = (share: number): string => `${Number((100 * Number(share.toFixed(3))).toFixed(1))}%`;
const text = process.argv[2] ?? '';
const experiments = EXPERIMENTS.filter(({ name }) => name.includes(text));
if (experiments.length === 0) {
  console.error(`No row's name has "${text}". Try Healthy, Faults, Replayed, Trial, Before or Comparison.`);
  process.exit(2);
}

console.log('| Simulated history | Result | Seeds | Share | Target |\n|---|---|---|---|---|');
for (const experiment of experiments) {
  const { name, seeds, counts, causes } = experiment;
  const results = await runSeeds(experiment, seeds);
  for (const [index, count] of counts.entries()) {
    const { what, atMost, atLeast } = count;
    const { hits, counted } = tally(count, results);
    const standing = standingOf(count, hits / counted);
    const target = standing ? `at ${atLeast ? 'least' : 'most'} ${percent(atLeast ?? atMost)}: ${standing}` : '';
    console.log(`| ${index === 0 ? name : ''} | ${what} | ${counted} | ${percent(hits / counted)} | ${target} |`);
    if (standing === 'regressed') process.exitCode = 1;
  }
  const named = results.flatMap((result) => [...new Set(causes?.(result))]);
  for (const cause of new Set(named)) {
    console.error(`  ${cause}: ${percent(named.filter((other) => other === cause).length / seeds)}`);
  }
}
