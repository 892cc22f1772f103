// Turns a thread's activity into events. The activity comes from Tandem's jobs and from Codex's history, which also has
// the turns that others began. Looking twice, or again after a crash, finds the same events.

import { answersIn } from '../../agents/answers.ts';
import { agents, type HistoryTurn } from '../../agents/registry.ts';
import { listJobs } from '../../runner/follow.ts';
import { hasEnded, type Job } from '../../runner/job.ts';
import { LIMIT_KINDS } from '../../runner/limits.ts';
import { ageOf, stampOfFile } from '../../system/files.ts';
import { isoTime, steadyNow } from '../../system/time.ts';
import { type OutstandingReply, wasNotSent } from './reply.ts';
import { pause, type Watch, type WatchEvent } from './watch.ts';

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

function isOfJob({ turnId, startedAt }: HistoryTurn, job: Job): boolean {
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

/** An event before it is stored and gets its id. */
export type NewEvent = Pick<WatchEvent, 'kind' | 'threadId' | 'turnId' | 'isTurnOver' | 'at' | 'errorKind'>;

interface TurnEnd extends Pick<HistoryTurn, 'turnId' | 'outcome' | 'errorKind'> {
  at: string;
}

/** Tandem's own turns are taken from their jobs: a fallback's two turns are then one end, with an exact cause. */
function turnEndsIn({ turns, jobs }: ThreadActivity, { receipts, cursor }: Watch): TurnEnd[] {
  const ofJobs = jobs
    .filter((job) => hasEnded(job) && !receipts.some(({ interrupted }) => interrupted === job.jobId))
    .map(({ jobId, turnIds, outcome = 'unknown', errorKind, startedAt, endedAt }) => ({
      turnId: turnIds.at(-1) ?? jobId,
      outcome,
      errorKind,
      at: endedAt ?? startedAt,
    }));
  const ofOthers = turns.flatMap((turn, index): TurnEnd[] => {
    // A turn that was killed has no end, and is known to be over only when the next begins.
    const at = turn.endedAt ?? turns[index + 1]?.startedAt;
    if (!at || jobs.some((job) => isOfJob(turn, job))) return [];
    return [{ ...turn, at, outcome: turn.endedAt ? turn.outcome : 'lost' }];
  });
  return [...ofJobs, ...ofOthers].filter(({ at }) => at >= cursor).sort((a, b) => a.at.localeCompare(b.at));
}

/** What has happened that the watch has no event for. */
export function findNews(watch: Watch, activity: ThreadActivity): NewEvent[] {
  const { threadId, openTurn } = activity;
  const has = (turnId: string, test: (event: WatchEvent) => boolean): boolean =>
    watch.events.some((event) => event.turnId === turnId && test(event));
  const wasAsked = (turnId: string): boolean => has(turnId, ({ kind }) => kind === 'question');
  const ends = turnEndsIn(activity, watch).filter(({ turnId }) => !has(turnId, ({ isTurnOver }) => isTurnOver));
  const unread = [...ends, ...(openTurn ? [openTurn] : [])].map(({ turnId }) => turnId).filter((id) => !wasAsked(id));
  const records =
    unread.length > 0 ? agents.codex.threads.readTurns(threadId, (turnId) => unread.includes(turnId)) : [];
  const recordOf = (turnId: string) => records.find((record) => record.turnId === turnId);

  const news = ends.map(({ turnId, outcome, errorKind, at }): NewEvent => {
    const end = { threadId, turnId, at, isTurnOver: true };
    if (outcome !== 'ok') return { ...end, kind: 'failed', errorKind: errorKind ?? outcome };
    const record = recordOf(turnId);
    // An older Codex has no tool for asking, so an answer that ends in a question mark counts too.
    const asks =
      record && (record.question !== undefined || answersIn(record.activity).some((text) => /[?？]\s*$/.test(text)));
    return { ...end, kind: asks ? 'question' : 'ended' };
  });
  if (!openTurn) return news;

  const { turnId } = openTurn;
  const running = { threadId, turnId, at: isoTime(), isTurnOver: false };
  if (recordOf(turnId)?.question !== undefined) return [...news, { ...running, kind: 'question' }];
  const hasStalled = stateOf(activity, watch.stallMs) === 'stalled' && !has(turnId, ({ kind }) => kind === 'stalled');
  return hasStalled ? [...news, { ...running, kind: 'stalled' }] : news;
}

export const NOT_SENT = 'reply-not-sent';

/** A dropped reply becomes an event, since otherwise its sender would wait for a turn that never comes. */
export function findUnsentReplies({ events }: Watch, threadId: string, replies: OutstandingReply[]): NewEvent[] {
  return replies
    .filter((reply) => wasNotSent(reply) && !events.some(({ turnId, at }) => turnId === reply.jobId && at >= reply.at))
    .map(({ jobId }) => ({
      kind: 'failed',
      errorKind: NOT_SENT,
      threadId,
      turnId: jobId,
      isTurnOver: false,
      at: isoTime(),
    }));
}

const hitLimit = (event?: NewEvent): boolean => LIMIT_KINDS.includes(event?.errorKind ?? '');

export function addEvents(watch: Watch, news: NewEvent[]): void {
  for (const event of news) {
    const { kind, isTurnOver, at } = event;
    if (hitLimit(event) && hitLimit(watch.events.at(-1))) pause(watch, 'Two turns in a row hit a usage limit.');
    watch.events.push({
      eventId: `${watch.watchId}-${watch.events.length + 1}`,
      ...event,
      check: watch.check !== undefined && isTurnOver && kind !== 'failed' ? 'due' : undefined,
      state: 'pending',
      wakes: 0,
    });
    if (isTurnOver) watch.cursor = at;
  }
}
