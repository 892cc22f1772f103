// The process in the pane. It runs Claude Code, holds its thread and workspace, and follows its hooks.

import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { interactiveInvocation } from '../../../agents/claude/interactive.ts';
import { CLAUDE_INSTALL_HINT } from '../../../agents/claude/program.ts';
import { findTranscript, readSession } from '../../../agents/claude/session.ts';
import { holdThread } from '../../../runner/claim.ts';
import type { Job } from '../../../runner/job.ts';
import { takeCancelRequest } from '../../../runner/job.ts';
import { markAgent, NESTING_MARK } from '../../../runner/nesting.ts';
import { type Plan, planTurn } from '../../../runner/plan.ts';
import type { TurnRequest } from '../../../runner/request.ts';
import { acquireLease } from '../../../runner/workspace/lease.ts';
import { UserError } from '../../../system/errors.ts';
import { stampOfFile } from '../../../system/files.ts';
import type { Release } from '../../../system/lock.ts';
import { thisProcess } from '../../../system/process.ts';
import { SECOND_MS, steadyNow } from '../../../system/time.ts';
import { moveTo } from '../session.ts';
import { type Place, readCompanion, settingsSchema, updateCompanion } from '../store.ts';
import { clearPane, followEvents, type Pane, type PaneEvent, type PaneTask, savePane } from './state.ts';
import { beginJob, type Ending, endJob } from './task.ts';
import { pressKeys, stopServer } from './tmux.ts';

const POLL_MS = 100;
const HOLDER = 'a visible pane';
const SUBMIT_MS = 15 * SECOND_MS;
/** The input box takes keys only a moment after the session has started. */
const SETTLE_MS = 500;
const CANCELLED: Ending = { failure: { outcome: 'user-cancelled', errorKind: 'cancelled' } };
const TIMED_OUT: Ending = { failure: { outcome: 'timeout', errorKind: 'timeout' } };
const failed = (errorKind = 'other'): Ending => ({ failure: { outcome: 'tool-error', errorKind } });

class Host {
  private pane: Pane;
  private releaseThread: Release | undefined;
  private running: { task: PaneTask; job: Job; hasBegun?: boolean } | undefined;
  private compactingSince: number | undefined;
  private transcriptStamp: string | undefined;

  constructor(
    private readonly place: Place,
    private readonly plan: Plan,
  ) {
    const settings = settingsSchema.parse({ ...plan.launch, ...plan.launch.permissions });
    this.pane = { host: thisProcess(), state: 'starting', ...settings };
  }

  save(fields: Partial<Pane> = {}): void {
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
  private async bind(): Promise<void> {
    const { threadId } = this.pane;
    const { workspace } = this.place;
    if (!threadId || readCompanion(workspace).threadId === threadId) return;
    if (this.running) await updateCompanion(workspace, { threadId });
    else if (findTranscript(threadId)) await moveTo(this.place, threadId);
    else await updateCompanion(workspace, { threadId: undefined, lastJobId: undefined });
  }

  private async end(ending: Ending): Promise<void> {
    const { running } = this;
    if (!running || running.hasBegun) await this.bind();
    this.running = this.compactingSince = undefined;
    // Whoever sees the job end may send the next task at once.
    this.save({ state: 'idle', jobId: undefined });
    if (running) await endJob(this.plan, running.task, running.job, ending);
  }

  async leave(): Promise<void> {
    if (this.running) await this.end(CANCELLED);
    await this.hold(undefined);
  }

  async follow(event: PaneEvent): Promise<void> {
    if (event.type === 'task') {
      if (this.pane.state !== 'idle' || !this.pane.threadId) return;
      this.running = { task: event, job: beginJob(this.plan, event, this.pane.threadId) };
      this.compactingSince = event.isCompact ? Date.now() : undefined;
      return this.save({ state: 'busy', jobId: event.jobId });
    }
    await this.hold(event.threadId);
    if (event.type === 'began' || event.type === 'compacting') {
      if (this.running) this.running.hasBegun = true;
      if (event.type === 'compacting') this.compactingSince ??= Date.now();
      await this.bind();
      return this.save({ state: 'busy' });
    }
    if (event.type === 'session') await sleep(SETTLE_MS);
    // The end of what we stopped earlier can come after the next task was taken on.
    else if (this.running && !this.running.hasBegun) return;
    if (event.type === 'ended') return this.end({ answerChars: event.answerChars });
    return this.end(event.type === 'failed' ? failed(event.errorKind) : CANCELLED);
  }

  private commandFailedSince(time: number): boolean {
    const { threadId = '' } = this.pane;
    const path = findTranscript(threadId);
    const stamp = path && stampOfFile(path);
    const hasGrown = stamp !== this.transcriptStamp;
    this.transcriptStamp = stamp;
    return hasGrown && (readSession(threadId).commandFailedAt ?? 0) >= time;
  }

  /** What no hook tells. */
  async check(): Promise<void> {
    const { running, compactingSince } = this;

    if (compactingSince && this.commandFailedSince(compactingSince)) {
      return this.end(failed('compaction'));
    }
    if (!running) return;
    const { job, hasBegun } = running;
    if (!hasBegun && steadyNow() > (job.steady?.start ?? 0) + SUBMIT_MS) return this.end(failed('not-submitted'));
    const isOverdue = steadyNow() > (job.steady?.deadline ?? 0);
    if (!isOverdue && !takeCancelRequest(job.jobId)) return;
    await pressKeys(this.place.workspace, ['Escape']);
    await sleep(SETTLE_MS);
    await this.end(isOverdue ? TIMED_OUT : CANCELLED);
  }
}

/** Returns when Claude Code has exited, or has been ended because `signal` aborted. */
export async function hostPane(place: Place, request: TurnRequest, signal: AbortSignal): Promise<void> {
  const { workspace } = place;
  const plan = await planTurn(request);
  const { launch } = plan;
  const host = new Host(place, plan);
  const { file, args, env } = interactiveInvocation(launch, ['companion', 'signal', workspace]);
  await host.hold(launch.threadId);
  const releaseLease = launch.sandbox === 'read-only' ? undefined : await acquireLease(workspace, HOLDER);
  host.save();

  const options = {
    cwd: launch.cwd,
    env: { ...env, ...NESTING_MARK },
    cancelSignal: signal,
    forceKillAfterDelay: 3000,
  };
  const claude = execa(file, args, { ...options, stdio: 'inherit', reject: false });
  const unmark = claude.pid === undefined ? undefined : markAgent(claude.pid);
  const freshEvents = followEvents(workspace);
  try {
    for (let hasExited = false; !hasExited; ) {
      await sleep(POLL_MS);
      hasExited = claude.pid === undefined || claude.exitCode !== null || claude.signalCode !== null;
      for (const event of freshEvents()) await host.follow(event);
      if (!hasExited && !signal.aborted) await host.check();
    }
  } finally {
    claude.kill();
    await claude;
    unmark?.();
    await host.leave();
    await releaseLease?.();
    clearPane(workspace);
  }
  const { exitCode } = await claude;
  if (claude.pid === undefined) throw new UserError('Claude Code could not be started.', CLAUDE_INSTALL_HINT);
  // After a failure the window stays, to show it.
  if (exitCode === 0 && !signal.aborted) await stopServer(workspace);
}
