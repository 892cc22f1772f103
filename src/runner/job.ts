import { randomBytes } from 'node:crypto';
import { existsSync, rmSync, statSync } from 'node:fs';
import * as z from 'zod/mini';
import { keyedHash } from '../log/fingerprint.ts';
import { OUTCOMES } from '../log/row.ts';
import { UserError } from '../system/errors.ts';
import { type Collection, collect, listFolder, readJson, writeJson, writeText } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { truncate } from '../system/text.ts';
import { DAY_MS } from '../system/time.ts';
import { AGENTS, timeSchema } from '../system/vocabulary.ts';

const text = z.optional(z.string());
const tokensSchema = z.object({
  inputTokens: z.number(),
  cachedInputTokens: z.number(),
  outputTokens: z.number(),
  reasoningTokens: z.number(),
});

/** What is kept of a call to the runner. It holds no prompt, answer, command or error text. */
export const jobSchema = z.looseObject({
  jobId: z.string(),
  agent: z.enum(AGENTS),
  /** The process that owns the turn, and the agent's process group. */
  pid: z.int(),
  agentPid: z.optional(z.int()),
  startedAt: timeSchema,
  deadline: timeSchema,
  isBackground: z.boolean(),
  /** A keyed hash of the input, which tells a repeated request from another under the same id. */
  inputHash: text,
  toolUseId: text,
  skill: text,
  isReview: z.optional(z.boolean()),
  /** The answer must fit a schema, and so is the last message alone. */
  hasSchema: z.optional(z.boolean()),
  /** The agent has not taken up the thread yet, so no turn in its history is this job's. */
  isStarting: z.optional(z.boolean()),
  threadId: text,
  newThread: z.boolean(),
  cwd: z.string(),
  sandbox: z.string(),
  model: text,
  effort: text,
  /** The agent's ids of the turns that have ended: two after a fallback. */
  turnIds: z.array(z.string()),
  /** Tandem's own sentences, such as that a sandbox was lowered. */
  warnings: z.array(z.string()),
  /** The thread whose notes and settings this one took over. */
  continuedFrom: text,
  /** The model that hit a limit before another answered. */
  fallbackFrom: text,

  // These come with the end of the turn.
  endedAt: z.optional(timeSchema),
  outcome: z.optional(z.enum(OUTCOMES)),
  errorKind: text,
  resetsAt: z.optional(timeSchema),
  /** The new thread that the agent reported in place of the one to resume. */
  replacedBy: text,
  tokens: z.optional(tokensSchema),
  costUsd: z.optional(z.number()),
  /** The model's, in tokens. */
  contextWindow: z.optional(z.number()),
  /** The sandbox could not start, so the answer rests on no command. */
  degraded: z.optional(z.boolean()),
  fileChanges: z.optional(z.array(z.object({ path: z.string(), kind: z.string() }))),
  /** Changed paths that the turn's file list does not cover. */
  violations: z.optional(z.array(z.string())),
});

type Known<T> = { [Key in keyof T as string extends Key ? never : Key]: T[Key] };
export type Job = Known<z.infer<typeof jobSchema>>;

export const hasEnded = (job: Job): boolean => job.outcome !== undefined;

const KEPT_MS = 14 * DAY_MS;
const JOB_FILE = /^[jr][0-9a-f]{8,16}(?=\.json$)/;

export const jobFile = (jobId: string): string => tandemPath('jobs', `${jobId}.json`);
const cancelMark = (jobId: string): string => tandemPath('run', 'cancel', jobId);
const listJobIds = (): string[] => listFolder(tandemPath('jobs')).flatMap((name) => name.match(JOB_FILE) ?? []);

/** A job that a request id names is that request's receipt, and is kept for good. */
export function jobIdFor(requestId?: string): string {
  return requestId === undefined ? `j${randomBytes(5).toString('hex')}` : `r${keyedHash(`request ${requestId}`)}`;
}

export function readJob(jobId: string): Job | undefined {
  return JOB_FILE.test(`${jobId}.json`) ? readJson(jobFile(jobId), jobSchema) : undefined;
}

export function writeJob(job: Job): Job {
  writeJson(jobFile(job.jobId), job);
  return job;
}

export function removeJob(jobId: string): void {
  rmSync(jobFile(jobId), { force: true });
}

/** Newest first. Older ones are forgotten on the way; their turns stay in the log. */
export function readRecentJobs(): Collection<Job> {
  const { items, problems } = collect(listJobIds(), (jobId) => {
    const age = Date.now() - (statSync(jobFile(jobId), { throwIfNoEntry: false })?.mtimeMs ?? 0);
    if (age < KEPT_MS) return readJob(jobId);
    if (jobId.startsWith('j')) removeJob(jobId);
    return undefined;
  });
  return { items: items.sort((a, b) => b.startedAt.localeCompare(a.startedAt)), problems };
}

/** By its id or the start of it, or by the id of one of its turns. */
export function requireJob(name: string): Job {
  const ids = name === '' ? [] : listJobIds().filter((jobId) => jobId.startsWith(name));
  if (ids.length > 1) throw new UserError(`${ids.length} jobs start with "${name}".`, 'Give more of the id.');
  const job = ids[0] ? readJob(ids[0]) : readRecentJobs().items.find(({ turnIds }) => turnIds.includes(name));
  if (job) return job;
  throw new UserError(
    `Tandem ran no job or turn "${truncate(name, 60)}".`,
    '"tandem jobs list" shows the recent ones.',
  );
}

// A signal would not do for cancelling: one server owns many turns, and a process id can be reused.

export function askToCancel(jobId: string): void {
  writeText(cancelMark(jobId), '');
}

export function takeCancelRequest(jobId: string): boolean {
  if (!existsSync(cancelMark(jobId))) return false;
  rmSync(cancelMark(jobId), { force: true });
  return true;
}
