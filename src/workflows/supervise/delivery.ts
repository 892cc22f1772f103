// What became of a reply. Once it has a job, the job is its receipt.

import { lookAtJob } from '../../runner/follow.ts';
import { hasEnded, jobStore } from '../../runner/job.ts';
import { UserError } from '../../system/errors.ts';
import { lockHolder } from '../../system/lock.ts';
import { requireAccess } from './rights.ts';
import { requireWatch } from './store.ts';
import type { Receipt, Watch } from './watch.ts';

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
  const job = jobStore.read(jobId) && (await lookAtJob(jobId));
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

/** The replies whose sender was told "queued", or nothing at all, and that have not been sent. */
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
