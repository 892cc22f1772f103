import { type createScratch, repoPath } from '../../test/support/scratch.ts';
import { writeRollouts, writeTranscripts } from '../agent-history.ts';
import { cpuRatio, type Figure } from '../measure.ts';
import { importJobs } from '../rival.ts';

export default async function benchFinding(scratch: ReturnType<typeof createScratch>): Promise<Figure[]> {
  const tokens = writeRollouts(scratch, 800) + writeTranscripts(scratch, 1200);
  const { rival, against } = await importJobs(scratch, ['daily'], tokens);
  const listed = await scratch.json(['threads', 'list', '--sort=cost', '--limit=5000']);
  if (listed.length !== 2000) throw new Error(`The list has ${listed.length} threads of 2000.`);

  // A word that no prompt has makes a search read every file.
  const cases: [string[], string, number][] = [
    [['list'], '`threads list` of 2,000 threads in 1.5 GB', 0.25],
    [['show', listed[0].threadId], '`threads show` of the costliest', 0.25],
    [['search', 'rows', 'webhook'], '`threads search` that finds nothing', 0.5],
  ];
  const figures: Figure[] = [];
  for (const [args, work, target] of cases) {
    const job = { command: [process.execPath, repoPath('dist', 'tandem.js'), 'threads', ...args], env: scratch.env };
    figures.push({ work, against, value: await cpuRatio(job, rival, 3), target, unit: '× CPU' });
  }
  return figures;
}
