// Turns that another process owns: starting one in the background, and waiting for, cancelling or steering it.

import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import type { Activity } from '../agents/agent.ts';
import { agentNamed, agents } from '../agents/registry.ts';
import { readConfig } from '../config/store.ts';
import type { Row } from '../log/row.ts';
import { UserError, WriteError } from '../system/errors.ts';
import { type Collection, stampOfFile } from '../system/files.ts';
import { codexPath, tandemPath } from '../system/home.ts';
import { answerLine, post, readAnswerFrom } from '../system/inbox.ts';
import { withLock } from '../system/lock.ts';
import { tandemCommand } from '../system/package.ts';
import { livenessOf } from '../system/process.ts';
import { signalGroup } from '../system/process-group.ts';
import { readStdin } from '../system/stdin.ts';
import { isoTime, MINUTE_MS, SECOND_MS, steadyNow } from '../system/time.ts';
import {
  askToCancel,
  hasEnded,
  type Job,
  jobStore,
  readRecentJobs,
  requireJob,
  takeCancelRequest,
  writeJob,
} from './job.ts';
import { logRow } from './record.ts';
import { type Caller, checkMayWrite, checkRequest, type TurnRequest } from './request.ts';
import { readJobTurns, readResult, type TurnResult } from './result.ts';

const POLL_MS = 100;
/** Past the deadline, the owner still has to stop the agent and compare the workspace. */
const OVERDUE_MS = MINUTE_MS;
const CANCEL_PATIENCE_MS = 15 * SECOND_MS;

/** The end of a job whose owner cannot end it, with what the agent's history knows of the turn. */
async function endFromHistory(job: Job, outcome: 'lost' | 'user-cancelled'): Promise<{ ended: Job; row: Row }> {
  const { agent, threadId, startedAt, toolUseId, skill, newThread, cwd, sandbox, model, effort, serviceTier } = job;
  const [turn] = readJobTurns(job).filter(({ turnId }) => !job.turnIds.includes(turnId));
  const last = threadId && turn ? await agentNamed(agent).threads.lastTurn(threadId, turn.startedAt) : undefined;
  const { tokens, ...facts } = last?.turnId === turn?.turnId ? (last ?? {}) : {};
  const ts = isoTime(Math.min(Date.now(), Date.parse(job.deadline)));
  const known = { agent, threadId, startedAt, toolUseId, skill, newThread, cwd, sandbox, model, effort, serviceTier };
  return {
    ended: { ...job, outcome, tokens, endedAt: ts, turnIds: [...job.turnIds, ...(turn ? [turn.turnId] : [])] },
    row: { ts, observer: 'runner', origin: 'tandem', ...known, ...facts, ...tokens, turnId: turn?.turnId, outcome },
  };
}

function forceEnd(jobId: string, outcome: 'lost' | 'user-cancelled'): Promise<Job> {
  return withLock(`job-end-${jobId}`, async () => {
    const job = requireJob(jobId);
    if (hasEnded(job)) return job;
    // A dead owner's watchdog has ended the group, whose id may be another's by now. A frozen owner still holds it.
    if (job.agentPid && livenessOf(job) === 'alive') signalGroup(job.agentPid, 'SIGKILL');
    await agents.codex.restoreAllRights();
    const { ended, row } = await endFromHistory(job, outcome);
    logRow(readConfig(), row);
    takeCancelRequest(jobId);
    return writeJob(ended);
  });
}

/** Both clocks must say so: the wall clock jumps when a laptop wakes, and the steady one starts anew at each boot. */
function isOverdue({ deadline, steady }: Job): boolean {
  const isInTime = steady && steady.start <= steadyNow() && steadyNow() <= steady.deadline + OVERDUE_MS;
  return !isInTime && Date.now() > Date.parse(deadline) + OVERDUE_MS;
}

/** A job whose owner cannot be seen, as across a sandbox, is reported as lost once overdue, but never stored so. */
async function markIfLost(seen: Job): Promise<Job> {
  const liveness = hasEnded(seen) ? undefined : livenessOf(seen);
  if (!liveness || (liveness !== 'dead' && !isOverdue(seen))) return seen;
  const withoutMarking = async (): Promise<Job> => {
    // The owner may have ended the job, and exited, since it was read.
    const job = requireJob(seen.jobId);
    return hasEnded(job) ? job : (await endFromHistory(job, 'lost')).ended;
  };
  if (liveness === 'unknown') return withoutMarking();
  return forceEnd(seen.jobId, 'lost').catch((error: unknown) => {
    if (error instanceof WriteError) return withoutMarking();
    throw error;
  });
}

/** The job as it stands. One whose owner has died or frozen is marked lost by this look. */
export function lookAtJob(name: string): Promise<Job> {
  return markIfLost(requireJob(name));
}

/** The same for a whole id that may have no job, or none yet. */
export async function findJob(jobId = ''): Promise<Job | undefined> {
  const job = jobStore.read(jobId);
  return job && markIfLost(job);
}

export async function listJobs(): Promise<Collection<Job>> {
  const { items, problems } = readRecentJobs();
  return { items: await Promise.all(items.map(markIfLost)), problems };
}

export interface WaitOptions {
  /** Without it the wait lasts as long as the job. */
  waitMs?: number;
  signal?: AbortSignal;
  /** Gets each thing that the turn has done, once and in order, leaving out the first `cursor` of them. */
  onActivity?: (activity: Activity) => void;
  cursor?: number;
}

