// What `jobs` and `companion` both do with a job.

import type { Activity } from '../agents/agent.ts';
import { describeActivity } from '../report/turn.ts';
import { cancelJob, waitForJob } from '../runner/follow.ts';
import { hasEnded, type Job } from '../runner/job.ts';
import { readResult } from '../runner/result.ts';
import { UserError } from '../system/errors.ts';
import { noteResultFetched } from '../workflows/supervise/awaited-jobs.ts';
import { type Format, printAs, printNotice } from './output.ts';
import { printResult } from './turn.ts';

/** `waitCommand` is what to run while the job has not ended. */
export async function printEnded(
  job: Job,
  format: Format,
  waitCommand = `tandem jobs wait ${job.jobId}`,
): Promise<void> {
  if (!hasEnded(job)) throw new UserError(`Job ${job.jobId} is still running.`, `Run "${waitCommand}".`);
  await noteResultFetched(job.jobId);
  printResult(readResult(job), format);
}

export interface WaitOptions {
  format: Format;
  timeout?: number;
  /** Also shows the job's events from this one on. A job that runs on is then no error. */
  cursor?: number;
}

export async function waitAndPrint(name: string, { format, timeout: waitMs, cursor }: WaitOptions): Promise<void> {
  if (cursor === undefined) return printEnded(await waitForJob(name, { waitMs }), format);
  const events: Activity[] = [];
  const onActivity = (activity: Activity): void => {
    events.push(activity);
    if (format === 'text') printNotice(describeActivity(activity));
  };
  const job = await waitForJob(name, { waitMs, cursor, onActivity });
  const progress = { done: hasEnded(job), events, cursor: cursor + events.length };
  if (format === 'text' && !progress.done) printNotice(`Still running. Go on with --cursor=${progress.cursor}.`);
  else printResult({ ...readResult(job), ...progress }, format);
}

export async function cancelAndPrint(name: string, format: Format, toJson: (job: Job) => object): Promise<void> {
  const job = await cancelJob(name);
  await noteResultFetched(job.jobId);
  printAs(format, toJson(job), () => `${job.jobId} ${job.outcome ?? 'running'}`);
}
