// The one runner. The CLI, the bridge, background jobs and workflows all come through `runTurn`.

import type { AgentEvent, Launch } from '../agents/agent.ts';
import type { Row } from '../log/row.ts';
import { describeError } from '../system/errors.ts';
import { isoTime } from '../system/time.ts';
import { runAttempt } from './attempt.ts';
import { type Claim, claimTurn, holdThread, releaseAll } from './claim.ts';
import { type Attempts, conclude, decisiveAttempt } from './conclude.ts';
import { waitForJob } from './follow.ts';
import type { Job } from './job.ts';
import { jobStore, takeCancelRequest, writeJob } from './job.ts';
import { fallbackLaunch, noteEnding } from './limits.ts';
import { keepModel, recordLostThread, recordRow, registerTurn, rowOf } from './record.ts';
import { checkRequest, type TurnRequest } from './request.ts';
import { answerOf, readResult, type TurnResult, toResult } from './result.ts';
import { type VerifiedAttempt, verify } from './verify.ts';
import { type WorkspaceChanges, type WorkspaceWatch, watchWorkspace } from './workspace/changes.ts';

const CANCEL_POLL_MS = 200;
const SAVE_RETRY_MS = 2000;

export interface TurnHooks {
  signal?: AbortSignal;
  onEvent?: (event: AgentEvent) => void;
  /** Called once, when the job has a thread and can be waited for or cancelled. */
  onJob?: (job: Job, isReplay: boolean) => void;
  /** Adds to the row what can be told from the answer, such as a verdict. Never any of its text. */
  annotate?: (answer: string, isDegraded: boolean) => Partial<Row>;
  isBackground?: boolean;
}

class Turn {
  private job: Job;
  private isSaved = true;
  private readonly cancelled = new AbortController();
  private bookkeeping: Promise<void> | undefined;

  constructor(
    private readonly claim: Claim,
    private readonly hooks: TurnHooks,
  ) {
    this.job = claim.job;
  }

  async run(): Promise<TurnResult> {
    const { root, held } = this.claim;
    const { signal } = this.hooks;
    const cancel = (): void => this.cancelled.abort();
    const poll = setInterval(() => takeCancelRequest(this.job.jobId) && cancel(), CANCEL_POLL_MS);
    signal?.addEventListener('abort', cancel);
    if (signal?.aborted) cancel();
    let watch: WorkspaceWatch | undefined;
    try {
      for (const text of this.job.warnings) this.hooks.onEvent?.({ type: 'notice', text });
      watch = root === undefined ? undefined : await watchWorkspace(root);
      const attempts = await this.attemptWithFallback();
      return await this.finish(attempts, await this.tolerate('The workspace could not be compared', watch?.finish));
    } catch (error) {
      // With no agent started there was no turn, and its request id is free again.
      if (this.job.agentPid === undefined) jobStore.remove(this.job.jobId);
      else this.save({ outcome: 'tool-error', errorKind: 'other', endedAt: isoTime() });
      throw error;
    } finally {
      clearInterval(poll);
      signal?.removeEventListener('abort', cancel);
      await this.tolerate('The copy of the workspace could not be removed', watch?.dispose);
      await releaseAll(held);
      this.keepSaving();
    }
  }

  /** A job that cannot be written must not cost the user an answer that is already paid for. */
  private save(fields: Partial<Job>): void {
    this.job = { ...this.job, ...fields };
    try {
      writeJob(this.job);
      this.isSaved = true;
    } catch (error) {
      const warning = `The job could not be saved: ${describeError(error)}`;
      if (!this.job.warnings.includes(warning)) this.warn(warning);
      this.isSaved = false;
    }
  }

  /** Until the job is on the disk, other processes take it for running, so a server that lives on keeps trying. */
  private keepSaving(): void {
    const retry = (): void => {
      this.save({});
      this.keepSaving();
    };
    if (!this.isSaved) setTimeout(retry, SAVE_RETRY_MS).unref();
  }

  private warn(warning: string): void {
    this.job = { ...this.job, warnings: [...this.job.warnings, warning] };
  }

