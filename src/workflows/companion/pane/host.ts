// The process in the pane. It runs Claude Code, holds its thread and workspace, follows its hooks, and runs its tasks.

import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import type { AgentEvent, Transport } from '../../../agents/agent.ts';
import { agents, type Signal } from '../../../agents/registry.ts';
import { holdThread } from '../../../runner/claim.ts';
import type { Job } from '../../../runner/job.ts';
import { markAgent, refuseNestedTurn } from '../../../runner/nesting.ts';
import { planTurn, type TurnPlan } from '../../../runner/plan.ts';
import { checkRequest, type TurnRequest } from '../../../runner/request.ts';
import { type TurnResult, toResult } from '../../../runner/result.ts';
import { acquireLease } from '../../../runner/workspace/lease.ts';
import { UserError } from '../../../system/errors.ts';
import { stampOfFile } from '../../../system/files.ts';
import { openInbox } from '../../../system/inbox.ts';
import type { Release } from '../../../system/lock.ts';
import { thisProcess } from '../../../system/process.ts';
import { delegate } from '../../delegate.ts';
import { switchThread, withRole } from '../session.ts';
import { companionSettingsSchema, type Place, readCompanion, updateCompanion } from '../store.ts';
import { clearPane, followEvents, type Pane, savePane } from './state.ts';
import { attachCommand, pasteText, pressKeys, stopServer } from './tmux.ts';

const POLL_MS = 100;
const HOLDER = 'a visible pane';
/** The input box takes keys only a moment after the session has started. */
const SETTLE_MS = 500;

class Host {
  private pane: Pane;
  private releaseThread: Release | undefined;
  private task: { signals: Signal[]; stop: AbortController; done: Promise<unknown> } | undefined;
  private compactingSince: number | undefined;
  private transcriptStamp: string | undefined;
  private readonly leftOut: string[];
  private readonly denyRules: string[];

  constructor(
    private readonly place: Place,
    private readonly plan: TurnPlan,
  ) {
    const settings = companionSettingsSchema.parse({ ...plan.launch, ...plan.launch.permissions });
    this.pane = { host: thisProcess(), inbox: '', state: 'starting', ...settings };
    this.leftOut = agents.claude.terminal.outsideInstructions(plan.launch);
    this.denyRules = agents.claude.terminal.denyRules(plan.launch);
  }

  save(fields: Partial<Pane>): void {
    this.pane = { ...this.pane, ...fields };
    savePane(this.place.workspace, this.pane);
  }

  /** `/clear` and `/resume` change the thread. Throws if a headless turn has the new one. */
  async hold(threadId: string | undefined): Promise<void> {
    if (threadId === this.pane.threadId) return;
    await this.releaseThread?.();
    this.releaseThread = undefined;
    this.releaseThread = threadId ? await holdThread(threadId, HOLDER) : undefined;
    this.pane = { ...this.pane, threadId };
  }

  /** A session in which nothing was said has no transcript, and could not be resumed. */
  private async bind(isTask: boolean): Promise<void> {
    const { threadId } = this.pane;
    const { workspace } = this.place;
    if (!threadId || readCompanion(workspace).threadId === threadId) return;
    if (isTask) await updateCompanion(workspace, { threadId });
    else if (agents.claude.threads.file(threadId)) await switchThread(this.place, threadId);
    else await updateCompanion(workspace, { threadId: undefined, lastJobId: undefined });
  }

  private becomeIdle(): void {
    this.compactingSince = undefined;
    this.save({ state: 'idle' });
  }

  private refuseUnlessIdle(): string {
    const { state, threadId } = this.pane;
    if (state === 'busy') throw new UserError('Claude Code is at work in the pane.', 'Wait for it, or cancel it.');
    if (state === 'idle' && threadId) return threadId;
    throw new UserError(
      'Claude Code waits at a dialog.',
      `The user can answer it: ${attachCommand(this.place.workspace)}`,
    );
  }

  /** Claude Code reads its instructions again after `/clear` or a compaction, but its exclusions only at the start. */
  private refuseNewOutsideInstructions(): void {
    const added = agents.claude.terminal
      .outsideInstructions(this.plan.launch)
      .find((path) => !this.leftOut.includes(path));
    if (!added) return;
    throw new UserError(
      `Since the pane opened, the project's instructions have come to include ${added}, from outside the workspace.`,
      'Open the pane again with "replace", which leaves that out.',
    );
  }

  /** Claude Code is given the project's deny rules only at the start. */
  private refuseNewDenyRules(): void {
    if (agents.claude.terminal.denyRules(this.plan.launch).every((rule) => this.denyRules.includes(rule))) return;
    throw new UserError(
      "Since the pane opened, the project's settings have gained a deny rule.",
      'Open the pane again with "replace", so that the rule holds.',
    );
  }

