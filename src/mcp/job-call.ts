import * as z from 'zod/mini';
import type { Activity } from '../agents/agent.ts';
import { describeActivity } from '../report/turn.ts';
import { cancelJob, waitForJob } from '../runner/follow.ts';
import { hasEnded } from '../runner/job.ts';
import { readResult } from '../runner/result.ts';
import { truncate } from '../system/text.ts';
import { SECOND_MS } from '../system/time.ts';
import { noteResultFetched } from '../workflows/supervise/awaited-jobs.ts';
import { type ReplyOptions, toReply } from './reply.ts';
import type { CallContext, Reply } from './tool.ts';
import { described } from './tool.ts';

const MAX_EVENTS = 30;
const MAX_EVENT_CHARS = 300;

const DEFAULT_WAIT_MS = 50 * SECOND_MS;

/** At 120 seconds Claude Code moves a call to the background. */
const LONGEST_WAIT_MS = 110 * SECOND_MS;

export const position = z.optional(z.int().check(z.nonnegative()));

export const waitArguments = {
  cursor: described(position, 'From the last reply'),
  waitMs: position,
  offset: described(position, 'Where to go on in a long answer'),
};

export const boundedWait = (waitMs: number = DEFAULT_WAIT_MS): number => Math.min(waitMs, LONGEST_WAIT_MS);

export interface WaitCall extends ReplyOptions {
  jobId: string;
  cursor?: number;
  waitMs: number;
}

const eventLine = (activity: Activity): string => truncate(describeActivity(activity), MAX_EVENT_CHARS);

/** The events since the cursor, and the result once there is one. */
export async function waitCall(
  { jobId, cursor = 0, waitMs, ...options }: WaitCall,
  context: CallContext,
): Promise<Reply> {
  const seen: Activity[] = [];
  const onActivity = (activity: Activity): void => {
    seen.push(activity);
    context.progress(eventLine(activity));
  };
  const job = await waitForJob(jobId, { waitMs, cursor, signal: context.signal, onActivity });
  if (hasEnded(job) && !context.signal.aborted) await noteResultFetched(job.jobId);
  const reply = toReply(readResult(job), options);
  // A review's messages are its findings as raw JSON, and the result has those.
  const news = options.offset ? [] : seen.filter(({ type }) => !(job.isReview && type === 'message'));
  const events = news.slice(-MAX_EVENTS).map(eventLine);
  const progress = {
    done: hasEnded(job),
    events,
    eventsLeftOut: news.length - events.length || undefined,
    cursor: cursor + seen.length,
  };
  const text = progress.done ? reply.text : [...events, `cursor ${progress.cursor}`, reply.text].join('\n');
  return { ...reply, text, data: { ...reply.data, ...progress } };
}

export async function cancelCall(jobId: string): Promise<Reply> {
  const job = await cancelJob(jobId);
  await noteResultFetched(job.jobId);
  return {
    data: {
      jobId: job.jobId,
      threadId: job.threadId,
      cwd: job.cwd,
      outcome: job.outcome,
      fileChanges: job.fileChanges?.slice(0, 100),
    },
  };
}
