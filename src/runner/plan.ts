// Policy: turns a request into the one launch that the settings allow, or refuses it.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Agent, Launch } from '../agents/agent.ts';
import { agentNamed } from '../agents/registry.ts';
import { type Choices, skillSettings } from '../config/choices.ts';
import { readConfig } from '../config/store.ts';
import { joinTrial, stayInTrial } from '../improve/trials/arms.ts';
import { UserError } from '../system/errors.ts';
import { count } from '../system/text.ts';
import { requireThread } from '../threads/catalog.ts';
import type { Thread } from '../threads/thread.ts';
import { requireBudget } from './budget.ts';
import { quotaWarnings, refuseWhileHeld } from './limits.ts';
import { followUpServer, refuseNestedTurn } from './nesting.ts';
import type { TurnRequest } from './request.ts';
import { currentThread, handoverPrompt, resumableId, settingsOfThread, type ThreadSettings } from './resumed.ts';
import { chooseSandbox } from './sandbox.ts';
import { realFolder, workspaceRoot } from './workspace/root.ts';
import { checkWriteScope } from './workspace/write-scope.ts';

export interface Plan {
  request: TurnRequest;
  choices: Choices;
  agent: Agent;
  launch: Launch;
  /** What the thread had before this turn's arguments. */
  kept?: ThreadSettings;
  skill?: string;
  files?: string[];
  timeoutMs: number;
  trial?: Thread['trial'];
  /** The thread whose notes and settings this new one takes over. */
  continuedFrom?: string;
  warnings: string[];
}

function refuseUnlessAllowed(agent: Agent, request: TurnRequest, choices: Choices): void {
  refuseNestedTurn(request.threadId);
  if (agent.name === 'codex' && choices.usageMode === 'none') {
    throw new UserError(
      'The usage mode is "none", which blocks Codex.',
      'Go on without it. The user can change this with "tandem config set usageMode synergy".',
    );
  }
  agent.checkOverrides(request.overrides ?? {});
  if (request.budget) requireBudget(request.budget);
  if (!request.force) refuseWhileHeld(agent);
}

function refuseOverCap({ followUps = 0 }: Thread, { guardrails: { maxFollowUps } }: Choices): void {
  if (maxFollowUps === 0 || followUps < maxFollowUps) return;
  throw new UserError(
    `This thread has had ${count(followUps, 'follow-up')} in a row, which is the cap.`,
    'Tell the user where the work stands. If there is something new to say, pass "force".',
  );
}

function chooseFolder({ cwd, project }: TurnRequest, kept?: ThreadSettings): string {
  if (cwd !== undefined || !kept?.cwd) return realFolder(resolve(project ?? '', cwd ?? ''));
  if (existsSync(kept.cwd)) return realFolder(kept.cwd);
  throw new UserError(`The thread's folder ${kept.cwd} is gone.`, 'Name another with "cwd".');
}

function withFileList(prompt: string, files: string[] | undefined): string {
  if (!files) return prompt;
  const list = files.map((file) => `- ${file}\n`).join('');
  return `${prompt}\n\nChange only these files and folders:\n${list}If the task needs more, stop and say so.`;
}

/** A fresh start needs only the catalog, so any id in it will do. */
function findAsked({ threadId, afresh }: TurnRequest): { threadId?: string; thread?: Thread } {
  if (threadId === undefined) return {};
  if (afresh) return { thread: requireThread(threadId), threadId };
  const thread = currentThread(resumableId(threadId));
  return { thread, threadId: resumableId(thread?.threadId ?? threadId) };
}

export async function planTurn(request: TurnRequest): Promise<Plan> {
  const config = readConfig();
  const { thread, threadId } = findAsked(request);
  const agent = agentNamed(request.agent ?? thread?.agent);
  if (thread && agent.name !== (thread.agent ?? 'codex')) {
    throw new UserError(
      `Thread ${threadId} is not one of ${agent.label}'s.`,
      'Resume it with "tandem threads resume".',
    );
  }
  refuseUnlessAllowed(agent, request, config.choices);
  // Caps, trials, renewal and a skill's model are there to tune Codex. A session of Claude's lasts, and compacts itself.
  const isTuned = agent.name === 'codex';
  const isLimited = isTuned && !request.force && !request.hasOwnCap;
  if (isLimited && thread && request.project) refuseOverCap(thread, config.choices);

  const mayJoinTrial = threadId === undefined && isTuned;
  const { choices, trial } = mayJoinTrial ? await joinTrial(config, request) : stayInTrial(config, thread);
  const kept = threadId === undefined ? undefined : await settingsOfThread(agent, threadId, thread, choices);
  const skill = request.skill ?? kept?.skill;
  const { sandbox, warning } = chooseSandbox({ asked: request.sandbox, inherited: kept?.sandbox, skill }, choices);
  const cwd = chooseFolder(request, kept);
  const writes = sandbox !== 'read-only';
  if (writes && request.project) await checkWriteScope(cwd, { project: request.project, ...choices });

  const forSkill = skillSettings(choices, skill);
  const usual = kept ?? { ...agent.defaults(choices), ...(isTuned && forSkill) };
  const files = writes ? (request.files ?? kept?.files) : undefined;
  const longest = forSkill.freshThreadAfterTurns ?? choices.freshThreadAfterTurns ?? Number.POSITIVE_INFINITY;
  const outgrown = isLimited && thread && !request.afresh && thread.turnCount >= longest ? thread : undefined;
  const handedOver = request.afresh ? thread : outgrown;
  const prompt = handedOver ? await handoverPrompt(handedOver, request.prompt) : request.prompt;

  return {
    request,
    choices,
    agent,
    kept,
    skill,
    files,
    launch: {
      prompt: withFileList(prompt, files),
      threadId: handedOver ? undefined : threadId,
      cwd,
      workspace: agent.choosePermissions && (await workspaceRoot(cwd)),
      sandbox,
      model: request.model ?? usual.model,
      effort: request.effort ?? usual.effort,
      overrides: request.overrides,
      outputSchema: request.outputSchema,
      permissions: agent.choosePermissions?.(request, sandbox, choices),
      maxBudgetUsd: request.maxBudgetUsd,
      server: request.wakesFor === undefined ? undefined : followUpServer(),
    },
    timeoutMs: request.timeoutMs ?? forSkill.timeoutMs ?? choices.timeoutMs,
    trial,
    continuedFrom: handedOver?.threadId,
    warnings: [
      ...(warning ? [warning] : []),
      ...(outgrown ? [`After ${count(outgrown.turnCount, 'turn')}, a fresh thread took over with the notes.`] : []),
      ...(writes ? quotaWarnings(agent) : []),
    ],
  };
}
