// An event's way from pending to delivered. Each step is on disk before the next is taken.

import { findJob } from '../../runner/follow.ts';
import { hasEnded, type Job, jobIdFor } from '../../runner/job.ts';
import { LIMIT_KINDS } from '../../runner/limits.ts';
import { readJobTurns } from '../../runner/result.ts';
import { livenessOf, thisProcess } from '../../system/process.ts';
import { count } from '../../system/text.ts';
import { isoTime, isRecent, MINUTE_MS, SECOND_MS } from '../../system/time.ts';
import { countWakes, editEvent, editWatch, nextToSend, pause, type Watch, type WatchEvent } from './watch.ts';

export const LONGEST_BACKOFF_MS = 5 * MINUTE_MS;
const MAX_FAILED_STARTS = 6;
/** A sending process that cannot be checked on, as across a sandbox, is taken for dead after this long. */
export const LONGEST_SENDING_MS = 2 * MINUTE_MS;

/** An idempotency key for the runner, so that one attempt to send an event cannot wake the supervisor twice. */
export const wakeRequestId = (eventId: string, number: number): string => `wake ${eventId} ${number}`;

/**
 * Reserves the next event for this process, which sends it directly or as a job that resumes the supervisor. If several
 * processes try at once, one gets it.
 */
export function claimEvent(watchId: string, by: 'direct' | 'job'): Promise<WatchEvent | undefined> {
  return editWatch(watchId, (watch) => {
    const event = nextToSend(watch);
    if (!event) return undefined;
    if (countWakes(watch) >= watch.maxWakes) {
      pause(watch, `It has had ${count(watch.maxWakes, 'wake')}, which is its cap.`);
      return undefined;
    }
    const number = (event.dispatch?.number ?? 0) + 1;
    const jobId = by === 'job' ? jobIdFor(wakeRequestId(event.eventId, number)) : undefined;
    setEventState(event, 'dispatching');
    return Object.assign(event, {
      wakes: event.wakes + 1,
      dispatch: { at: isoTime(), ...thisProcess(), jobId, number },
    });
  });
}

export function setEventState(event: WatchEvent, state: WatchEvent['state'], reason?: string): void {
  if (state !== event.state) event.since = isoTime();
  Object.assign(event, { state, reason, notBefore: undefined }, state === 'delivered' && { misses: undefined });
}

/** After an attempt that surely reached nobody: it counts as no wake, and is retried with exponential back-off. */
export function backOff(event: WatchEvent, reason: string): void {
  if (event.state === 'delivered' || event.state === 'acknowledged') return;
  if (event.state !== 'pending') event.wakes--;
  setEventState(event, 'pending', reason);
  event.misses = (event.misses ?? 0) + 1;
  event.notBefore = isoTime(Date.now() + Math.min(2 ** event.misses * SECOND_MS, LONGEST_BACKOFF_MS));
}

function settleByJob(event: WatchEvent, watch: Watch, job: Job, tookPrompt: boolean): void {
  const cause = job.errorKind ?? job.outcome ?? '';
  if (job.outcome === 'ok') setEventState(event, 'delivered');
  else if (tookPrompt || job.outcome === 'lost') {
    setEventState(event, 'uncertain', `The supervisor's turn failed (${cause}) before it read the event.`);
  } else if (cause === 'busy') backOff(event, 'The supervisor is open in another program.');
  else {
    backOff(event, `The supervisor could not be resumed (${cause}).`);
    if (LIMIT_KINDS.includes(cause) || (event.misses ?? 0) >= MAX_FAILED_STARTS) pause(watch, event.reason ?? '');
  }
}

export const isUnderWay = ({ state }: WatchEvent): boolean => state === 'dispatching' || state === 'uncertain';

/** The supervisor may have handled the event already, and then its state stays. */
export async function markDelivered(eventId: string, reason?: string): Promise<void> {
  await editEvent(eventId, (event) => isUnderWay(event) && setEventState(event, 'delivered', reason));
}

/**
 * Finds out what became of a sending. A wake's job outlives the watcher, so after a crash only a sending with neither
 * a job nor a live sender is in doubt.
 */
export async function settle({ eventId, dispatch }: WatchEvent): Promise<void> {
  if (!dispatch) return;
  const job = await findJob(dispatch.jobId);
  // The watcher never calls this while it is sending, so an attempt with its own process id is over.
  const sender = dispatch.pid === process.pid ? 'dead' : livenessOf(dispatch);
  const hasSender =
    sender === 'alive' || (sender === 'unknown' && isRecent(Date.parse(dispatch.at), LONGEST_SENDING_MS));
  if (job ? !hasEnded(job) : hasSender) return;
  const tookPrompt = job !== undefined && readJobTurns(job).some((turn) => turn.tookPrompt);
  await editEvent(eventId, (event, watch) => {
    if (!isUnderWay(event) || event.dispatch?.number !== dispatch.number) return;
    if (job) settleByJob(event, watch, job, tookPrompt);
    else setEventState(event, 'uncertain', 'The process that was sending it died.');
  });
}
