// The one runner. Every turn of either agent, headless or in a pane, comes through `runTurn`.

import { resolve } from 'node:path';
import type { AgentEvent, Launch, Run, Transport } from '../agents/agent.ts';
import { onAbort } from '../agents/program.ts';
import { addTokens, type Row } from '../log/row.ts';
import { describeError, UserError } from '../system/errors.ts';
import { type Inbox, openInbox } from '../system/inbox.ts';
import { isoTime, steadyNow } from '../system/time.ts';
import { validate } from '../system/validate.ts';
import { type Attempt, runAttempt, withHistory } from './attempt.ts';
import { type Claim, type ClaimOptions, claimTurn, holdThread, releaseAll } from './claim.ts';
import { waitForJob } from './follow.ts';
import { type Job, jobStore, takeCancelRequest, writeJob } from './job.ts';
import { fallbackLaunch, updateHolds } from './limits.ts';
import { refuseNestedTurn } from './nesting.ts';
import { keepChosen, recordLostThread, recordRow, registerTurn, rowOf } from './record.ts';
import { checkRequest, type TurnRequest, turnArguments } from './request.ts';
import { type Answer, answerOf, readResult, type TurnResult, toResult } from './result.ts';
import { onlyReads, type WorkspaceChanges, type WorkspaceWatch, watchWorkspace } from './workspace/changes.ts';
import { outsideList } from './workspace/write-scope.ts';

/** The turn, and the retry on the fallback if there was one. */
export type Attempts = [Attempt, Attempt?];

const DEGRADED = 'The sandbox could not start, so no command ran and the answer may be a guess.';

/** The fallback's own error, such as a model that the plan lacks, would hide the limit that led to it. */
function decisiveAttempt([first, second]: Attempts): Attempt {
  const { outcome, errorKind } = second?.failure ?? {};
  return !second || (outcome === 'tool-error' && errorKind !== 'sandbox-mismatch') ? first : second;
}

function conclude({ plan, root }: Claim, job: Job, attempts: Attempts, changes?: WorkspaceChanges): Job {
  const { agent, launch, files } = plan;
  const [first, second] = attempts;
  const last = second ?? first;
  const decisive = decisiveAttempt(attempts);
  const { failure } = decisive;
  const reset = failure?.resetsAt;
  const { model, effort, sandbox = launch.sandbox, costUsd } = last.facts;
  const violations = files && changes && root ? outsideList(changes.files, files, root, launch.cwd) : [];
  return {
    ...job,
    endedAt: isoTime(),
    elapsedMs: job.steady && Math.round(steadyNow() - job.steady.start),
    outcome: failure?.outcome ?? 'ok',
    errorKind: failure?.errorKind,
    limit: failure?.limit,
    inbox: undefined,
    resetsAt: reset === undefined ? undefined : isoTime(reset),
    replacedBy: last.replacedBy,
    model,
    effort,
    sandbox,
    tokens: second?.facts.tokens ? addTokens(first.facts.tokens, second.facts.tokens) : first.facts.tokens,
    costUsd,
    contextWindow: last.contextWindow,
    degraded: last.isDegraded || undefined,
    checkpoint: changes?.files.length === 0 ? undefined : job.checkpoint,
    fileChanges: changes?.listed,
    violations: violations.length > 0 ? violations : undefined,
    warnings: [
      ...job.warnings,
      ...new Set(attempts.flatMap((attempt) => attempt?.warnings ?? [])),
      ...(changes?.warning ? [changes.warning] : []),
      ...(last.isDegraded ? [DEGRADED] : []),
      ...(sandbox !== launch.sandbox && !failure ? [`${agent.label} ran with ${sandbox}, not ${launch.sandbox}.`] : []),
    ],
  };
}

const CANCEL_POLL_MS = 200;
const SAVE_RETRY_MS = 2000;

