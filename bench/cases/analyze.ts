import { blankThread } from '../../src/threads/thread.ts';
import { type createScratch, repoPath } from '../../test/support/scratch.ts';
import { syntheticHistory } from '../../test/support/synthetic.ts';
import { cpuRatio, type Figure, type Job } from '../measure.ts';

const ROWS = 10_000;
const OPEN_DUCKDB = `
  const { DuckDBInstance } = await import('@duckdb/node-api');
  await (await (await DuckDBInstance.create(':memory:')).connect()).run('select 1');`;

export default async function benchAnalyze(scratch: ReturnType<typeof createScratch>): Promise<Figure[]> {
  const { env } = scratch;
  const rows = syntheticHistory({ turns: ROWS, until: Date.now() });
  scratch.addRows(rows);
  const analyze: Job = { command: [process.execPath, repoPath('dist', 'tandem.js'), 'analyze'], env };
  const open: Job = { command: [process.execPath, '--input-type=module', '-e', OPEN_DUCKDB], env, cwd: repoPath() };
  const { summary } = await scratch.json(['analyze']);
  if (summary.total !== ROWS) throw new Error(`The analysis counted ${summary.total} turns of ${ROWS}.`);
  const against = 'opening DuckDB and running `select 1`';
  const logOnly = await cpuRatio(analyze, open, 7);

  const threads = new Map(rows.map(({ threadId, ts }) => [threadId, blankThread(threadId, ts)]));
  for (const thread of threads.values()) scratch.addThread(thread);
  const withCatalog = await cpuRatio(analyze, open, 7);
  const work = '`analyze` on 10,000 rows';
  return [
    { work, against, value: logOnly, target: 4, unit: '× CPU' },
    { work: `${work} and their ${threads.size} threads`, against, value: withCatalog, target: 4, unit: '× CPU' },
  ];
}
