// One look at one watch: store what is new, run the check, wake the supervisor.

import { agentNamed, agents } from '../../agents/registry.ts';
import { startInBackground } from '../../runner/follow.ts';
import { jobStore } from '../../runner/job.ts';
import { refuseWhileHeld } from '../../runner/limits.ts';
import { type TurnRequest, USER } from '../../runner/request.ts';
import { currentThread } from '../../runner/resumed.ts';
import { describeError, UserError } from '../../system/errors.ts';
import type { ProcessRef } from '../../system/process.ts';
import { isRecent, MINUTE_MS, SECOND_MS, steadyNow } from '../../system/time.ts';
import { readThread } from '../../threads/catalog.ts';
import { wakeText } from '../../threads/framing.ts';
import {
  backOff,
  claimEvent,
  isUnderWay,
  LONGEST_BACKOFF_MS,
  LONGEST_SENDING_MS,
  markDelivered,
  settle,
  wakeRequestId,
} from './dispatch.ts';
import { wakeEnvironment } from './environment.ts';
import { addEvents, findNews, findUnsentReplies, readActivity, stateOf } from './events.ts';
import { deliveryOf, outstandingReplies } from './reply.ts';
import { runCheck } from './rights.ts';
import { hasWaiter } from './wait.ts';
import type { Supervisor, Watch } from './watch.ts';
import {
  dropStaleMark,
  editEvent,
  editWatch,
  msUntilResend,
  nextToSend,
  pause,
  requireWatch,
  watchStore,
} from './watch.ts';

/** A turn with no end that has been silent this long is taken for dead. */
const DEAD_TURN_MS = 30 * MINUTE_MS;

/** Why the supervisor cannot be woken by the watcher now, if there is a reason. */
async function findObstacle({ agent, threadId }: Supervisor): Promise<string | undefined> {
  try {
    refuseWhileHeld(agentNamed(agent), readThread(threadId)?.model ?? undefined);
    if (agent === 'claude') {
      const isLive = (await agents.claude.sessions.liveIds()).includes(threadId);
      return isLive ? 'The supervisor is open in Claude Code, and is neither waiting nor listening for it.' : undefined;
    }
    const activity = await readActivity(threadId);
    const isBusy = activity.runningJob || stateOf(activity, DEAD_TURN_MS) === 'running';
    return isBusy ? 'The supervisor is in the middle of a turn.' : undefined;
  } catch (error) {
    return describeError(error);
  }
}

async function queueWake(watchId: string, threadId: string): Promise<void> {
  const { eventId } = (await claimEvent(watchId, 'direct')) ?? {};
  if (!eventId) return;
  const isQueued = await agents.codex.supervision.queueMessage(threadId, wakeText(eventId));
  if (isQueued) await markDelivered(eventId, "It went to the supervisor through Codex's queue.");
  else
    await editEvent(eventId, (event) => backOff(event, "The supervisor is open, and Codex's queue refused the wake."));
}

async function resume(watchId: string, supervisor: Supervisor): Promise<void> {
  const { eventId, dispatch } = (await claimEvent(watchId, 'job')) ?? {};
  if (!eventId || !dispatch) return;
  try {
    const request: TurnRequest = {
      ...supervisor,
      prompt: wakeText(eventId),
      sandbox: 'read-only',
      skill: 'codex-supervise-wake',
      requestId: wakeRequestId(eventId, dispatch.number),
      wakesFor: watchId,
      caller: USER,
      staysOnThread: true,
    };
    await startInBackground(request, wakeEnvironment(requireWatch(watchId)));
  } catch (error) {
    // The runner files a job before it starts an agent, so with no job nothing was sent.
    if (!(error instanceof UserError) || jobStore.read(dispatch.jobId ?? '')) return;
    await editEvent(eventId, (event) => backOff(event, describeError(error)));
  }
}

async function wake(watchId: string, supervisor: Supervisor): Promise<void> {
  const isOpen = supervisor.agent === 'codex' && (await agents.codex.supervision.isOpenElsewhere(supervisor.threadId));
  await (isOpen ? queueWake(watchId, supervisor.threadId) : resume(watchId, supervisor));
}

const SOON_MS = 2 * SECOND_MS;
const LONGEST_RECHECK_MS = 60 * SECOND_MS;
const TIME_TO_BEGIN_MS = 60 * SECOND_MS;

/** When to look at a watch again, besides when it is edited: one of these files changes, a process ends, or a time comes. */
export interface Alarm {
  files?: string[];
  processes?: ProcessRef[];
  /** On the steady clock. */
  at?: number;
}