export interface RunOptions extends ClaimOptions {
  signal?: AbortSignal;
  onEvent?: (event: AgentEvent) => void;
  /** Called once, when the job has a thread and can be waited for or cancelled. */
  onJob?: (job: Job, isReplay: boolean) => void;
  /** Adds to the row what can be told from the answer, such as a verdict. Never any of its text. */
  annotate?: (answer: Answer) => Partial<Row>;
  /** In place of the agent's headless mode. */
  transport?: Transport;
  /** The turn is a woken supervisor's reply, which alone may start inside another turn. No request can ask for this. */
  mayNest?: boolean;
}

class Turn {
  private job: Job;
  private isSaved = true;
  private ranWritingCommand = false;
  private patched: string[] | undefined;
  private readonly cancelled = new AbortController();
  private current: Run | undefined;
  private inbox: Inbox | undefined;
  private bookkeeping: Promise<void> | undefined;

  constructor(
    private readonly claim: Claim,
    private readonly options: RunOptions,
  ) {
    this.job = claim.job;
  }

  async run(): Promise<TurnResult> {
    const { root, held } = this.claim;
    const { signal } = this.options;
    const cancel = (): void => this.cancelled.abort();
    const poll = setInterval(() => takeCancelRequest(this.job.jobId) && cancel(), CANCEL_POLL_MS);
    if (signal) onAbort(signal, cancel);
    let watch: WorkspaceWatch | undefined;
    try {
      for (const text of this.job.warnings) this.options.onEvent?.({ type: 'notice', text });
      this.inbox = await this.tolerate('The turn cannot be steered', () => openInbox((message) => this.steer(message)));
      this.job = { ...this.job, inbox: this.inbox?.address };
      watch = root === undefined ? undefined : await watchWorkspace(root, this.job.jobId);
      if (watch) this.save({ checkpoint: watch.checkpoint });
      const attempts = await this.attemptWithFallback();
      const compare = (): Promise<WorkspaceChanges> | undefined => watch?.finish(this.written(attempts));
      return await this.finish(attempts, await this.tolerate('The workspace could not be compared', compare));
    } catch (error) {
      await this.tolerate('The workspace could not be compared', watch?.finish);
      // A refusal comes before the prompt is sent, so there was no turn, and its request id is free again.
      if (this.job.isStarting) jobStore.remove(this.job.jobId);
      else this.save({ outcome: 'tool-error', errorKind: 'other', endedAt: isoTime() });
      throw error;
    } finally {
      clearInterval(poll);
      this.inbox?.close();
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

  private async steer(message: unknown): Promise<void> {
    const text = validate(turnArguments.prompt, message, 'The correction', 'Correct it and send it again.');
    if (this.current?.steer) return this.current.steer(text);
    const cause = this.current
      ? `${this.claim.plan.agent.label} takes no correction while it works.`
      : 'The turn has not begun.';
    throw new UserError(cause, 'Cancel the job, and reply to its thread.');
  }

  /** The patched files, if they are provably all that the turn wrote. Only the history knows of every command it ran. */
  private written([attempt, retry]: Attempts): string[] | undefined {
    const hasHistory = attempt.threadId && this.claim.plan.agent.threads.file(attempt.threadId);
    const commands = attempt.activity.filter((item) => item.type === 'command');
    const areAllListed = hasHistory && !retry && commands.length >= (attempt.commandsAsked ?? 0);
    const isKnown = areAllListed && commands.every(({ command }) => onlyReads(command));
    return isKnown && !this.ranWritingCommand
      ? this.patched?.map((path) => resolve(attempt.launch.cwd, path))
      : undefined;
  }

  private onEvent(event: AgentEvent): void {
    if (event.type === 'command-started') this.ranWritingCommand ||= !onlyReads(event.command);
    if (event.type === 'ended') this.patched = event.patched;
    if (event.type === 'process') this.save({ agentPid: event.pid });
    if (event.type === 'thread') {
      this.job = { ...this.job, serviceTier: event.serviceTier };
      this.bookkeeping ??= this.tolerate('The thread could not be saved', () =>
        this.adopt(event.threadId.toLowerCase()),
      );
    }
    this.options.onEvent?.(event);
  }

  private async adopt(threadId: string): Promise<void> {
    const { plan, held } = this.claim;
    try {
      this.save({ threadId, isStarting: undefined });
      if (this.job.newThread && !this.options.isHeldByCaller)
        held.push(await holdThread(threadId, `job ${this.job.jobId}`));
      await registerTurn(plan, threadId);
    } finally {
      this.options.onJob?.(this.job, false);
    }
  }

  private async attempt(launch: Launch): Promise<Attempt> {
    const { agent, settings } = this.claim.plan;
    const attempt = await runAttempt(this.options.transport ?? agent.run, launch, {
      limits: settings,
      deadline: this.job.steady?.deadline ?? 0,
      signal: this.cancelled.signal,
      onRun: (run) => {
        this.current = run;
      },
      onEvent: (event) => this.onEvent(event),
    });
    await this.bookkeeping;
    const verified = await this.tolerate('The history could not be read', () => withHistory(agent, attempt));
    const { turnId } = (verified ?? attempt).facts;
    if (turnId) this.job = { ...this.job, turnIds: [...this.job.turnIds, turnId] };
    return verified ?? attempt;
  }

  private async attemptWithFallback(): Promise<Attempts> {
    const { plan } = this.claim;
    const first = await this.attempt(plan.launch);
    await this.tolerate('The thread could not be saved', () => keepChosen(plan, first));
    const launch = this.cancelled.signal.aborted ? undefined : await fallbackLaunch(plan.agent, plan.settings, first);
    if (!launch) return [first];

    const failed = first.facts.model ?? 'The default model';
    const notice = `${failed} hit a limit (${first.failure?.errorKind}), so the turn went to ${launch.model}.`;
    await this.log({ ...rowOf(plan, first), outcome: 'fallback' });
    this.job = { ...this.job, fallbackFrom: failed };
    this.warn(notice);
    this.options.onEvent?.({ type: 'notice', text: notice });
    return [first, await this.attempt(launch)];
  }

  private async log(row: Row): Promise<void> {
    const news = await this.tolerate('The turn could not be logged', () =>
      recordRow(this.claim.plan, row, this.options.trials),
    );
    if (news) this.warn(news);
  }

  private async finish(attempts: Attempts, changes?: WorkspaceChanges): Promise<TurnResult> {
    const { plan } = this.claim;
    const last = attempts[1] ?? attempts[0];
    const activity = attempts.flatMap((attempt) => attempt?.activity ?? []);
    const answer = last.failure ? undefined : answerOf(this.job, activity);
    await this.log({
      ...rowOf(plan, last),
      responseChars: answer?.content.length,
      filesChanged: changes?.files.length,
      ...(answer !== undefined && this.options.annotate?.({ ...answer, degraded: last.isDegraded })),
    });
    await this.tolerate('The incident could not be saved', () => recordLostThread(plan, last));
    // Whoever sees the job end may start the next turn at once.
    await releaseAll(this.claim.held);
    this.save(conclude(this.claim, this.job, attempts, changes));
    await this.tolerate('The limit could not be noted', () => updateHolds(plan.agent, plan.launch, this.job));
    return toResult(this.job, { activity, message: decisiveAttempt(attempts).failure?.message, ...changes });
  }
}

/** Throws a `UserError` when no turn ran. A turn that ran and failed is a result, with `error` set. */
export async function runTurn(request: TurnRequest, options: RunOptions): Promise<TurnResult> {
  if (!options.mayNest) refuseNestedTurn();
  const claim = await claimTurn(checkRequest(request), options);
  if (!('earlier' in claim)) return new Turn(claim, options).run();
  options.onJob?.(claim.earlier, true);
  const job = await waitForJob(claim.earlier.jobId, {
    signal: options.signal,
    waitMs: options.isBackground ? 0 : undefined,
  });
  return { ...readResult(job), replayed: true };
}
