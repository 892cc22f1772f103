// Policy: turns a request into the one launch that the settings allow, or refuses it. Planning writes nothing.

import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Agent, Launch, ModelChoice } from '../agents/agent.ts';
import { agentNamed } from '../agents/registry.ts';
import { type Settings, skillSettings } from '../config/settings.ts';
import { readConfig } from '../config/store.ts';
import { UserError } from '../system/errors.ts';
import { readTail } from '../system/files.ts';
import { count } from '../system/text.ts';
import { isWider, type Sandbox } from '../system/vocabulary.ts';
import { requireThread } from '../threads/catalog.ts';
import { fileLimit } from '../threads/framing.ts';
import type { Thread } from '../threads/thread.ts';
import { quotaWarnings, refuseWhileHeld, requireBudget } from './limits.ts';
import { followUpServer, nestingMark } from './nesting.ts';
import { checkMayWrite, folderOf, type TurnRequest } from './request.ts';
import { currentThread, handoverPrompt, resumableId, settingsOfThread, type ThreadSettings } from './resumed.ts';
import { realFolder, workspaceRoot } from './workspace/git.ts';

interface SandboxQuestion {
  asked?: Sandbox;
  /** The thread's own. Absent for a new thread. */
  inherited?: Sandbox;
  skill?: string;
}

/** Read-only unless asked, and never above a cap. A warning says when the turn got less than it came with. */
export function chooseSandbox(question: SandboxQuestion, settings: Settings): { sandbox: Sandbox; warning?: string } {
  const { asked, inherited, skill } = question;
  const { maxSandbox, lockSandbox } = settings;
  if (asked && isWider(asked, maxSandbox)) {
    throw new UserError(
      `The sandbox ${asked} is above the maxSandbox setting, ${maxSandbox}.`,
      `Ask for ${maxSandbox}. Only the user should raise the setting, with "tandem config set".`,
    );
  }
  if (lockSandbox && asked && inherited && isWider(asked, inherited)) {
    throw new UserError(
      `The thread began as ${inherited}, and the lockSandbox setting keeps it there.`,
      `Start a new thread for work that needs ${asked}.`,
    );
  }

  const wanted = asked ?? inherited ?? 'read-only';
  const skillCap = skillSettings(settings, skill).maxSandbox;
  const isSkillLower = skillCap !== undefined && isWider(maxSandbox, skillCap);
  const [cap, setting] = isSkillLower ? [skillCap, `skills.${skill}.maxSandbox`] : [maxSandbox, 'maxSandbox'];
  if (!isWider(wanted, cap)) return { sandbox: wanted };
  return { sandbox: cap, warning: `The sandbox was lowered from ${wanted} to ${cap} by the setting ${setting}.` };
}

/** The side of a trial that a thread is on, and the settings that this gives it. */
export interface ThreadArm {
  trial: NonNullable<Thread['trial']>;
  settings: Settings;
  /** A side of a paired comparison runs in a copy, and what it does not choose is left to the agent. */
  inCopy?: ModelChoice & Pick<Launch, 'isolation' | 'env'>;
}

