// The companion's session: the tasks that it is sent, its thread and settings, and its status.

import { join } from 'node:path';
import { agents } from '../../agents/registry.ts';
import { readConfig } from '../../config/store.ts';
import { holdThread } from '../../runner/claim.ts';
import { findJob, startInBackground } from '../../runner/follow.ts';
import { refuseNestedTurn } from '../../runner/nesting.ts';
import { planTurn } from '../../runner/plan.ts';
import { checkMayWrite, checkRequest, type TurnRequest } from '../../runner/request.ts';
import type { TurnResult } from '../../runner/result.ts';
import { UserError } from '../../system/errors.ts';
import { readText } from '../../system/files.ts';
import { truncate } from '../../system/text.ts';
import { isWider, POLICIES } from '../../system/vocabulary.ts';
import { createFile } from '../../system/write.ts';
import { readThread, upsertThread } from '../../threads/catalog.ts';
import { COMPANION_OPENING } from '../../threads/framing.ts';
import { livePane, type Pane, refuseWhilePaneLives } from './pane/state.ts';
import { attachCommand } from './pane/tmux.ts';
import type { Companion, CompanionSettings, Place } from './store.ts';
import { readCompanion, updateCompanion, withCompanion } from './store.ts';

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

/** Sets what later tasks get. A setting that is not named stays, and one that no turn could have is refused now. */
export function openCompanion(place: Place, asked: CompanionSettings): Promise<Companion> {
  return withCompanion(place.workspace, async (companion) => {
    const named = Object.fromEntries(Object.entries(asked).filter(([, value]) => value !== undefined));
    const settings = { ...companion.settings, ...named };
    refuseNestedTurn();
    await planTurn(requestFor(place, { ...companion, settings }, { ...named, prompt: '', force: true }));

    // A read-only turn ignores the policy, so one above the cap would otherwise be refused only at the first write.
    if (asked.policy) agents.claude.settings.choosePermissions?.(asked, 'workspace-write', readConfig().settings);
    if (Object.keys(named).length > 0) refuseWhilePaneLives(place.workspace);
    return updateCompanion(place.workspace, { settings });
  });
}

/** Changing the thread during a turn would leave that turn running where no command finds it. */
export async function refuseWhileInUse({ workspace, threadId }: Companion): Promise<void> {
  refuseNestedTurn();
  refuseWhilePaneLives(workspace);
  const release = threadId ? await holdThread(threadId, 'a change of thread') : undefined;
  await release?.();
}

/** The old thread stays in the catalog and in Claude Code's history. */
export function resetCompanion({ workspace }: Place): Promise<Companion> {
  return withCompanion(workspace, async (companion) => {
    await refuseWhileInUse(companion);
    return updateCompanion(workspace, { threadId: undefined, lastJobId: undefined, settings: {} });
  });
}

export function knownSession(sessionId: string): string {
  const threadId = sessionId.trim().toLowerCase();
  if (agents.claude.threads.file(threadId)) return threadId;
  throw new UserError(
    `Claude Code has no session "${truncate(sessionId, 60)}".`,
    'Give its whole id, which /status shows inside it.',
  );
}

export async function switchThread({ workspace, cwd }: Place, threadId: string): Promise<Companion> {
  if (readConfig().settings.threads !== 'off') {
    await upsertThread(threadId, (thread) => ({
      ...thread,
      agent: 'claude',
      originatingCwd: thread.originatingCwd ?? cwd,
    }));
  }
  return updateCompanion(workspace, { threadId, lastJobId: undefined });
}

export function bindCompanion(place: Place, sessionId: string): Promise<Companion> {
  return withCompanion(place.workspace, async (companion) => {
    await refuseWhileInUse(companion);
    return switchThread(place, knownSession(sessionId));
  });
}

export interface CompanionStatus extends CompanionSettings {
  workspace: string;
  threadId?: string;
  resumeCommand?: string;
  turns?: number;
  lastJob?: { jobId: string; state: string };
  pane?: { state: Pane['state']; attachCommand: string };
}

export async function companionStatus({ workspace }: Place): Promise<CompanionStatus> {
  const companion = readCompanion(workspace);
  const { threadId } = companion;
  const [job, pane] = [await findJob(companion.lastJobId), livePane(workspace)];
  const settings = pane ?? companion.settings;
  const {
    model,
    effort,
    sandbox = 'read-only',
    policy = agents.claude.usualPolicy(sandbox, readConfig().settings),
  } = settings;
  return {
    workspace,
    threadId,
    resumeCommand: threadId && agents.claude.threads.resumeCommand?.(threadId),
    turns: threadId ? readThread(threadId)?.turnCount : 0,
    model,
    effort,
    sandbox,
    policy: sandbox === 'read-only' ? undefined : policy,
    lastJob: job && { jobId: job.jobId, state: job.outcome ?? 'running' },
    pane: pane && { state: pane.state, attachCommand: attachCommand(workspace) },
  };
}

const AGENTS_MD = `# Instructions for coding agents

Codex and Claude Code both read this file. Put the project's commands, layout and conventions here.
`;
/** Claude Code's syntax for including a file. */
const CLAUDE_MD = '@AGENTS.md\n';

export interface InitResult {
  created: string[];
  kept: string[];
  /** What is left for the user to do. */
  step?: string;
}

/** Gives both agents one file of instructions, and overwrites nothing. */
export async function initInstructions({ workspace, caller }: Place): Promise<InitResult> {
  refuseNestedTurn();
  await checkMayWrite(caller, workspace);
  const [agents, claude] = [join(workspace, 'AGENTS.md'), join(workspace, 'CLAUDE.md')];
  const result: InitResult = { created: [], kept: [] };
  result[createFile(agents, AGENTS_MD, 0o644) ? 'created' : 'kept'].push(agents);
  result[createFile(claude, CLAUDE_MD, 0o644) ? 'created' : 'kept'].push(claude);
  const isShared = readText(claude)?.includes('AGENTS.md') || readText(claude) === readText(agents);
  return isShared
    ? result
    : { ...result, step: 'Add the line "@AGENTS.md" to CLAUDE.md, so that both agents read it.' };
}
