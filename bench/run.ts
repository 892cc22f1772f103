// `npm run bench [-- case ...]`. A file in cases/ exports a function from a scratch machine to its figures.
import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { createScratch, repoPath } from '../test/support/scratch.ts';
import type { Figure } from './measure.ts';
import { options } from './options.ts';

const asked = options.cases;
const names = asked.length > 0 ? asked : readdirSync(repoPath('bench', 'cases')).map((file) => basename(file, '.ts'));

if (options.size !== 1) console.log('The targets are for the full size.\n');
console.log('| Work | Against | Measured | Target | |\n|---|---|---|---|---|');
for (const name of names) {
  const scratch = createScratch();
  try {
    const figures: Figure[] = await (await import(`./cases/${name}.ts`)).default(scratch);
    for (const { work, against, value, target, unit } of figures) {
      const verdict = value <= target ? 'met' : 'missed';
      console.log(`| ${work} | ${against} | ${Number(value.toPrecision(3))}${unit} | ${target}${unit} | ${verdict} |`);
    }
  } finally {
    await scratch.dispose();
  }
}
