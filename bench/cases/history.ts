import { appendFileSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { MINUTE_MS } from '../../src/system/time.ts';
import { Session, toLines } from '../../test/support/history.ts';
import { type createScratch, repoPath } from '../../test/support/scratch.ts';
import { writeRollouts, writeTranscripts } from '../agent-history.ts';
import { cpuRounds, type Figure, type Job, peakMemory } from '../measure.ts';
import { options, sized } from '../options.ts';
import { checkTotal, importJobs } from '../rival.ts';

type Scratch = ReturnType<typeof createScratch>;

const ROLLOUTS = 750;
const TRANSCRIPTS = 1200;
const ALL_TIME = ['analyze', '--days=400'];

/** The jobs of the Tandem in this folder. Those of a regular user share a home, and each follows a new turn. */
function jobsOf(scratch: Scratch, folder: string, addTurn: () => void) {
  const newHome = (): string => mkdtempSync(join(scratch.root, 'home-'));
  const home = newHome();
  const regular = (...args: string[]): Job => ({
    command: [process.execPath, join(folder, 'dist', 'tandem.js'), ...args],
    env: { ...scratch.env, TANDEM_HOME: home },
    before: addTurn,
  });
  const newcomer = (...args: string[]): Job => {
    const { command, env } = regular(...args);
    return { command, env, before: () => Object.assign(env, { TANDEM_HOME: newHome() }) };
  };
  const newAdvice: Job = {
    ...regular(...ALL_TIME),
    before() {
      addTurn();
      rmSync(join(home, 'cache', 'advice-other.json'), { force: true });
    },
  };
  return { regular, newcomer, newAdvice };
}

export default async function benchHistory(scratch: Scratch): Promise<Figure[]> {
  let tokens = writeRollouts(scratch, sized(ROLLOUTS)) + writeTranscripts(scratch, sized(TRANSCRIPTS));
  const { rival, against } = await importJobs(scratch, ['daily'], tokens);
  const session = new Session({ at: Date.now() - 10 * MINUTE_MS }).save(scratch);
  const addTurn = (): void => {
    session.records = [];
    appendFileSync(
      session.path(scratch),
      toLines(session.prompt().respond(1000, 10, { model: 'claude-opus-4-6' }).records),
    );
    tokens += 1010;
  };
  const checkSums = async ({ env }: Job): Promise<void> =>
    checkTotal('tandem usage', (await scratch.json(['usage'], { env })).total.tokens, tokens);

  const { regular, newcomer, newAdvice } = jobsOf(scratch, repoPath(), addTurn);
  const [plain, usage, report] = [regular(), regular('usage', '--by=day'), regular(...ALL_TIME)];
  const [firstImport, firstReport] = [newcomer('import'), newcomer('analyze')];
  // This waits for the rest of the import, which runs in the background and is not timed.
  firstReport.after = () => scratch.ok(['import'], { env: firstReport.env });
  const release = options.release && jobsOf(scratch, options.release, addTurn);
  const older = release ? [release.newcomer('import'), release.newAdvice] : [];
  const ratio = await cpuRounds(
    [rival, firstImport, newAdvice, report, usage, plain, firstReport, ...older],
    options.rounds,
  );
  const [plainMemory, usageMemory] = [await peakMemory(plain), await peakMemory(usage)];
  for (const job of [usage, firstReport]) await checkSums(job);

  const row = (work: string, job: Job, target: number, baseline = rival): Figure => ({
    work,
    against: baseline === rival ? against : 'the same with the earlier release',
    value: ratio(job, baseline),
    target,
    unit: '× CPU',
  });
  return [
    row(`plain \`tandem\` on ${sized(1500)} MB of history, after a new turn`, plain, 0.08),
    { work: 'the same', against: 'peak memory', value: plainMemory, target: 100, unit: ' MB' },
    row('`usage --by=day` of all time, after a new turn', usage, 0.1),
    { work: 'the same', against: 'peak memory', value: usageMemory, target: 100, unit: ' MB' },
    row('a report of all time with reused advice, after a new turn', report, 0.3),
    row('the same with new advice', newAdvice, 0.3),
    row("a newcomer's first report of 14 days, until it is printed", firstReport, 0.5),
    row('a first import of everything', firstImport, 0.8),
    ...(release
      ? [
          row('a first import of everything', firstImport, 1, older[0]),
          row('a report of all time with reused advice', report, 1, older[1]),
          row('the same with new advice', newAdvice, 1, older[1]),
        ]
      : []),
  ];
}