/** For a watch whose task has not reported its thread, perhaps because "supervise" crashed. */
async function adoptThread({ watchId, receipts: [task], createdAt }: Watch): Promise<Alarm> {
  const threadId = task && jobStore.read(task.jobId)?.threadId;
  const isStarting = task
    ? ['queued', 'running'].includes((await deliveryOf(watchId, task)).state)
    : isRecent(Date.parse(createdAt), TIME_TO_BEGIN_MS);
  await editWatch(watchId, (watch) => {
    watch.threadId ??= threadId;
    const isSameTask = watch.receipts[0]?.pid === task?.pid;
    if (!watch.threadId && !isStarting && isSameTask) pause(watch, 'Its task never began a thread.');
  });
  return { at: steadyNow() + SOON_MS };
}

async function observe(watch: Watch, knownThreadId: string): Promise<Alarm[]> {
  const threadId = currentThread(knownThreadId)?.threadId ?? knownThreadId;
  const activity = await readActivity(threadId);
  const { historyFile, runningJob, openTurn, changedAt } = activity;
  // Read again: an interrupting reply may just have cancelled a job, and that job's end must not become an event.
  const latest = requireWatch(watch.watchId);
  const replies = await outstandingReplies(latest);
  const news = [...findNews(latest, activity), ...findUnsentReplies(latest, threadId, replies)];
  const isGone = !historyFile && !runningJob && news.length === 0 && !nextToSend(watch);
  if (news.length > 0 || isGone || threadId !== knownThreadId || watch.reason) {
    await editWatch(watch.watchId, (watch) => {
      if (watch.state !== 'active') return;
      Object.assign(watch, { threadId, reason: undefined });
      addEvents(watch, news);
      if (isGone) pause(watch, `Codex has no history of thread ${threadId}.`);
    });
  }
  const stallsAt = openTurn && stateOf(activity, watch.stallMs) === 'running' ? changedAt + watch.stallMs : undefined;
  const queued = latest.receipts.filter(({ jobId }) => replies.some((r) => r.jobId === jobId && r.state === 'queued'));
  return [
    historyFile ? { files: [historyFile], at: stallsAt } : { at: steadyNow() + SOON_MS },
    runningJob ? { files: [jobStore.path(runningJob.jobId)], processes: [runningJob] } : {},
    // A reply's job can fail before it adds anything to the history.
    ...queued.map((receipt) => ({
      files: [jobStore.path(receipt.jobId)],
      processes: [receipt],
      at: steadyNow() + LONGEST_RECHECK_MS,
    })),
  ];
}

async function runDueChecks(watch: Watch): Promise<void> {
  const due = watch.events.filter(({ check }) => check === 'due');
  if (watch.check === undefined || due.length === 0) return;
  const check = await runCheck(watch.check, watch);
  for (const { eventId } of due) await editEvent(eventId, (event) => Object.assign(event, { check }));
}

function alarmsForSendings(watch: Watch): Alarm[] {
  const { events } = watch;
  const sendings = events.filter(isUnderWay).flatMap(({ dispatch }) => dispatch ?? []);
  const underWay = {
    files: sendings.flatMap(({ jobId }) => (jobId ? jobStore.path(jobId) : [])),
    processes: sendings.map((sending) => jobStore.read(sending.jobId ?? '') ?? sending),
    at: events.some(({ state }) => state === 'dispatching') ? steadyNow() + LONGEST_SENDING_MS : undefined,
  };
  // One that is due already is tried by `send`, or taken by whoever waits.
  const resends = events.flatMap((event) => msUntilResend(watch, event) || []);
  return [underWay, ...resends.map((ms) => ({ at: steadyNow() + ms }))];
}

async function send(watch: Watch): Promise<Alarm> {
  const { watchId, supervisor } = watch;
  const event = nextToSend(watch);
  if (!event || !supervisor) return {};
  const now = steadyNow();
  const backOffMs = Date.parse(event.notBefore ?? '') - Date.now();
  // A wait beyond the longest back-off means that the clock was changed, and is ignored.
  if (backOffMs > 0 && backOffMs <= LONGEST_BACKOFF_MS) return { at: now + backOffMs };
  if (hasWaiter(watchId)) return { at: now + SOON_MS };
  const reason = await findObstacle(supervisor);
  if (reason === undefined) {
    await wake(watchId, supervisor);
    return {};
  }
  await editEvent(event.eventId, (event) => event.state === 'pending' && Object.assign(event, { reason }));
  // Asking Claude Code starts a process, so the longer an event has waited the less often we ask.
  return { at: now + Math.min(Math.max(SOON_MS, (Date.now() - Date.parse(event.at)) / 4), LONGEST_RECHECK_MS) };
}

export async function tend(watchId: string): Promise<Alarm[]> {
  const watch = watchStore.read(watchId);
  if (watch?.state !== 'active') {
    await dropStaleMark(watchId);
    return [];
  }
  if (watch.threadId === undefined) return [await adoptThread(watch)];
  const onThread = await observe(watch, watch.threadId);
  for (const event of watch.events.filter(isUnderWay)) await settle(event);
  await runDueChecks(requireWatch(watchId));
  return [...onThread, await send(requireWatch(watchId)), ...alarmsForSendings(requireWatch(watchId))];
}