  /** A fault in Tandem's own records must not cost the user an answer that is already paid for. */
  private async tolerate<T>(what: string, work?: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await work?.();
    } catch (error) {
      this.warn(`${what}: ${describeError(error)}`);
      return undefined;
    }
  }

  private onEvent(event: AgentEvent): void {
    if (event.type === 'thread') {
      this.bookkeeping ??= this.tolerate('The thread could not be saved', () =>
        this.adopt(event.threadId.toLowerCase()),
      );
    }
    this.hooks.onEvent?.(event);
  }

  private async adopt(threadId: string): Promise<void> {
    const { plan, held } = this.claim;
    try {
      this.save({ threadId, isStarting: undefined });
      if (this.job.newThread) held.push(await holdThread(threadId, `job ${this.job.jobId}`));
      await registerTurn(plan, threadId);
    } finally {
      this.hooks.onJob?.(this.job, false);
    }
  }

  private async attempt(launch: Launch): Promise<VerifiedAttempt> {
    const { agent, choices, request } = this.claim.plan;
    const attempt = await runAttempt(agent, launch, {
      limits: choices,
      wakesFor: request.wakesFor,
      deadline: this.job.steady?.deadline ?? 0,
      signal: this.cancelled.signal,
      onStart: (agentPid) => this.save({ agentPid }),
      onEvent: (event) => this.onEvent(event),
    });
    await this.bookkeeping;
    const verified = await this.tolerate('The history could not be read', () => verify(agent, attempt));
    const { turnId } = verified?.facts ?? {};
    if (turnId) this.job = { ...this.job, turnIds: [...this.job.turnIds, turnId] };
    return verified ?? { ...attempt, tookPrompt: false, isDegraded: false };
  }

  private async attemptWithFallback(): Promise<Attempts> {
    const { plan } = this.claim;
    const first = await this.attempt(plan.launch);
    await this.tolerate('The thread could not be saved', () => keepModel(plan, first));
    const launch = this.cancelled.signal.aborted ? undefined : await fallbackLaunch(plan, first);
    if (!launch) return [first];

    const failed = first.facts.model ?? 'The default model';
    const notice = `${failed} hit a limit (${first.failure?.errorKind}), so the turn went to ${launch.model}.`;
    await this.log({ ...rowOf(plan, first), outcome: 'fallback' });
    this.job = { ...this.job, fallbackFrom: failed };
    this.warn(notice);
    this.hooks.onEvent?.({ type: 'notice', text: notice });
    return [first, await this.attempt(launch)];
  }

  private async log(row: Row): Promise<void> {
    const news = await this.tolerate('The turn could not be logged', () => recordRow(this.claim.plan, row));
    if (news) this.warn(news);
  }

  private async finish(attempts: Attempts, changes?: WorkspaceChanges): Promise<TurnResult> {
    const { plan } = this.claim;
    const last = attempts[1] ?? attempts[0];
    const activity = attempts.flatMap((attempt) => attempt?.activity ?? []);
    const answer = last.failure ? undefined : answerOf(this.job, activity);
    await this.log({
      ...rowOf(plan, last),
      responseChars: answer?.length,
      filesChanged: changes?.files.length,
      ...(answer !== undefined && this.hooks.annotate?.(answer, last.isDegraded)),
    });
    await this.tolerate('The incident could not be saved', () => recordLostThread(plan, last));
    // Whoever sees the job end may start the next turn at once.
    await releaseAll(this.claim.held);
    this.save(conclude(this.claim, this.job, attempts, changes));
    await this.tolerate('The limit could not be noted', () => noteEnding(plan.agent, this.job));
    return toResult(this.job, { activity, message: decisiveAttempt(attempts).failure?.message, ...changes });
  }
}

/** Throws a `UserError` when no turn ran. A turn that ran and failed is a result, with `error` set. */
export async function runTurn(request: TurnRequest, hooks: TurnHooks = {}): Promise<TurnResult> {
  const claim = await claimTurn(checkRequest(request), hooks.isBackground ?? false);
  if (!('earlier' in claim)) return new Turn(claim, hooks).run();
  hooks.onJob?.(claim.earlier, true);
  const job = await waitForJob(claim.earlier.jobId, {
    signal: hooks.signal,
    waitMs: hooks.isBackground ? 0 : undefined,
  });
  return { ...readResult(job), replayed: true };
}
