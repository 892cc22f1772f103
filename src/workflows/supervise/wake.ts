// How the watcher wakes a supervisor: it resumes a closed session, or queues a message for an open Codex.

import { agentNamed, agents } from '../../agents/registry.ts';
import { startInBackground } from '../../runner/detach.ts';
import { jobStore } from '../../runner/job.ts';
import { refuseWhileHeld } from '../../runner/limits.ts';
import { type TurnRequest, USER } from '../../runner/request.ts';
import { describeError, UserError } from '../../system/errors.ts';
import { MINUTE_MS } from '../../system/time.ts';
import { readThread } from '../../threads/catalog.ts';
import { wakeText } from '../../threads/framing.ts';
import { readActivity, stateOf } from './activity.ts';
import { backOff, claimEvent, markDelivered, wakeRequestId } from './dispatch.ts';
import { wakeEnvironment } from './environment.ts';
import { editEvent, requireWatch } from './store.ts';
import type { Supervisor } from './watch.ts';

/** A turn with no end that has been silent this long is taken for dead. */
const DEAD_TURN_MS = 30 * MINUTE_MS;

/** Why the supervisor cannot be woken by the watcher now, if there is a reason. */
export async function findObstacle({ agent, threadId }: Supervisor): Promise<string | undefined> {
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

export async function wake(watchId: string, supervisor: Supervisor): Promise<void> {
  const isOpen = supervisor.agent === 'codex' && (await agents.codex.supervision.isOpenElsewhere(supervisor.threadId));
  await (isOpen ? queueWake(watchId, supervisor.threadId) : resume(watchId, supervisor));
}
