// Resumes a saved supervisor for one event.

import { agentNamed, agents } from '../../agents/registry.ts';
import { startInBackground } from '../../runner/detach.ts';
import { jobStore } from '../../runner/job.ts';
import { refuseWhileHeld } from '../../runner/limits.ts';
import { USER } from '../../runner/request.ts';
import { describeError, UserError } from '../../system/errors.ts';
import { HOUR_MS, isRecent, MINUTE_MS } from '../../system/time.ts';
import { readThread } from '../../threads/catalog.ts';
import { readActivity, stateOf } from './activity.ts';
import { backOff, claimEvent, wakeRequestId } from './dispatch.ts';
import { editEvent } from './store.ts';
import type { Supervisor, WatchEvent } from './watch.ts';

/** A turn with no end that has been silent this long is taken for dead. */
const DEAD_TURN_MS = 30 * MINUTE_MS;

/** Ids only: whatever Codex wrote reaches the supervisor as a tool's result, never in the user's voice. */
const wakePrompt = (eventId: string): string =>
  `Tandem: event ${eventId} happened on a Codex task that you supervise. Call the codex-watch tool of the "watch" ` +
  `server with action "handle" and id "${eventId}", and do as its "next" says. End your turn once you have acknowledged.`;

/** Trying is the only sure test of Codex's lock, and each try is a failed turn in the log. */
function wasJustFoundOpen(threadId: string, { dispatch }: WatchEvent): boolean {
  const job = dispatch?.jobId ? jobStore.read(dispatch.jobId) : undefined;
  return (
    job?.errorKind === 'busy' &&
    isRecent(Date.parse(job.startedAt), HOUR_MS) &&
    agents.codex.supervision.mayBeOpen(threadId)
  );
}

/** Why the supervisor must not be resumed now, if there is a reason. */
export async function findObstacle({ agent, threadId }: Supervisor, event: WatchEvent): Promise<string | undefined> {
  try {
    refuseWhileHeld(agentNamed(agent), readThread(threadId)?.model ?? undefined);
    if (agent === 'claude') {
      const isLive = (await agents.claude.sessions.liveIds()).includes(threadId);
      return isLive ? 'The supervisor is open in Claude Code, and is not waiting for it.' : undefined;
    }
    if (wasJustFoundOpen(threadId, event)) return 'The supervisor is open in another program.';
    const activity = await readActivity(threadId);
    const isBusy = activity.runningJob || stateOf(activity, DEAD_TURN_MS) === 'running';
    return isBusy ? 'The supervisor is in the middle of a turn.' : undefined;
  } catch (error) {
    return describeError(error);
  }
}

export async function wake(watchId: string, supervisor: Supervisor): Promise<void> {
  const { eventId, dispatch } = (await claimEvent(watchId, 'job')) ?? {};
  if (!eventId || !dispatch) return;
  try {
    await startInBackground({
      ...supervisor,
      prompt: wakePrompt(eventId),
      sandbox: 'read-only',
      skill: 'codex-supervise-wake',
      requestId: wakeRequestId(eventId, dispatch.number),
      wakesFor: watchId,
      caller: USER,
      staysOnThread: true,
    });
  } catch (error) {
    // The runner files a job before it starts an agent, so with no job nothing was sent.
    if (!(error instanceof UserError) || jobStore.read(dispatch.jobId ?? '')) return;
    await editEvent(eventId, (event) => backOff(event, describeError(error)));
  }
}
