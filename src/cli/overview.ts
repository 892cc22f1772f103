// What `tandem` alone prints: use, limits, savings and the best advice, in one screen. Most runs need no DuckDB.

import { planMonths } from '../analyze/breakdown.ts';
import { dailySums } from '../analyze/daily/sums.ts';
import { readLimits } from '../analyze/limits.ts';
import { DEFAULT_DAYS } from '../analyze/slice.ts';
import { listLog } from '../analyze/tables/log-files.ts';
import { readConfig } from '../config/store.ts';
import { currentReport, keptReport } from '../improve/kept-report.ts';
import { lacksClaude } from '../install/desired/launcher.ts';
import { readRecord } from '../install/record.ts';
import { paragraph } from '../report/blocks.ts';
import { bestAdvice, limitBlocks, spendingBlocks } from '../report/overview.ts';
import { savedLine } from '../report/sections/saved.ts';
import { asText } from '../report/text.ts';
import { hasEnded, readRecentJobs } from '../runner/job.ts';
import { listFolder } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { VERSION } from '../system/package.ts';
import { isDead } from '../system/process.ts';
import { readWatches } from '../workflows/supervise/watch.ts';
import { afterImport } from './import-first.ts';
import { print } from './output.ts';
import { withProgress } from './progress.ts';

/** A command, and the reason to run it now. */
type NextStep = [command: string, purpose: string];

function setUp(): NextStep[] {
  const { version } = readRecord();
  if (!version)
    return lacksClaude() ? [] : [['tandem install', 'add the status line, and keep history that agents delete']];
  return version === VERSION ? [] : [['tandem install', `change from version ${version} to ${VERSION}`]];
}

function workUnderWay(): NextStep[] {
  const running = readRecentJobs().items.filter((job) => !hasEnded(job) && !isDead(job)).length;
  const { items } = readWatches();
  const watches = ['active', 'paused'].flatMap((wanted) => {
    const amount = items.filter(({ state }) => state === wanted).length;
    return amount > 0 ? `${amount} ${wanted}` : [];
  });
  const steps: (NextStep | false)[] = [
    running > 0 && ['tandem jobs', `${running} running`],
    watches.length > 0 && ['tandem watch list', watches.join(', ')],
  ];
  return steps.filter((step) => step !== false);
}

function nextSteps(hasUse: boolean, hasLimits: boolean): string {
  const steps: (NextStep | false)[] = [
    ...workUnderWay(),
    hasUse && ['tandem analyze', 'see where your usage goes, and all the advice'],
    hasUse && ['tandem usage', 'see it by day, project, model and more'],
    hasUse && ['tandem quota', hasLimits ? 'see what used your limits' : 'no limit has been read: see how to get one'],
    ...setUp(),
    !hasUse && ['tandem demo', 'try it on a sample week'],
    ['tandem --help', 'list every command'],
  ];
  return steps.flatMap((step) => (step ? `  ${step[0].padEnd(17)}  ${step[1]}` : [])).join('\n');
}

export async function overview(): Promise<{ text: string; next: string }> {
  const { settings } = readConfig();
  const isOff = settings.improvementLoop === 'off';
  // What the advice needs also covers the month.
  const { sums, report, unstored } = await afterImport(
    { import: true, days: DEFAULT_DAYS },
    (unstored) =>
      withProgress(async (onProgress) => {
        const log = listLog();
        const sums = await dailySums({ unstored, onProgress }, log);
        if (sums.length === 0) return { sums, unstored };
        const kept = unstored ? undefined : keptReport(log);
        return { sums, unstored, report: kept ?? (await currentReport({ unstored, onProgress })) };
      }),
    ({ report }) => report,
  );
  const now = Date.now();
  // The import has just put the history's readings into the log.
  const limits = limitBlocks(readLimits(now, { unstored: unstored?.rows, readsHistory: false }), now);
  // A hold is rare, and takes all of the agents' code to describe.
  const holds =
    listFolder(tandemPath('run/holds')).length > 0 ? (await import('../runner/limits.ts')).describeHolds() : [];
  const notices = [...(isOff ? ['No new use is counted, because improvementLoop is off.'] : []), ...holds];
  const saved = report && savedLine(report);
  const text = asText([
    ...(saved ? [paragraph(saved)] : []),
    ...spendingBlocks(sums, planMonths(sums, settings), now),
    ...limits,
    ...(notices.length > 0 ? [{ kind: 'list' as const, items: notices }] : []),
    ...(report ? [bestAdvice(report)] : []),
  ]);
  return { text, next: `Next:\n${nextSteps(sums.length > 0, limits.length > 0)}` };
}

export async function printOverview(): Promise<void> {
  const { text, next } = await overview();
  print(`${text}\n\n${next}`);
}
