// Sending a reply, and finding out what became of it. Once a reply has a job, its state is the job's.

import { randomUUID } from 'node:crypto';
import * as z from 'zod/mini';
import { askWorker, findJob } from '../../runner/follow.ts';
import { hasEnded } from '../../runner/job.ts';
import { callerSchema, turnArguments } from '../../runner/request.ts';
import { UserError } from '../../system/errors.ts';
import { lockHolder } from '../../system/lock.ts';
import { validate } from '../../system/validate.ts';
import { requireAccess } from './rights.ts';
import { type Receipt, requireWatch, type Watch } from './watch.ts';

const { prompt, requestId, model, effort } = turnArguments;

const replySchema = z.object({
  /** The watch's id, or one of its events'. */
  id: z.string(),
  text: prompt,
  requestId,
  /** Cancel a running turn, instead of waiting for its end. */
  interrupt: z.optional(z.boolean()),
  /** Add it to a running turn, instead of waiting for its end. */
  steer: z.optional(z.boolean()),
  model,
  effort,
  caller: callerSchema,
});
export type ReplyRequest = z.infer<typeof replySchema>;

export function checkReply(request: unknown): ReplyRequest & { requestId: string } {
  const reply = validate(replySchema, request, 'The reply', 'Correct it and call again.');
  if (reply.steer && reply.interrupt) {
    throw new UserError('A reply cannot both steer a turn and interrupt it.', 'Choose one of the two.');
  }
  return { ...reply, requestId: reply.requestId ?? randomUUID() };
}

/**
 * Returns once the reply is running, or is queued for a busy thread. A detached process, the courier, holds its text in
 * memory.
 */
export function sendReply(request: ReplyRequest): Promise<Delivery> {
  return askWorker(['watch', 'carry'], checkReply(request));
}

export interface Delivery {
  watchId: string;
  requestId: string;
  at: string;
  /** `refused` and `lost` were not sent, and are sent if the call is repeated. */
  state: Receipt['state'] | 'running' | 'answered' | 'failed' | 'lost';
  reason?: string;
  jobId?: string;
  turnId?: string;
}

export type OutstandingReply = Delivery & Pick<Receipt, 'jobId'>;

/** Held by the process that has the reply's text. */
export const courierLock = (jobId: string): string => `courier-${jobId}`;

export const wasNotSent = ({ state }: Delivery): boolean => state === 'refused' || state === 'lost';

export async function deliveryOf(watchId: string, receipt: Receipt): Promise<Delivery> {
  const { requestId, at, state, reason, jobId } = receipt;
  const delivery = { watchId, requestId, at, state, reason };
  if (state !== 'queued') return delivery;
  const isHeld = lockHolder(courierLock(jobId)) !== undefined;
  const job = await findJob(jobId);
  if (!job || job.errorKind === 'busy') {
    return isHeld
      ? delivery
      : { ...delivery, state: 'lost', reason: 'The process that held it died before sending it.' };
  }
  const sent = { ...delivery, jobId, turnId: job.turnIds.at(-1) };
  if (!hasEnded(job)) return { ...sent, state: 'running' };
  return job.outcome === 'ok'
    ? { ...sent, state: 'answered' }
    : { ...sent, state: 'failed', reason: job.errorKind ?? job.outcome };
}

/** The replies that are still queued, or that were dropped without their sender being told. */
export async function outstandingReplies({ watchId, receipts }: Watch): Promise<OutstandingReply[]> {
  const held = receipts.filter(({ state, wasHeld }) => state === 'queued' || wasHeld);
  const deliveries = await Promise.all(
    held.map(async (receipt) => ({ ...(await deliveryOf(watchId, receipt)), jobId: receipt.jobId })),
  );
  return deliveries.filter((delivery) => delivery.state === 'queued' || wasNotSent(delivery));
}

/** All of a watch's, oldest first, or the one with this request id. */
export async function listDeliveries(id: string, requestId?: string): Promise<Delivery[]> {
  requireAccess(id);
  const { watchId, receipts } = requireWatch(id);
  const wanted = receipts.filter((receipt) => requestId === undefined || receipt.requestId === requestId);
  if (requestId !== undefined && wanted.length === 0) {
    throw new UserError(`Watch ${watchId} has no reply under "${requestId}".`, 'It was never accepted, so send it.');
  }
  return Promise.all(wanted.map((receipt) => deliveryOf(watchId, receipt)));
}
