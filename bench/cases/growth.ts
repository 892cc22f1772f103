import { appendFileSync } from 'node:fs';
import { Rollout, T0, toLines } from '../../test/support/history.ts';
import { type createScratch, repoPath } from '../../test/support/scratch.ts';
import { cpuRatio, type Figure, type Job, peakMemory } from '../measure.ts';

const ROLLOUTS = 20_000;
const APART_MS = 20 * 60_000;

export default async function benchGrowth(scratch: ReturnType<typeof createScratch>): Promise<Figure[]> {
  let latest: Rollout;
  for (let thread = 0; thread < ROLLOUTS; thread++) {
    latest = new Rollout({ at: T0 - (ROLLOUTS - thread) * APART_MS });
    latest.turn(1000, 10).turn(2000, 20).turn(3000, 30).save(scratch);
  }
  let tokens = ROLLOUTS * 6060;
  const idle: Job = { command: [process.execPath, repoPath('dist', 'tandem.js'), 'import'], env: scratch.env };
  const afterTurn: Job = {
    ...idle,
    before() {
      latest.records = [];
      appendFileSync(latest.path(scratch), toLines(latest.turn(100, 1).records));
      tokens += 101;
    },
  };
  await scratch.ok(['import']);
  const ratio = await cpuRatio(afterTurn, idle, 5);
  const memory = await peakMemory(afterTurn);
  const { found } = await scratch.json(['import']);
  if (found.tokens !== tokens) throw new Error(`The imports counted ${found.tokens} tokens of ${tokens}.`);

  const work = 'import of one new turn beside 20,000 rollouts';
  return [
    { work, against: 'an import with nothing new', value: ratio, target: 2, unit: '× CPU' },
    { work, against: 'peak memory', value: memory, target: 150, unit: ' MB' },
  ];
}
