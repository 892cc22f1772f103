// A detached process that keeps one reply in memory until its thread is free, and then runs the turn.

import { setTimeout as sleep } from 'node:timers/promises';
import { agents } from '../../agents/registry.ts';
import { keyedHash } from '../../log/fingerprint.ts';
import { cancelJob, steerJob } from '../../runner/follow.ts';
import { type Job, jobIdFor, jobStore } from '../../runner/job.ts';
import { refuseWhileHeld } from '../../runner/limits.ts';
import { wokenFor } from '../../runner/nesting.ts';
import { type Caller, checkMayWrite } from '../../runner/request.ts';
import { describeError, UserError } from '../../system/errors.ts';
import { acquireLock, type Release, withLock } from '../../system/lock.ts';
import { thisProcess } from '../../system/process.ts';
import { count } from '../../system/text.ts';
import { isoTime } from '../../system/time.ts';
import { asSandbox, isWider } from '../../system/vocabulary.ts';
import { delegate } from '../delegate.ts';
import { readActivity, stateOf } from './events.ts';
import { type checkReply, courierLock, type Delivery, deliveryOf, wasNotSent } from './reply.ts';
import { requireAccess, sandboxNow, WATCH_SKILL } from './rights.ts';
import { editWatch, type Receipt, requireWatch, TASK, type Watch } from './watch.ts';

const FIRST_POLL_MS = 200;
const SLOWEST_POLL_MS = 5000;

type CheckedReply = ReturnType<typeof checkReply>;

function requireActive(watchId: string): Watch {
  const watch = requireWatch(watchId);
  if (watch.state === 'active') return watch;
  const why = watch.reason ? ` ${watch.reason}` : '';
  throw new UserError(
    `Watch ${watchId} is ${watch.state}.${why}`,
    `The user can take it up again with "tandem watch resume ${watchId}".`,
  );
}

export class Courier {
  private readonly watchId: string;
  private readonly turnRequestId: string;
  private readonly caller: Caller;
  private release?: Release;

  constructor(
    private readonly reply: CheckedReply,
    private readonly signal: AbortSignal,
    /** Answers the process that sent the reply. Only the first call has an effect. */
    private readonly tell: (delivery: Delivery) => void,
  ) {
    requireAccess(reply.id);
    const { watchId, project, cwd } = requireWatch(reply.id);
    this.watchId = watchId;
    this.turnRequestId = `reply ${watchId} ${keyedHash(reply.requestId)}`;
    // Tandem itself started a woken supervisor, so its replies may write only in the project where the watch was made.
    const caller: Caller = wokenFor() === undefined ? reply.caller : { kind: 'model', project: project ?? cwd };
    // The tool call that sent the reply returns before the turn ends, so the turn is not logged under that call's id.
    this.caller = caller.kind === 'model' ? { kind: 'model', project: caller.project } : caller;
  }

  async carry(): Promise<void> {
    const earlier = await withLock(`reply-${this.watchId}`, () => this.accept());
    if (earlier) return this.tell(earlier);
    try {
      if (!(this.reply.steer && (await this.steer()))) {
        await this.waitUntilFree();
        await this.run();
      }
    } catch (error) {
      const job = jobStore.read(jobIdFor(this.turnRequestId));
      if (!job || job.errorKind === 'busy') await this.note({ state: 'refused', reason: describeError(error) });
      throw error;
    } finally {
      await this.release?.();
    }
    await this.report();
  }

  private receiptIn({ receipts }: Watch): Receipt | undefined {
    return receipts.find(({ requestId }) => requestId === this.reply.requestId);
  }

  private async note(fields: Partial<Receipt>): Promise<void> {
    await editWatch(this.watchId, (watch) => Object.assign(this.receiptIn(watch) ?? {}, fields));
  }

  private async report(): Promise<void> {
    const receipt = this.receiptIn(requireWatch(this.watchId));
    if (receipt) this.tell(await deliveryOf(this.watchId, receipt));
  }

  /** Files the receipt, or returns what became of an earlier call under this request id. */
  private async accept(): Promise<Delivery | undefined> {
    const { watchId, caller } = this;
    const { requestId, text } = this.reply;
    const inputHash = keyedHash(text);
    const earlier = this.receiptIn(requireWatch(watchId));
    const delivery = earlier && (await deliveryOf(watchId, earlier));
    if (delivery && !wasNotSent(delivery)) {
      if (earlier.inputHash === inputHash) return delivery;
      throw new UserError(`The requestId "${requestId}" was used for another reply.`, 'Use a new id for a new reply.');
    }

    const hasThread = requireWatch(watchId).threadId !== undefined;
    if (!hasThread && requestId !== TASK) {
      throw new UserError(`Watch ${watchId} has no thread yet.`, 'Repeat the "supervise" call that made it.');
    }
    const watch = hasThread ? requireActive(watchId) : requireWatch(watchId);
    const counted = watch.receipts.filter(({ state }) => state !== 'refused').length;
    if (caller.kind === 'model' && counted > watch.maxWakes) {
      const hint = 'Tell the user where the work stands.';
      throw new UserError(`Watch ${watchId} has had ${count(counted, 'message')}, which is its cap.`, hint);
    }
    if (sandboxNow(watch) !== 'read-only') await checkMayWrite(caller, watch.cwd);
    const jobId = jobIdFor(this.turnRequestId);
    // An unsent attempt may have left a job that found the thread in use. The runner would replay it instead of sending.
    if (earlier) jobStore.remove(jobId);
    this.release = await acquireLock(courierLock(jobId));
    await editWatch(watchId, (watch) => {
      // The watcher may have paused the watch when an earlier attempt to send its task was lost.
      if (!hasThread) Object.assign(watch, { state: 'active', reason: undefined });
      const others = watch.receipts.filter((receipt) => receipt.requestId !== requestId);
      watch.receipts = [...others, { requestId, jobId, inputHash, at: isoTime(), ...thisProcess(), state: 'queued' }];
    });
    return undefined;
  }

