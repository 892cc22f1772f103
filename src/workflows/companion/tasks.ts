// The companion's tasks: the role that comes before them, and the request that each becomes.

import { agents } from '../../agents/registry.ts';
import { readConfig } from '../../config/store.ts';
import { startInBackground } from '../../runner/detach.ts';
import { checkRequest, type TurnRequest } from '../../runner/request.ts';
import type { TurnResult } from '../../runner/result.ts';
import { UserError } from '../../system/errors.ts';
import { isWider, POLICIES } from '../../system/vocabulary.ts';
import { COMPANION_OPENING } from '../../threads/framing.ts';
import { refuseWhilePaneLives } from './pane/state.ts';
import {
  type Companion,
  type CompanionSettings,
  type Place,
  readCompanion,
  updateCompanion,
  withCompanion,
} from './store.ts';

const ROLE = `${COMPANION_OPENING}. OpenAI Codex leads the work and sends you tasks through Tandem, all in this one conversation.
- Do the task as given, and no more. Follow the project's instructions.
- Your last message goes back to Codex: give the result first, then what you changed or checked, then what is open.
- Nobody can answer a question during a task. State your assumption, or stop and say what you need.
- Your rights can differ from task to task. If a tool is denied, say so instead of working around it.
- Do not hand work to Codex.

Task:
`;

/** Read from the transcript, since the user can also clear or compact the session, which drops the role. */
function knowsRole(threadId: string): boolean {
  const { turns, compactedAt = 0 } = agents.claude.sessions.read(threadId);
  // A prompt that was interrupted before any answer is taken back.
  return turns.some(
    ({ prompt, startedAt, facts }) => startedAt > compactedAt && facts.tokens && prompt.includes(COMPANION_OPENING),
  );
}

export function withRole(task: string, threadId: string | undefined): string {
  return agents.claude.sessions.isCompactCommand(task) || (threadId && knowsRole(threadId)) ? task : ROLE + task;
}

const SKILL = 'claude-companion';

export type Task = CompanionSettings &
  Pick<TurnRequest, 'prompt' | 'skill' | 'timeoutMs' | 'maxBudgetUsd'> & { force?: boolean };

/** Codex asks the user before it opens a companion, but not before each task. So a model's task cannot widen it. */
function refuseWider(
  asked: CompanionSettings,
  { sandbox = 'read-only', policy = readConfig().settings.companion.policy }: CompanionSettings,
): void {
  const isPolicyWider = asked.policy && POLICIES.indexOf(asked.policy) > POLICIES.indexOf(policy);
  if (!isPolicyWider && !(asked.sandbox && isWider(asked.sandbox, sandbox))) return;
  throw new UserError(
    `The companion is open as ${sandbox === 'read-only' ? sandbox : `${sandbox} (${policy})`}, and a task cannot widen that.`,
    'Open it with more rights first: claude_session, action "open".',
  );
}

/** The request for a task, with the companion's settings where the task names none. */
export function requestFor(
  { cwd, caller }: Place,
  { threadId, settings }: Companion,
  { force, ...task }: Task,
): TurnRequest {
  const { maxSandbox } = readConfig().settings;
  const { sandbox = 'read-only' } = settings;
  return {
    ...task,
    agent: 'claude',
    threadId,
    cwd,
    caller,
    despiteHold: force,
    skill: task.skill ?? SKILL,
    sandbox: task.sandbox ?? (isWider(sandbox, maxSandbox) ? maxSandbox : sandbox),
    policy: task.policy ?? settings.policy,
    model: task.model ?? settings.model,
    effort: task.effort ?? settings.effort,
  };
}

/** Returns once the turn has its thread. */
export function startTask(place: Place, task: Task): Promise<TurnResult> {
  const { workspace, caller } = place;
  return withCompanion(workspace, async (companion) => {
    refuseWhilePaneLives(workspace);
    if (caller.kind === 'model') refuseWider(task, companion.settings);
    const request = checkRequest(requestFor(place, companion, task));
    const result = await startInBackground({ ...request, prompt: withRole(task.prompt, companion.threadId) });
    await updateCompanion(workspace, { threadId: companion.threadId ?? result.threadId, lastJobId: result.jobId });
    return result;
  });
}

export function latestJobId({ workspace }: Place): string {
  const { lastJobId } = readCompanion(workspace);
  if (lastJobId) return lastJobId;
  throw new UserError(`The companion of ${workspace} has had no task yet.`, 'Send it one.');
}