export interface TurnPlan {
  request: TurnRequest;
  settings: Settings;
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

const IMAGE_SIGNATURE = /^(\x89PNG|\xff\xd8\xff|GIF8|RIFF.{4}WEBP)/s;

function refuseUnlessAllowed(agent: Agent, request: TurnRequest, settings: Settings): void {
  if (agent.isTuned && settings.usageMode === 'none') {
    throw new UserError(
      `The usage mode is "none", which blocks ${agent.label}.`,
      'Go on without it. The user can change this with "tandem config set usageMode synergy".',
    );
  }
  if (request.budget) requireBudget(request.budget);
}

function refuseOverCap({ followUps = 0 }: Thread, { guardrails: { maxFollowUps } }: Settings): void {
  if (maxFollowUps === 0 || followUps < maxFollowUps) return;
  throw new UserError(
    `This thread has had ${count(followUps, 'follow-up')} in a row, which is the cap.`,
    'Tell the user where the work stands. If there is something new to say, pass "force".',
  );
}

function chooseFolder({ cwd, caller }: TurnRequest, kept?: ThreadSettings): string {
  if (cwd !== undefined || !kept?.cwd) return realFolder(resolve(folderOf(caller), cwd ?? ''));
  if (existsSync(kept.cwd)) return realFolder(kept.cwd);
  const argument = caller.kind === 'model' ? '"cwd"' : '--cwd';
  throw new UserError(`The thread's folder ${kept.cwd} is gone.`, `Name another with ${argument}.`);
}

function withFileList(prompt: string, files: string[] | undefined): string {
  if (!files) return prompt;
  const list = files.map((file) => `- ${file}\n`).join('');
  return `${prompt}\n\n${fileLimit(list)}`;
}

/** Codex would pass over a file that it cannot read as an image, and the model would answer without it. */
function locateImage(path: string): string {
  const head = statSync(path, { throwIfNoEntry: false })?.isFile()
    ? readTail(path, 12, 12).toString('latin1')
    : undefined;
  if (head && IMAGE_SIGNATURE.test(head)) return path;
  throw new UserError(
    `${path} ${head === undefined ? 'is not a file' : 'is no PNG, JPEG, GIF or WebP image'}.`,
    'Name an image file.',
  );
}

export interface Target {
  agent: Agent;
  /** The thread to resume, and the catalog's record of it. */
  threadId?: string;
  thread?: Thread;
}

export function findTarget({ threadId: asked, afresh, agent: name }: TurnRequest): Target {
  if (asked === undefined) return { agent: agentNamed(name) };
  // A fresh start needs only the catalog, so any id in it will do.
  const thread = afresh ? requireThread(asked) : currentThread(resumableId(asked));
  const threadId = afresh ? asked : resumableId(thread?.threadId ?? asked);
  const agent = agentNamed(name ?? thread?.agent);
  if (!thread || agent === agentNamed(thread.agent)) return { agent, threadId, thread };
  throw new UserError(`Thread ${threadId} is not one of ${agent.label}'s.`, 'Resume it with "tandem threads resume".');
}

export async function planTurn(request: TurnRequest, arm?: ThreadArm): Promise<TurnPlan> {
  const { agent, thread, threadId } = findTarget(request);
  const { settings, trial, inCopy } = arm ?? { settings: readConfig().settings };
  const { caller } = request;
  refuseUnlessAllowed(agent, request, settings);
  const isLimited = agent.isTuned && !request.staysOnThread;
  if (isLimited && thread && caller.kind === 'model') refuseOverCap(thread, settings);
  const kept = threadId === undefined ? undefined : await settingsOfThread(agent, threadId, thread, settings);
  const skill = request.skill ?? kept?.skill;
  const { sandbox, warning } = chooseSandbox({ asked: request.sandbox, inherited: kept?.sandbox, skill }, settings);
  const cwd = chooseFolder(request, kept);
  const writes = sandbox !== 'read-only';
  if (writes) await checkMayWrite(caller, cwd);

  const forSkill = skillSettings(settings, skill);
  const usual = inCopy ?? kept ?? { ...agent.settings.defaults(settings), ...(agent.isTuned && forSkill) };
  const [model, effort] = [request.model ?? usual.model, request.effort ?? usual.effort];
  agent.settings.refuseUnsupported({ ...request, effort });
  if (!request.despiteHold) refuseWhileHeld(agent, model);
  const files = writes ? (request.files ?? kept?.files) : undefined;
  const longest = forSkill.freshThreadAfterTurns ?? settings.freshThreadAfterTurns ?? Number.POSITIVE_INFINITY;
  const outgrown = isLimited && thread && !request.afresh && thread.turnCount >= longest ? thread : undefined;
  const handedOver = request.afresh ? thread : outgrown;
  const prompt = handedOver ? await handoverPrompt(handedOver, request.prompt) : request.prompt;

  return {
    request,
    settings,
    agent,
    kept,
    skill,
    files,
    launch: {
      prompt: withFileList(prompt, files),
      images: request.images?.map((path) => locateImage(resolve(folderOf(caller), path))),
      threadId: handedOver ? undefined : threadId,
      cwd,
      workspace: agent.settings.choosePermissions && (await workspaceRoot(cwd)),
      sandbox,
      model,
      effort,
      overrides: request.overrides,
      outputSchema: request.outputSchema,
      permissions: agent.settings.choosePermissions?.(request, sandbox, settings),
      maxBudgetUsd: request.maxBudgetUsd,
      server: request.wakesFor === undefined ? undefined : followUpServer(),
      env: { ...inCopy?.env, ...nestingMark(request.wakesFor) },
      isolation: inCopy?.isolation,
    },
    timeoutMs: request.timeoutMs ?? forSkill.timeoutMs ?? settings.timeoutMs,
    trial,
    continuedFrom: handedOver?.threadId,
    warnings: [
      ...(warning ? [warning] : []),
      ...(outgrown ? [`After ${count(outgrown.turnCount, 'turn')}, a fresh thread took over with the notes.`] : []),
      ...(writes ? quotaWarnings(agent, 'edits may stop half done') : []),
    ],
  };
}