  /** Runs a task through the one runner, with the pane as its transport. Returns once the task has a job. */
  async take(message: unknown): Promise<TurnResult> {
    this.refuseUnlessIdle();
    // The task before may still be writing its records.
    await this.task?.done;
    const threadId = this.refuseUnlessIdle();
    this.refuseNewOutsideInstructions();
    this.refuseNewDenyRules();
    const { workspace } = this.place;
    const { prompt, skill = this.plan.skill, timeoutMs, caller } = checkRequest(message);
    const { sandbox, model, effort, policy } = this.pane;
    const isNew = agents.claude.sessions.read(threadId).turns.length === 0;
    const request = checkRequest({
      ...this.plan.request,
      ...{ sandbox, model, effort, policy, skill, timeoutMs, caller },
      prompt: withRole(prompt, threadId),
      threadId: isNew ? undefined : threadId,
    });
    const [signals, stop] = [[] as Signal[], new AbortController()];
    const typing = agents.claude.terminal.transport({
      threadId,
      signals,
      paste: (text) => pasteText(workspace, text),
      press: (keys) => pressKeys(workspace, keys),
    });
    const transport: Transport = (launch, signal) => {
      if (launch.sandbox === sandbox) return typing(launch, signal);
      throw new UserError(
        `The pane is ${sandbox}, and this task may only be ${launch.sandbox}.`,
        'Send it headless, or open the pane again.',
      );
    };
    // Whoever sees the job end may send the next task at once.
    const onEvent = ({ type }: AgentEvent): unknown => type === 'ended' && this.becomeIdle();
    this.save({ state: 'busy' });
    return new Promise((resolve, reject) => {
      const onJob = (job: Job): void => resolve(toResult(job));
      const options = { transport, signal: stop.signal, onEvent, onJob, isBackground: true, isHeldByCaller: true };
      const done = delegate(request, options)
        .then(resolve, (error: unknown) => {
          reject(error);
          this.becomeIdle();
        })
        .finally(() => {
          this.task = undefined;
        });
      this.task = { signals, stop, done };
    });
  }

  async leave(): Promise<void> {
    this.task?.stop.abort();
    await this.task?.done;
    await this.hold(undefined);
  }

  async follow(signal: Signal): Promise<void> {
    const { type, threadId } = signal;
    const task = this.pane.state === 'busy' ? this.task : undefined;
    await this.hold(threadId);
    const isBeginning = type === 'began' || type === 'compacting';
    if (type === 'session') await sleep(SETTLE_MS);
    if (isBeginning || !task || type === 'session') await this.bind(task !== undefined && isBeginning);
    if (task) task.signals.push(signal);
    else if (isBeginning) this.save({ state: 'busy' });
    else this.becomeIdle();
    if (type === 'compacting' && !task) this.compactingSince ??= Date.now();
  }

  /** No hook tells that a compaction which the user typed has failed. */
  check(): void {
    const { compactingSince, pane } = this;
    const path = compactingSince && agents.claude.threads.file(pane.threadId ?? '');
    if (!path || stampOfFile(path) === this.transcriptStamp) return;
    this.transcriptStamp = stampOfFile(path);
    if ((agents.claude.sessions.read(pane.threadId ?? '').commandFailedAt ?? 0) >= compactingSince) this.becomeIdle();
  }
}

/** Returns when Claude Code has exited, or has been ended because `signal` aborted. */
export async function hostPane(place: Place, request: TurnRequest, signal: AbortSignal): Promise<void> {
  refuseNestedTurn();
  const { workspace } = place;
  const plan = await planTurn(request);
  const { launch } = plan;
  const host = new Host(place, plan);
  const { file, args, env } = agents.claude.terminal.invocation(launch, ['companion', 'signal', workspace]);
  await host.hold(launch.threadId);
  const releaseLease = launch.sandbox === 'read-only' ? undefined : await acquireLease(workspace, HOLDER);
  const inbox = await openInbox((message) => host.take(message));
  host.save({ inbox: inbox.address });

  const options = { cwd: launch.cwd, env: { ...env, ...launch.env }, cancelSignal: signal, forceKillAfterDelay: 3000 };
  const claude = execa(file, args, { ...options, stdio: 'inherit', reject: false });
  const unmark = claude.pid === undefined ? undefined : markAgent(claude.pid);
  const freshSignals = followEvents(workspace);
  try {
    for (let hasExited = false; !hasExited; ) {
      await sleep(POLL_MS);
      hasExited = claude.pid === undefined || claude.exitCode !== null || claude.signalCode !== null;
      for (const fresh of freshSignals()) await host.follow(fresh);
      host.check();
    }
  } finally {
    inbox.close();
    claude.kill();
    await claude;
    unmark?.();
    await host.leave();
    await releaseLease?.();
    clearPane(workspace);
  }
  const { exitCode } = await claude;
  if (claude.pid === undefined) throw new UserError('Claude Code could not be started.', agents.claude.installHint);
  // After a failure the window stays, to show it.
  if (exitCode === 0 && !signal.aborted) await stopServer(workspace);
}
