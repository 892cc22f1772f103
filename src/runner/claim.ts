// What a turn takes for itself before it starts: its request id, its thread and, to write, its workspace.

import { keyedHash } from '../log/fingerprint.ts';
import type { Row } from '../log/row.ts';
import { UserError } from '../system/errors.ts';
import { acquireLock, type Release } from '../system/lock.ts';
import { beginsNow, type Job, jobIdFor, jobStore, writeJob } from './job.ts';
import { findTarget, planTurn, type Target, type ThreadArm, type TurnPlan } from './plan.ts';
import { callOf, folderOf, type TurnRequest } from './request.ts';
import { workspaceRoot } from './workspace/git.ts';
import { acquireLease } from './workspace/lease.ts';

/** All that the runner knows of trials. Whoever starts a turn supplies it. */
export interface Trials {
  /** Calls `claim` with the arm that the turn's thread is on, if any. A new thread's is kept only if the claim succeeds. */
  withArm: (request: TurnRequest, target: Target, claim: (arm?: ThreadArm) => Promise<Claim>) => Promise<Claim>;
  /** Counts a turn of a thread that has an arm. Returns a sentence for the user if the trial ends with it. */
  count: (trial: ThreadArm['trial'], row: Row) => Promise<string | undefined>;
}

export interface ClaimOptions {
  trials: Trials;
  isBackground?: boolean;
  /** The calling process holds the thread and the workspace already, as a pane's host does. */
  isHeldByCaller?: boolean;
}

export interface Claim {
  plan: TurnPlan;
  job: Job;
  /** The leased workspace of a write turn. */
  root?: string;
  /** Given back when the turn ends. */
  held: Release[];
}

/** Codex's older versions would let two turns write to one history. `holder` is shown to the next who tries. */
export function holdThread(threadId: string, holder: string): Promise<Release> {
  return acquireLock(`turn-${threadId}`, {
    purpose: holder,
    whenHeld: ({ purpose }) =>
      new UserError(`Thread ${threadId} is in use by ${purpose}.`, 'Wait for it, or cancel it.'),
  });
}

export async function releaseAll(held: Release[]): Promise<void> {
  await Promise.all(held.splice(0).map((release) => release()));
}

/** Tells a repeated request from a new one. A repeat may come from another session, with more time or with `force`. */
function inputHash(request: TurnRequest): string {
  const { timeoutMs, staysOnThread, despiteHold, reviewed, reviewedCommit, askedAs, caller, cwd, ...rest } = request;
  const input = { ...rest, prompt: askedAs ?? rest.prompt };
  return keyedHash(JSON.stringify([input, cwd ?? (input.threadId ? null : folderOf(caller))]));
}

async function claimPlanned(jobId: string, plan: TurnPlan, options: ClaimOptions): Promise<Claim> {
  const { isBackground = false, isHeldByCaller } = options;
  const { request } = plan;
  const { threadId, cwd, sandbox, model, effort, isolation } = plan.launch;
  const holder = `job ${jobId}${plan.skill ? ` (${plan.skill})` : ''}`;
  const held: Release[] = [];
  try {
    if (threadId && !isHeldByCaller) held.push(await holdThread(threadId, holder));
    // Nobody else works in a throw-away copy, and nothing of it is kept for an undo.
    const root = sandbox === 'read-only' || isolation ? undefined : await workspaceRoot(cwd);
    if (root && !isHeldByCaller) held.push(await acquireLease(root, holder));
    const job: Job = {
      jobId,
      agent: plan.agent.name,
      ...beginsNow(plan.timeoutMs),
      isBackground,
      inputHash: request.requestId && inputHash(request),
      toolUseId: callOf(request).toolUseId,
      skill: plan.skill,
      isReview: request.isReview,
      reviewed: request.reviewed,
      hasSchema: plan.launch.outputSchema && true,
      isStarting: true,
      threadId,
      newThread: threadId === undefined,
      cwd,
      sandbox,
      model,
      effort,
      turnIds: [],
      warnings: plan.warnings,
      continuedFrom: plan.continuedFrom,
    };
    // A home that cannot hold the job refuses the turn here, before anything is paid for.
    return { plan, root, held, job: writeJob(job) };
  } catch (error) {
    await releaseAll(held);
    throw error;
  }
}

/** Refuses, or claims, or finds the job that an earlier call with this request id began. */
export function claimTurn(request: TurnRequest, options: ClaimOptions): Promise<Claim | { earlier: Job }> {
  const jobId = jobIdFor(request.requestId);
  const claimAnew = (): Promise<Claim> =>
    options.trials.withArm(request, findTarget(request), async (arm) =>
      claimPlanned(jobId, await planTurn(request, arm), options),
    );
  if (request.requestId === undefined) return claimAnew();
  return jobStore.locked(jobId, async () => {
    const earlier = jobStore.read(jobId);
    if (!earlier) return claimAnew();
    if (earlier.inputHash === inputHash(request)) return { earlier };
    throw new UserError(
      `The requestId "${request.requestId}" was used for other input, in job ${jobId}.`,
      'Use a new id for a new request.',
    );
  });
}
