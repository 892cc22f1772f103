import type { Activity } from '../agents/agent.ts';
import { describeActivity } from '../report/turn.ts';
import { cancelJob, waitForJob } from '../runner/follow.ts';
import { hasEnded } from '../runner/job.ts';
import { readResult } from '../runner/result.ts';
import { truncate } from '../system/text.ts';
import { type ReplyOptions, toReply } from './reply.ts';
import type { CallContext, Reply } from './tool.ts';

const MAX_EVENTS = 30;
const MAX_EVENT_CHARS = 300;

export interface WaitCall extends ReplyOptions {
  jobId: string;
  cursor?: number;
  waitMs: number;
}

/** The events since the cursor, and the result once there is one. */
export async function waitCall(
  { jobId, cursor = 0, waitMs, ...options }: WaitCall,
  context: CallContext,
): Promise<Reply> {
  const seen: string[] = [];
  const onActivity = (activity: Activity): void => {
    const line = truncate(describeActivity(activity), MAX_EVENT_CHARS);
    seen.push(line);
    context.progress(line);
  };
  const job = await waitForJob(jobId, { waitMs, cursor, signal: context.signal, onActivity });
  const reply = toReply(readResult(job), options);
  const events = options.offset ? [] : seen.slice(-MAX_EVENTS);
  const progress = {
    done: hasEnded(job),
    events,
    eventsLeftOut: (!options.offset && seen.length - events.length) || undefined,
    cursor: cursor + seen.length,
  };
  const text = progress.done ? reply.text : [...events, `cursor ${progress.cursor}`, reply.text].join('\n');
  return { ...reply, text, data: { ...reply.data, ...progress } };
}

export async function cancelCall(jobId: string): Promise<Reply> {
  const job = await cancelJob(jobId);
  return {
    data: {
      jobId: job.jobId,
      threadId: job.threadId,
      outcome: job.outcome,
      fileChanges: job.fileChanges?.slice(0, 100),
    },
  };
}
