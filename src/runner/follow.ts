// Looking at turns that another process owns.
import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import type { Activity } from '../agents/agent.ts';
import { agentNamed } from '../agents/registry.ts';
import { readConfig } from '../config/store.ts';
import type { Collection } from '../system/files.ts';
import { codexPath, tandemPath } from '../system/home.ts';
import { withLock } from '../system/lock.ts';
import { tandemCommand } from '../system/package.ts';
import { isAlive } from '../system/process.ts';
import { signalGroup } from '../system/process-group.ts';
import { isoTime, MINUTE_MS, SECOND_MS } from '../system/time.ts';
import { askToCancel, hasEnded, type Job, readRecentJobs, requireJob, takeCancelRequest, writeJob } from './job.ts';
import { logRow } from './record.ts';
import { readJobTurns } from './result.ts';

const POLL_MS = 100;
/** Past the deadline, the owner still has to stop the agent and compare the workspace. */
const OVERDUE_MS = MINUTE_MS;
const CANCEL_PATIENCE_MS = 15 * SECOND_MS;

/** Ends a job for an owner that cannot, with what the agent's history knows of the turn. */
function endFor(jobId: string, outcome: 'lost' | 'user-cancelled'): Promise<Job> {
  return withLock(`job-end-${jobId}`, async () => {
    const job = requireJob(jobId);
    if (hasEnded(job)) return job;
    // A dead owner's watchdog has ended the group, whose id may be another's by now. A frozen owner still holds it.
    if (job.agentPid && isAlive(job.pid) && Date.now() < Date.parse(job.deadline) + 60 * MINUTE_MS) {
      signalGroup(job.agentPid, 'SIGKILL');
    }
    const { agent, threadId, startedAt, toolUseId, skill, newThread, cwd, sandbox, model, effort } = job;
    const [turn] = readJobTurns(job).filter(({ turnId }) => !job.turnIds.includes(turnId));
    const last = threadId && turn ? await agentNamed(agent).lastTurn(threadId, turn.startedAt) : undefined;
    const { tokens, ...facts } = last?.turnId === turn?.turnId ? (last ?? {}) : {};
    const ts = isoTime(Math.min(Date.now(), Date.parse(job.deadline)));
    const known = { agent, threadId, startedAt, toolUseId, skill, newThread, cwd, sandbox, model, effort };
    logRow(readConfig(), {
      ts,
      observer: 'runner',
      origin: 'tandem',
      ...known,
      ...facts,
      ...tokens,
      turnId: turn?.turnId,
      outcome,
    });
    takeCancelRequest(jobId);
    return writeJob({
      ...job,
      outcome,
      tokens,
      endedAt: ts,
      turnIds: [...job.turnIds, ...(turn ? [turn.turnId] : [])],
    });
  });
}

async function settled(job: Job): Promise<Job> {
  const isLost = !hasEnded(job) && (!isAlive(job.pid) || Date.now() > Date.parse(job.deadline) + OVERDUE_MS);
  return isLost ? endFor(job.jobId, 'lost') : job;
}

/** The job as it stands. One whose owner has died or frozen is marked lost by this look. */
export function lookAtJob(name: string): Promise<Job> {
  return settled(requireJob(name));
}

export async function listJobs(): Promise<Collection<Job>> {
  const { items, problems } = readRecentJobs();
  return { items: await Promise.all(items.map(settled)), problems };
}

export interface WaitOptions {
  /** Without it the wait lasts as long as the job. */
  waitMs?: number;
  signal?: AbortSignal;
  /** Gets each thing that the turn has done, once and in order, leaving out the first `cursor` of them. */
  onActivity?: (activity: Activity) => void;
  cursor?: number;
}

function historySize({ agent, threadId }: Job): number | undefined {
  const path = threadId && agentNamed(agent).historyFile(threadId);
  return path ? statSync(path, { throwIfNoEntry: false })?.size : undefined;
}

/** Returns the job once it has ended, or as it stands when the wait is over. */
export async function waitForJob(name: string, options: WaitOptions = {}): Promise<Job> {
  const { waitMs = Number.POSITIVE_INFINITY, signal, onActivity } = options;
  const end = Date.now() + waitMs;
  const { jobId } = requireJob(name);
  let cursor = options.cursor ?? 0;
  let readSize: number | undefined;
  for (let pause = POLL_MS; ; pause = Math.min(pause * 1.2, 5 * POLL_MS)) {
    const job = await lookAtJob(jobId);
    const size = onActivity && historySize(job);
    if (size !== readSize) {
      readSize = size;
      const fresh = readJobTurns(job)
        .flatMap((turn) => turn.activity)
        .slice(cursor);
      cursor += fresh.length;
      for (const activity of fresh) onActivity?.(activity);
    }
    if (hasEnded(job) || signal?.aborted || Date.now() >= end) return job;
    await sleep(Math.min(pause, end - Date.now()));
  }
}

/** Returns once nothing of the turn runs. A job that had already ended stays as it was. */
export async function cancelJob(name: string): Promise<Job> {
  const job = await lookAtJob(name);
  if (hasEnded(job)) return job;
  askToCancel(job.jobId);
  const after = await waitForJob(job.jobId, { waitMs: CANCEL_PATIENCE_MS });
  takeCancelRequest(job.jobId);
  return hasEnded(after) ? after : endFor(job.jobId, 'user-cancelled');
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
