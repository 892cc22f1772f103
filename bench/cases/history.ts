import { appendFileSync } from 'node:fs';
import { MINUTE_MS } from '../../src/system/time.ts';
import { Session, toLines } from '../../test/support/history.ts';
import { type createScratch, repoPath } from '../../test/support/scratch.ts';
import { writeRollouts, writeTranscripts } from '../agent-history.ts';
import { cpuRatio, type Figure, type Job } from '../measure.ts';
import { importJobs } from '../rival.ts';

const ROLLOUTS = 750;
const TRANSCRIPTS = 1200;
const ROUNDS = 5;

export default async function benchHistory(scratch: ReturnType<typeof createScratch>): Promise<Figure[]> {
  const codexTokens = writeRollouts(scratch, ROLLOUTS);
  const codex = await importJobs(scratch, ['codex', 'daily'], codexTokens);
  const codexRatio = await cpuRatio(codex.first, codex.rival, ROUNDS);

  const both = await importJobs(scratch, ['daily'], codexTokens + writeTranscripts(scratch, TRANSCRIPTS));
  const bothRatio = await cpuRatio(both.first, both.rival, ROUNDS);

  const session = new Session({ at: Date.now() - 10 * MINUTE_MS }).turn(1000, 10).save(scratch);
  const report: Job = {
    command: [process.execPath, repoPath('dist', 'tandem.js'), 'analyze', '--days=400'],
    env: scratch.env,
    before() {
      session.records = [];
      appendFileSync(session.path(scratch), toLines(session.turn(1000, 10).records));
    },
  };
  const reportRatio = await cpuRatio(report, both.rival, ROUNDS);

  const [against, unit] = [both.against, '× CPU'] as const;
  return [
    { work: "first import of 1.5 GB of both agents' history", against, value: bothRatio, target: 0.8, unit },
    { work: 'a report of all of it, after a new turn', against, value: reportRatio, target: 0.25, unit },
    { work: 'first import of its rollouts alone', against: codex.against, value: codexRatio, target: 1, unit },
  ];
}
