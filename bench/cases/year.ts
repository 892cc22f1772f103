import { randomUUID } from 'node:crypto';
import { appendFileSync, cpSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { grouped } from '../../src/system/text.ts';
import { DAY_MS, isoTime, utcDay, WEEK_MS } from '../../src/system/time.ts';
import { type createScratch, repoPath } from '../../test/support/scratch.ts';
import { cpuRatio, type Figure, type Job, peakMemory } from '../measure.ts';
import { options, sized } from '../options.ts';
import { writeTeamLog } from '../team-log.ts';

const ROWS = sized(1_000_000);
const DAYS = 365;
const READ_AND_PARSE = `
  const fs = require('node:fs');
  for (const name of fs.readdirSync('.'))
    for (const line of fs.readFileSync(name, 'utf8').split('\\n')) if (line) JSON.parse(line);`;

type Scratch = ReturnType<typeof createScratch>;

/** Each run finds one turn more than the last did, as it would in a log that is in use. */
const analyze = (days: number, env: Job['env'], home: string): Job => ({
  command: [process.execPath, repoPath('dist', 'tandem.js'), 'analyze', `--days=${days}`],
  env: { ...env, TANDEM_HOME: home },
  before() {
    const row = { ts: isoTime(), observer: 'runner', origin: 'tandem', turnId: randomUUID(), outcome: 'ok' };
    appendFileSync(join(home, 'logs', `usage-${utcDay(row.ts)}.jsonl`), `${JSON.stringify(row)}\n`);
  },
});

async function benchYear(scratch: Scratch, work: string, rowPerTurn: boolean): Promise<Figure[]> {
  const logs = scratch.tandemPath('logs');
  rmSync(scratch.tandemPath(), { recursive: true, force: true });
  const delegations = writeTeamLog(logs, { rows: ROWS, days: DAYS - 1, until: Date.now(), rowPerTurn });
  const { summary } = await scratch.json(['analyze', `--days=${DAYS}`]);
  if (summary.total !== delegations) throw new Error(`The analysis counted ${summary.total} of ${delegations}.`);

  const year = analyze(DAYS, scratch.env, scratch.tandemPath());
  const parse: Job = { command: [process.execPath, '-e', READ_AND_PARSE], env: scratch.env, cwd: logs };
  const against = 'plain Node reading and parsing the rows';
  return [
    { work, against, value: await cpuRatio(year, parse, options.rounds), target: 0.4, unit: '× CPU' },
    { work, against: 'peak memory', value: await peakMemory(year), target: 450, unit: ' MB' },
  ];
}

async function benchWeek({ root, env, tandemPath }: Scratch): Promise<Figure> {
  const alone = join(root, 'week');
  const first = `usage-${utcDay(Date.now() - WEEK_MS)}.jsonl`;
  for (const name of readdirSync(tandemPath('logs')).filter((name) => name >= first))
    cpSync(tandemPath('logs', name), join(alone, 'logs', name));
  const days = WEEK_MS / DAY_MS;
  const value = await cpuRatio(analyze(days, env, tandemPath()), analyze(days, env, alone), 7);
  return { work: '`analyze --days=7` in that home', against: 'the week alone', value, target: 1.3, unit: '× CPU' };
}

export default async function benchLargeLog(scratch: Scratch): Promise<Figure[]> {
  return [
    ...(await benchYear(scratch, `repeat \`analyze\` of ${grouped(ROWS)} rows over a year, after a new turn`, false)),
    await benchWeek(scratch),
    ...(await benchYear(scratch, 'the same, when every row is a turn of its own', true)),
  ];
}
