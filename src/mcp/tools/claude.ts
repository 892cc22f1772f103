// The companion's three tools. Codex approves tools one by one, so everything that can give Claude Code more rights is
// kept out of the first. Their names have underscores because Codex turns a hyphen into one.

import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { followJob } from '../../runner/follow.ts';
import { turnArguments } from '../../runner/request.ts';
import type { TurnResult } from '../../runner/result.ts';
import { UserError } from '../../system/errors.ts';
import { MINUTE_MS } from '../../system/time.ts';
import { checkCompact, startCompact } from '../../workflows/companion/compact.ts';
import { closePane, openPane, readScreen, sendRaw, startPaneTask } from '../../workflows/companion/pane/control.ts';
import {
  bindCompanion,
  companionStatus,
  initInstructions,
  latestJobId,
  openCompanion,
  resetCompanion,
  startTask,
} from '../../workflows/companion/session.ts';
import { companionSettingsSchema, type Place, placeOf } from '../../workflows/companion/store.ts';
import { type CallContext, defineTool, described, type Reply, required } from '../tool.ts';
import { cancelCall, toReply, waitArguments, waitCall } from '../turns.ts';

/** Below the time limit for a tool that the installer gives Codex. */
const LONGEST_TASK_WAIT_MS = 25 * MINUTE_MS;
const WAIT_HINT = 'the claude tool, action "wait",';

const settingArguments = companionSettingsSchema.shape;

const placeFor = (cwd: string | undefined, { caller }: CallContext): Promise<Place> =>
  placeOf(resolve(caller.project, cwd ?? ''), caller);

/** Passing over a setting would leave the caller believing in rights that are not in effect. */
function refuseSettings(input: object, action: string): void {
  const [name] = Object.keys(companionSettingsSchema.parse(input));
  if (name) throw new UserError(`The action "${action}" takes no "${name}".`, 'Give it to "open".');
}

/** The task runs on if the wait is over first, and is cancelled with the call. */
async function answerTo(started: TurnResult, { signal }: CallContext, waitMs = LONGEST_TASK_WAIT_MS): Promise<Reply> {
  const result = await followJob(started, { signal, waitMs: Math.min(waitMs, LONGEST_TASK_WAIT_MS) });
  return toReply(result, { waitTool: WAIT_HINT });
}

const { cwd, skill, timeoutMs, force } = turnArguments;

export const claudeTool = defineTool({
  name: 'claude',
  description:
    'Give Claude Code a task in its lasting session. send returns the answer; start returns a jobId for wait. ' +
    'Read-only unless claude_session opened it with more.',
  input: {
    action: z._default(
      z.enum(['send', 'start', 'wait', 'events', 'result', 'cancel', 'status', 'compact-check', 'compact']),
      'send',
    ),
    prompt: described(z.optional(turnArguments.prompt), 'The task; for compact, what to keep'),
    jobId: described(z.optional(z.string()), 'The latest unless named'),
    ...waitArguments,
    ...settingArguments,
    timeoutMs,
    maxBudgetUsd: described(z.optional(z.number().check(z.positive())), 'For this task only'),
    skill,
    force: described(force, 'Override the hold after a usage limit'),
    cwd,
  },
  async run(input, context) {
    const { action, cwd, prompt, jobId, cursor, offset, waitMs, ...task } = input;
    const place = await placeFor(cwd, context);
    const look = (waitMs: number): Promise<Reply> =>
      waitCall({ jobId: jobId ?? latestJobId(place), cursor, offset, waitMs, waitTool: WAIT_HINT }, context);
    switch (action) {
      case 'send':
      case 'start': {
        const started = await startTask(place, { ...task, prompt: required(prompt, 'prompt', action) });
        return answerTo(started, context, action === 'start' ? 0 : waitMs);
      }
      case 'wait':
        return look(Math.min(waitMs ?? 5 * MINUTE_MS, LONGEST_TASK_WAIT_MS));
      case 'events':
      case 'result':
        return look(0);
      case 'cancel':
        return cancelCall(jobId ?? latestJobId(place));
      case 'status':
        return { data: await companionStatus(place) };
      case 'compact-check':
        return { data: await checkCompact(place) };
      case 'compact':
        return answerTo(await startCompact(place, prompt), context, waitMs);
    }
  },
});

export const sessionTool = defineTool({
  name: 'claude_session',
  description:
    'open sets the rights and model of later tasks. reset forgets the session. bind adopts sessionId. ' +
    'init creates AGENTS.md and CLAUDE.md.',
  input: {
    action: z.enum(['open', 'reset', 'bind', 'init']),
    ...settingArguments,
    sessionId: z.optional(z.string()),
    cwd,
  },
  async run(input, context) {
    const { action, cwd, sessionId, ...settings } = input;
    const place = await placeFor(cwd, context);
    if (action !== 'open') refuseSettings(settings, action);
    if (action === 'init') return { data: await initInstructions(place) };
    if (action === 'reset') await resetCompanion(place);
    if (action === 'bind' || (action === 'open' && sessionId))
      await bindCompanion(place, required(sessionId, 'sessionId', action));
    if (action === 'open') await openCompanion(place, settings);
    return { data: await companionStatus(place) };
  },
});

export const paneTool = defineTool({
  name: 'claude_pane',
  description: 'The same session in tmux, for the user to watch. Wait for or cancel its tasks with the claude tool.',
  input: {
    action: z.enum(['open', 'send', 'start', 'keys', 'screen', 'close']),
    prompt: z.optional(turnArguments.prompt),
    text: described(z.optional(z.string()), 'Typed as it is, before keys'),
    keys: described(z.optional(z.array(z.string()).check(z.maxLength(100))), 'tmux names, such as Escape'),
    ...settingArguments,
    resume: described(z.optional(z.string()), 'A session id'),
    continue: z.optional(z.boolean()),
    replace: described(z.optional(z.boolean()), 'End a live pane first'),
    timeoutMs,
    waitMs: waitArguments.waitMs,
    cwd,
  },
  async run(input, context) {
    const { action, cwd, prompt, text, keys, timeoutMs, waitMs, ...options } = input;
    const place = await placeFor(cwd, context);
    if (action === 'open') return { data: await openPane(place, options) };
    refuseSettings(options, action);
    if (action === 'close') return { data: { closed: await closePane(place) } };
    if (action === 'keys') await sendRaw(place, text, keys);
    if (action === 'keys' || action === 'screen') return { data: { screen: await readScreen(place) } };
    const task = { prompt: required(prompt, 'prompt', action), timeoutMs };
    return answerTo(await startPaneTask(place, task), context, action === 'start' ? 0 : waitMs);
  },
});
