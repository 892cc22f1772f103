import { resolve } from 'node:path';
import { cancelJob, waitForJob } from '../runner/follow.ts';
import { hasEnded } from '../runner/job.ts';
import { readResult, type TurnResult } from '../runner/result.ts';
import { UserError } from '../system/errors.ts';
import { MINUTE_MS } from '../system/time.ts';
import { checkCompact, startCompact } from '../workflows/companion/compact.ts';
import { initInstructions } from '../workflows/companion/init.ts';
import { closePane, openPane, readScreen, sendRaw, startPaneTask } from '../workflows/companion/pane/control.ts';
import { bindCompanion, openCompanion, resetCompanion } from '../workflows/companion/session.ts';
import { companionStatus } from '../workflows/companion/status.ts';
import { type Place, placeOf, settingsSchema } from '../workflows/companion/store.ts';
import { latestJobId, startTask } from '../workflows/companion/tasks.ts';
import { cancelCall, waitCall } from './job-call.ts';
import { toReply } from './reply.ts';
import type { CallContext, Reply } from './tool.ts';
import type { PaneInput, SessionInput, TaskInput } from './tools/claude.ts';

/** Below the time limit for a tool that the installer gives Codex. */
const LONGEST_WAIT_MS = 25 * MINUTE_MS;
const waitTool = 'the claude tool, action "wait",';

const placeFor = (cwd: string | undefined, { caller: { project } }: CallContext): Promise<Place> =>
  placeOf(resolve(project, cwd ?? ''), project);

function required(value: string | undefined, name: string): string {
  if (value !== undefined) return value;
  throw new UserError(`The action needs "${name}".`, 'Correct it and call again.');
}

/** Passing over a setting would leave the caller believing in rights that are not in effect. */
function refuseSettings(input: object, action: string): void {
  const [name] = Object.keys(settingsSchema.parse(input));
  if (name) throw new UserError(`The action "${action}" takes no "${name}".`, 'Give it to "open".');
}

/** The task runs on if the wait is over first, and is cancelled with the call. */
async function answerTo(started: TurnResult, { signal }: CallContext, waitMs = LONGEST_WAIT_MS): Promise<Reply> {
  if (started.outcome !== 'unknown' || waitMs === 0) return toReply(started, { waitTool });
  const job = await waitForJob(started.jobId, { signal, waitMs: Math.min(waitMs, LONGEST_WAIT_MS) });
  return toReply(readResult(signal.aborted && !hasEnded(job) ? await cancelJob(job.jobId) : job), { waitTool });
}

export async function taskCall(input: TaskInput, context: CallContext): Promise<Reply> {
  const { action, cwd, prompt, jobId, cursor, offset, waitMs, ...task } = input;
  const { tool } = context.caller;
  const place = await placeFor(cwd, context);
  const look = (waitMs: number): Promise<Reply> =>
    waitCall({ jobId: jobId ?? latestJobId(place), cursor, offset, waitMs, waitTool }, context);
  switch (action) {
    case 'send':
    case 'start': {
      const started = await startTask(place, { ...task, prompt: required(prompt, 'prompt'), tool });
      return answerTo(started, context, action === 'start' ? 0 : waitMs);
    }
    case 'wait':
      return look(Math.min(waitMs ?? 5 * MINUTE_MS, LONGEST_WAIT_MS));
    case 'events':
    case 'result':
      return look(0);
    case 'cancel':
      return cancelCall(jobId ?? latestJobId(place));
    case 'status':
      return { data: { ...(await companionStatus(place)) } };
    case 'compact-check':
      return { data: { ...(await checkCompact(place)) } };
    case 'compact':
      return answerTo(await startCompact(place, prompt, tool), context, waitMs);
  }
}

export async function sessionCall(input: SessionInput, context: CallContext): Promise<Reply> {
  const { action, cwd, sessionId, ...settings } = input;
  const place = await placeFor(cwd, context);
  if (action !== 'open') refuseSettings(settings, action);
  if (action === 'init') return { data: { ...(await initInstructions(place)) } };
  if (action === 'reset') await resetCompanion(place);
  if (action === 'bind' || (action === 'open' && sessionId))
    await bindCompanion(place, required(sessionId, 'sessionId'));
  if (action === 'open') await openCompanion(place, settings);
  return { data: { ...(await companionStatus(place)) } };
}

export async function paneCall(input: PaneInput, context: CallContext): Promise<Reply> {
  const { action, cwd, prompt, text, keys, timeoutMs, waitMs, ...options } = input;
  const place = await placeFor(cwd, context);
  if (action === 'open') return { data: { ...(await openPane(place, options)) } };
  refuseSettings(options, action);
  if (action === 'close') return { data: { closed: await closePane(place) } };
  if (action === 'keys') await sendRaw(place, text, keys);
  if (action === 'keys' || action === 'screen') return { data: { screen: await readScreen(place) } };
  const task = { prompt: required(prompt, 'prompt'), timeoutMs, tool: context.caller.tool };
  return answerTo(await startPaneTask(place, task), context, action === 'start' ? 0 : waitMs);
}
