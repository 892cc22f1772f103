// What a thread is doing, from Tandem's jobs and from Codex's history, which also has the turns that others began.

import type { HistoryTurn } from '../../agents/registry.ts';
import { agents } from '../../agents/registry.ts';

import { listJobs } from '../../runner/follow.ts';
import { hasEnded, type Job } from '../../runner/job.ts';
import { ageOf, stampOfFile } from '../../system/files.ts';
import { steadyNow } from '../../system/time.ts';

export interface ThreadActivity {
  threadId: string;
  historyFile?: string;
  /** When the history last grew, on the steady clock. */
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

const changes = new Map<string, { stamp?: string; at: number }>();

/** When the file last changed, on the steady clock, so that the hours a laptop sleeps do not count towards a stall. */
function lastChangeOf(path: string): number {
  const stamp = stampOfFile(path);
  const known = changes.get(path);
  if (known && known.stamp === stamp) return known.at;
  const at = steadyNow() - (known ? 0 : Math.max(0, ageOf(path)));
  changes.set(path, { stamp, at });
  return at;
}

export async function readActivity(threadId: string): Promise<ThreadActivity> {
  // A job is saved before its turn enters the history. Reading the history first thus finds a job for each of our turns.
  const turns = (await agents.codex.supervision.readThreadHistory(threadId))?.turns ?? [];
  // A job that found the thread in use ran no turn.
  const jobs = (await listJobs()).items
    .filter((job) => job.threadId === threadId && job.errorKind !== 'busy')
    .reverse();
  const historyFile = agents.codex.threads.file(threadId);
  const last = turns.at(-1);
  const isOpen = last && !last.endedAt && !jobs.some((job) => hasEnded(job) && isOfJob(last, job));
  return {
    threadId,
    historyFile,
    changedAt: historyFile ? lastChangeOf(historyFile) : steadyNow(),
    turns,
    jobs,
    runningJob: jobs.find((job) => !hasEnded(job)),
    openTurn: isOpen ? last : undefined,
  };
}

export function stateOf(activity: ThreadActivity, stallMs: number): 'idle' | 'running' | 'stalled' {
  if (activity.openTurn && steadyNow() - activity.changedAt >= stallMs) return 'stalled';
  return activity.openTurn || activity.runningJob ? 'running' : 'idle';
}
