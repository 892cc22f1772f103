// What a turn takes for itself before it starts: its request id, its thread and, to write, its workspace.

import { keyedHash } from '../log/fingerprint.ts';
import { UserError } from '../system/errors.ts';
import { acquireLock, type Release } from '../system/lock.ts';
import type { Job } from './job.ts';
import { beginsNow, jobIdFor, jobStore, writeJob } from './job.ts';
import { type Plan, planTurn } from './plan.ts';
import type { TurnRequest } from './request.ts';
import { acquireLease } from './workspace/lease.ts';
import { workspaceRoot } from './workspace/root.ts';

export interface Claim {
  plan: Plan;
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

/** How long to wait, and who is asking, make no other request. */
function inputHash(request: TurnRequest): string {
  const { timeoutMs, force, tool, toolUseId, project, cwd, ...input } = request;
  return keyedHash(JSON.stringify([input, cwd ?? (input.threadId ? null : (project ?? process.cwd()))]));
}

async function claimAnew(jobId: string, request: TurnRequest, isBackground: boolean): Promise<Claim> {
  const plan = await planTurn(request);
  const { threadId, cwd, sandbox, model, effort } = plan.launch;
  const holder = `job ${jobId}${plan.skill ? ` (${plan.skill})` : ''}`;
  const held: Release[] = [];
  try {
    if (threadId) held.push(await holdThread(threadId, holder));
    const root = sandbox === 'read-only' ? undefined : await workspaceRoot(cwd);
    if (root) held.push(await acquireLease(root, holder));
    const job: Job = {
      jobId,
      agent: plan.agent.name,
      ...beginsNow(plan.timeoutMs),
      isBackground,
      inputHash: request.requestId && inputHash(request),
      toolUseId: request.toolUseId,
      skill: plan.skill,
      isReview: plan.request.isReview,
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
export function claimTurn(request: TurnRequest, isBackground: boolean): Promise<Claim | { earlier: Job }> {
  const jobId = jobIdFor(request.requestId);
  if (request.requestId === undefined) return claimAnew(jobId, request, isBackground);
  return jobStore.locked(jobId, async () => {
    const earlier = jobStore.read(jobId);
    if (!earlier) return claimAnew(jobId, request, isBackground);
    if (earlier.inputHash === inputHash(request)) return { earlier };
    throw new UserError(
      `The requestId "${request.requestId}" was used for other input, in job ${jobId}.`,
      'Use a new id for a new request.',
    );
  });
}
