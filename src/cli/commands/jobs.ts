import { once } from 'node:events';
import type { Command } from 'commander';
import type { Activity } from '../../agents/agent.ts';
import { describeRestore, describeRestorePlan } from '../../report/collab.ts';
import { describeActivity, describeTurn } from '../../report/turn.ts';
import { listJobs, lookAtJob, steerJob, waitForJob } from '../../runner/follow.ts';
import { hasEnded, type Job } from '../../runner/job.ts';
import { refuseNestedTurn } from '../../runner/nesting.ts';
import { USER } from '../../runner/request.ts';
import { toResult } from '../../runner/result.ts';
import { UserError } from '../../system/errors.ts';
import { terminationSignal } from '../../system/process.ts';
import { renderTable } from '../../system/table.ts';
import { timeAgo } from '../../system/time.ts';
import { workInBackground } from '../../workflows/delegate.ts';
import { undoAndNote } from '../../workflows/follow-work.ts';
import { cancelAndPrint, printEnded, waitAndPrint } from '../job.ts';
import { duration, subcommand, wholeNumber } from '../options.ts';
import { type Format, print, printAs, printNotice, readable } from '../output.ts';
import { readPrompt } from '../turn.ts';

const stateOf = (job: Job): string => job.outcome ?? 'running';
const withState = (job: Job): Job & { state: string } => ({ ...job, state: stateOf(job) });

function jobTable(jobs: Job[]): string {
  if (jobs.length === 0) return 'No jobs in the last 14 days.';
  return renderTable(jobs, [
    { title: 'job', cell: (job) => job.jobId },
    { title: 'state', cell: stateOf },
    { title: 'began', cell: (job) => timeAgo(Date.parse(job.startedAt)), align: 'right' },
    { title: 'skill', cell: (job) => job.skill, maxWidth: 20 },
    { title: 'thread', cell: (job) => job.threadId },
  ]);
}

async function tail(name: string, { format, hold }: { format: Format; hold?: boolean }): Promise<void> {
  const onActivity = (activity: Activity): void => {
    if (format === 'json') process.stdout.write(`${JSON.stringify(activity)}\n`);
    else print(describeActivity(activity));
  };
  const job = await waitForJob(name, { onActivity });
  const result = toResult(job);
  for (const line of [...describeTurn(result), result.error ?? 'Finished.']) printNotice(line);
  if (!hold) return;
  printNotice('Press Enter to close.');
  await once(process.stdin, 'data');
  process.stdin.destroy();
}

export default function jobs(command: Command): void {
  command.description('follow, read, steer, cancel and undo turns');
  const onJob = (name: string, description: string): Command =>
    subcommand(command, name, description).argument('<job>', "a job's id, or its turn's");

  subcommand(command, 'list', 'the jobs of the last 14 days, newest first', { isDefault: true })
    .option('--limit <n>', 'how many to show', wholeNumber(1), 50)
    .action(async ({ limit, format }: { limit: number; format: Format }) => {
      const recent = readable(await listJobs());
      printAs(format, recent.slice(0, limit).map(withState), jobTable);
    });
  onJob('wait', 'wait for a job to end, and print its answer')
    .option('--timeout <duration>', 'give up after this long; the job runs on', duration)
    .action(waitAndPrint);
  onJob('result', "print an ended job's answer").action(async (name: string, { format }: { format: Format }) =>
    printEnded(await lookAtJob(name), format),
  );
  onJob('cancel', 'stop a job and everything it started').action(async (name: string, { format }: { format: Format }) =>
    cancelAndPrint(name, format, withState),
  );
  onJob('steer', 'correct a running turn')
    .argument('[text...]', 'the correction; read from standard input if absent')
    .action(async (name: string, words: string[], { format }: { format: Format }) => {
      refuseNestedTurn();
      const { jobId, threadId } = await steerJob(name, await readPrompt(words), USER);
      const done = `Job ${jobId} gets the correction with its next request.`;
      printAs(format, { jobId, threadId, steered: true }, () => done);
    });
  onJob('undo', "take back a write turn's changes, unless one of its files was edited since")
    .option('--dry-run', 'only show what would be restored, removed and left alone')
    .action(async (name: string, { format, dryRun }: { format: Format; dryRun?: boolean }) => {
      refuseNestedTurn();
      const job = await lookAtJob(name);
      if (!hasEnded(job))
        throw new UserError(`Job ${job.jobId} is still running.`, `Cancel it first: tandem jobs cancel ${job.jobId}`);
      const restored = await undoAndNote(job, { dryRun, onPlan: (plan) => printNotice(describeRestorePlan(plan)) });
      printAs(format, restored, dryRun ? describeRestorePlan : describeRestore);
    });
  onJob('tail', 'show what a job does, as it does it').option('--hold', 'wait for Enter at the end').action(tail);
  command.command('work', { hidden: true }).action(() => workInBackground(terminationSignal()));
}