function historyStamp({ agent, threadId }: Job): string | undefined {
  const path = threadId && agentNamed(agent).threads.file(threadId);
  return path ? stampOfFile(path) : undefined;
}

/** Returns the job once it has ended, or as it stands when the wait is over. */
export async function waitForJob(name: string, options: WaitOptions = {}): Promise<Job> {
  const { waitMs = Number.POSITIVE_INFINITY, signal, onActivity } = options;
  const end = steadyNow() + waitMs;
  const { jobId } = requireJob(name);
  let cursor = options.cursor ?? 0;
  let readStamp: string | undefined;
  for (let pause = POLL_MS; ; pause = Math.min(pause * 1.2, 5 * POLL_MS)) {
    const job = await lookAtJob(jobId);
    const stamp = onActivity && historyStamp(job);
    if (stamp !== readStamp) {
      readStamp = stamp;
      const fresh = readJobTurns(job)
        .flatMap((turn) => turn.activity)
        .slice(cursor);
      cursor += fresh.length;
      for (const activity of fresh) onActivity?.(activity);
    }
    if (hasEnded(job) || signal?.aborted || steadyNow() >= end) return job;
    await sleep(Math.min(pause, end - steadyNow()));
  }
}

/** Returns once nothing of the turn runs. A job that had already ended stays as it was. */
export async function cancelJob(name: string): Promise<Job> {
  const job = await lookAtJob(name);
  if (hasEnded(job)) return job;
  askToCancel(job.jobId);
  const after = await waitForJob(job.jobId, { waitMs: CANCEL_PATIENCE_MS });
  takeCancelRequest(job.jobId);
  return hasEnded(after) ? after : forceEnd(job.jobId, 'user-cancelled');
}

/** The result of a job that the caller has just started. It runs on if the wait ends, and is cancelled by the signal. */
export async function followJob(started: TurnResult, options: WaitOptions): Promise<TurnResult> {
  if (started.outcome !== 'unknown' || options.waitMs === 0) return started;
  const job = await waitForJob(started.jobId, options);
  return readResult(options.signal?.aborted ? await cancelJob(job.jobId) : job);
}

/** Shows a job's live view beside the caller, in tmux. Returns a warning when it cannot. */
export async function openTailPane(jobId: string): Promise<string | undefined> {
  const instead = `Run "tandem jobs tail ${jobId}" in a terminal.`;
  const { TMUX, TMUX_PANE } = process.env;
  if (!TMUX) return `No pane was opened, since this is not inside tmux. ${instead}`;
  // A pane gets the environment of the tmux server, not ours.
  const env = [`TANDEM_HOME=${tandemPath()}`, `CODEX_HOME=${codexPath()}`].flatMap((pair) => ['-e', pair]);
  const target = TMUX_PANE ? ['-t', TMUX_PANE] : [];
  const args = ['split-window', '-d', '-h', ...target, ...env, ...tandemCommand('jobs', 'tail', '--hold', jobId)];
  const { failed, stderr } = await execa('tmux', args, { reject: false, stdin: 'ignore', timeout: 5000 });
  return failed ? `tmux opened no pane (${stderr || 'it could not be run'}). ${instead}` : undefined;
}

/** Adds a message to a turn that is running in any process. The text goes over a socket, and so is on no disk. */
export async function steerJob(name: string, text: string, caller: Caller): Promise<Job> {
  let job = await lookAtJob(name);
  // Looking over a large workspace takes a while, and the turn can be steered only after that.
  while (job.isStarting && !hasEnded(job)) job = await waitForJob(job.jobId, { waitMs: POLL_MS });
  const over = new UserError(
    `Job ${job.jobId} is not running, so there is nothing to steer.`,
    job.threadId ? `Send it as a reply to thread ${job.threadId}.` : 'Start the task again.',
  );
  if (hasEnded(job) || !job.inbox) throw over;
  if (job.sandbox !== 'read-only') await checkMayWrite(caller, job.cwd);
  await post(job.inbox, text, over);
  return job;
}

const MAX_REQUEST_BYTES = 16 * 2 ** 20;

/** Starts a Tandem command that outlives this process, and returns its first answer. */
export async function askWorker<T>(command: string[], request: object, env?: NodeJS.ProcessEnv): Promise<T> {
  const [node, ...args] = tandemCommand(...command);
  const worker = spawn(node, args, { env, detached: true, stdio: ['pipe', 'pipe', 'ignore'], windowsHide: true });
  worker.stdin.on('error', () => {}).end(JSON.stringify(request));
  worker.unref();
  const silence = new UserError(
    'The background worker ended without a word.',
    '"tandem jobs list" shows whether its turn began.',
  );
  return readAnswerFrom<T>(worker.stdout, silence);
}

/** The worker's side of `askWorker`. Only the first answer, or an error before it, reaches the caller. */
export async function beWorker<T>(
  task: (request: unknown, answer: (result: T) => void) => Promise<void>,
): Promise<void> {
  let hasReplied = false;
  const reply = (answer: { result: T } | { error: unknown }): void => {
    if (!hasReplied) process.stdout.write(answerLine(answer));
    hasReplied = true;
  };
  try {
    await task(JSON.parse(await readStdin('The request', MAX_REQUEST_BYTES)), (result) => reply({ result }));
  } catch (error) {
    reply({ error });
  }
}

/** Returns once the turn has its thread, with outcome `unknown`, or with its result if it ended before that. */
export async function startInBackground(request: TurnRequest, env?: NodeJS.ProcessEnv): Promise<TurnResult> {
  return askWorker(['jobs', 'work'], checkRequest(request), env);
}