  /** False when no turn of Tandem's took the message, which is then sent as a turn of its own. */
  private async steer(): Promise<boolean> {
    const watch = requireActive(this.watchId);
    const { threadId } = watch;
    const job = threadId === undefined ? undefined : (await readActivity(threadId)).runningJob;
    // Someone else may have given the running turn more rights than the watch has, and a reply must not borrow them.
    const sandbox = asSandbox(job?.sandbox);
    if (!job || !sandbox || isWider(sandbox, sandboxNow(watch))) return false;
    // Noted first, so that a crash cannot lead to a second copy in the turn.
    await this.note({ state: 'handed-over', reason: `It steers the running turn, job ${job.jobId}.` });
    try {
      await steerJob(job.jobId, this.reply.text, this.caller);
      return true;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      await this.note({ state: 'queued', reason: undefined });
      return false;
    }
  }

  private async hasUnfinished(receipts: Receipt[]): Promise<boolean> {
    const deliveries = await Promise.all(receipts.map((receipt) => deliveryOf(this.watchId, receipt)));
    return deliveries.some(({ state }) => state === 'queued' || state === 'running');
  }

  private async isFree(watch: Watch, threadId: string): Promise<boolean> {
    const place = watch.receipts.findIndex(({ requestId }) => requestId === this.reply.requestId);
    const isFirst = this.reply.interrupt || !(await this.hasUnfinished(watch.receipts.slice(0, place)));
    const activity = await readActivity(threadId);
    const state = stateOf(activity, watch.stallMs);
    if (!this.reply.interrupt) return isFirst && state === 'idle' && !(await this.isOvertaken());
    if (activity.runningJob) {
      refuseWhileHeld(agents.codex, activity.runningJob.model);
      await this.note({ interrupted: activity.runningJob.jobId });
      await cancelJob(activity.runningJob.jobId);
    } else if (state === 'running') {
      throw new UserError(
        `Tandem did not start the turn that is running on thread ${threadId}, and cannot stop it.`,
        'Stop it where it runs, or send the reply without interrupting.',
      );
    }
    return true;
  }

  /** A reply that has interrupted a turn goes before those that were waiting for that turn's end. */
  private isOvertaken(): Promise<boolean> {
    return this.hasUnfinished(requireWatch(this.watchId).receipts.filter(({ interrupted }) => interrupted));
  }

  private async waitUntilFree(): Promise<void> {
    for (let pause = FIRST_POLL_MS; ; pause = Math.min(pause * 1.1, SLOWEST_POLL_MS)) {
      if (this.signal.aborted) throw new UserError('The process that held it was told to end.', 'Send it again.');
      const watch = requireActive(this.watchId);
      if (watch.threadId === undefined || (await this.isFree(watch, watch.threadId))) return;
      if (pause === FIRST_POLL_MS) await this.note({ wasHeld: true });
      await this.report();
      await sleep(pause);
    }
  }

  private async run(): Promise<void> {
    const watch = requireActive(this.watchId);
    const { threadId, cwd } = watch;
    const { text: prompt, model, effort } = this.reply;
    const request = { prompt, threadId, cwd, model, effort, sandbox: sandboxNow(watch), skill: WATCH_SKILL };

    let adopting: Promise<void> | undefined;
    const onJob = (job: Job): void => {
      adopting = editWatch(this.watchId, (watch) => {
        if (watch.threadId === undefined) Object.assign(watch, { threadId: job.threadId, cursor: job.startedAt });
      })
        .then(() => this.report())
        // This fails if the watch was removed meanwhile, and the turn should go on all the same.
        .catch(() => {});
    };
    const result = await delegate(
      { ...request, caller: this.caller, requestId: this.turnRequestId, staysOnThread: true },
      { signal: this.signal, isBackground: true, mayNest: threadId !== undefined, onJob },
    );
    await adopting;
    if (threadId && result.errorKind === 'busy') await this.handOver(watch, threadId);
  }

  /** The thread is open in Codex's TUI or app. That runs the reply with its own sandbox, which must be no wider. */
  private async handOver(watch: Watch, threadId: string): Promise<void> {
    const last = asSandbox((await agents.codex.threads.lastTurn(threadId))?.sandbox);
    // After a turn of Tandem's, the thread has its earlier rights again.
    const saved = agents.codex.supervision.readSavedRights(threadId)?.sandbox;
    const theirs = last && saved && isWider(saved, last) ? saved : last;
    const isAllowed = theirs !== undefined && !isWider(theirs, sandboxNow(watch));
    if (isAllowed) {
      // Noted first, so that a crash cannot lead to a second copy in the queue.
      await this.note({
        state: 'handed-over',
        reason: "It is in Codex's queue, for the program that has the thread open.",
      });
      if (await agents.codex.supervision.queueMessage(threadId, this.reply.text)) return;
    }
    const problem = isAllowed ? "Codex's queue refused the reply" : "its sandbox there is wider than the watch's";
    const instead = !isAllowed && theirs ? ` Or remove the watch, and supervise with the sandbox ${theirs}.` : '';
    const hint = `Answer there, or close it.${instead}`;
    throw new UserError(`Thread ${threadId} is open in another program, and ${problem}.`, hint);
  }
}
