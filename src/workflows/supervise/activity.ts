// What a thread is doing, from Tandem's jobs and from Codex's history, which also has the turns that others began.
import { statSync } from 'node:fs';
import { codex } from '../../agents/codex/agent.ts';
import { type HistoryTurn, readThreadHistory } from '../../agents/codex/rollout/thread.ts';
import { listJobs } from '../../runner/follow.ts';
import { hasEnded, type Job } from '../../runner/job.ts';

export interface ThreadActivity {
  threadId: string;
  historyFile?: string;
  /** When the history last grew. */
  changedAt: number;
  /** Both oldest first. */
  turns: HistoryTurn[];
  jobs: Job[];
  runningJob?: Job;
  /** The turn under way, whoever began it. */
  openTurn?: HistoryTurn;
}

export function isOfJob({ turnId, startedAt }: HistoryTurn, job: Job): boolean {
  return job.turnIds.includes(turnId) || (startedAt >= job.startedAt && (!job.endedAt || startedAt <= job.endedAt));
}

export async function readActivity(threadId: string): Promise<ThreadActivity> {
  // The history comes first: a job is on file before its turn is, so no turn of Tandem's passes for someone else's.
  const turns = (await readThreadHistory(threadId))?.turns ?? [];
  // A job that found the thread in use ran no turn.
  const jobs = (await listJobs()).items
    .filter((job) => job.threadId === threadId && job.errorKind !== 'busy')
    .reverse();
  const historyFile = codex.historyFile(threadId);
  const last = turns.at(-1);
  const isOpen = last && !last.endedAt && !jobs.some((job) => hasEnded(job) && isOfJob(last, job));
  return {
    threadId,
    historyFile,
    changedAt: (historyFile && statSync(historyFile, { throwIfNoEntry: false })?.mtimeMs) || Date.now(),
    turns,
    jobs,
    runningJob: jobs.find((job) => !hasEnded(job)),
    openTurn: isOpen ? last : undefined,
  };
}

export function stateOf(activity: ThreadActivity, stallMs: number): 'idle' | 'running' | 'stalled' {
  if (activity.openTurn && Date.now() - activity.changedAt >= stallMs) return 'stalled';
  return activity.openTurn || activity.runningJob ? 'running' : 'idle';
}
