import { existsSync } from 'node:fs';
import * as z from 'zod/mini';
import { LIMITS } from '../agents/agent.ts';
import { keyedHash } from '../log/fingerprint.ts';
import { OUTCOMES } from '../log/row.ts';
import { UserError } from '../system/errors.ts';
import { ageOf, type Collection } from '../system/files.ts';
import { PLACES, tandemPath } from '../system/home.ts';
import { processSchema, thisProcess } from '../system/process.ts';
import { randomId, Store } from '../system/store.ts';
import { truncate } from '../system/text.ts';
import { isoTime, steadyNow } from '../system/time.ts';
import type { Declared } from '../system/validate.ts';
import { AGENTS, timeSchema } from '../system/vocabulary.ts';
import { removePath, tryWriting, writeText } from '../system/write.ts';

const text = z.optional(z.string());
const tokensSchema = z.object({
  inputTokens: z.number(),
  cachedInputTokens: z.number(),
  outputTokens: z.number(),
  reasoningTokens: z.number(),
});

/** The fields of a job that are Tandem's own business, and are left out of a result. */
const bookkeeping = {
  /** The process that owns the turn, and the agent's process group. */
  ...processSchema.shape,
  agentPid: z.optional(z.int()),
  deadline: timeSchema,
  /** Its start and deadline on the steady clock, which alone decides whether the turn is overdue. */
  steady: z.optional(z.object({ start: z.number(), deadline: z.number() })),
  isBackground: z.boolean(),
  /** Where the owner takes corrections while the turn runs. */
  inbox: text,
  /** A keyed hash of the input, which tells a repeated request from another under the same id. */
  inputHash: text,
  toolUseId: text,
  /** The answer must fit a schema, and so is the last message alone. */
  hasSchema: z.optional(z.boolean()),
  /** The agent has not taken up the thread yet, so no turn in its history is this job's. */
  isStarting: z.optional(z.boolean()),
  newThread: z.boolean(),
  /** For the row of a job that is lost. */
  serviceTier: text,
  /** The agent's ids of the turns that have ended: two after a fallback. */
  turnIds: z.array(z.string()),
};

/** What is kept of a call to the runner. It holds no prompt, answer, command or error text. */
const jobSchema = z.looseObject({
  jobId: z.string(),
  agent: z.enum(AGENTS),
  ...bookkeeping,
  startedAt: timeSchema,
  skill: text,
  isReview: z.optional(z.boolean()),
  reviewed: text,
  threadId: text,
  cwd: z.string(),
  sandbox: z.string(),
  model: text,
  effort: text,
  /** Tandem's own sentences, such as that a sandbox was lowered. */
  warnings: z.array(z.string()),
  /** The thread whose notes and settings this one took over. */
  continuedFrom: text,
  /** The model that hit a limit before another answered. */
  fallbackFrom: text,
  /** Holds what a write turn may overwrite, from before its prompt is sent. It goes if the turn changes nothing. */
  checkpoint: text,

  // These come with the end of the turn.
  endedAt: z.optional(timeSchema),
  /** By the steady clock. */
  elapsedMs: z.optional(z.number()),
  outcome: z.optional(z.enum(OUTCOMES)),
  errorKind: text,
  limit: z.optional(z.enum(LIMITS)),
  resetsAt: z.optional(timeSchema),
  /** The new thread that the agent reported in place of the one to resume. */
  replacedBy: text,
  tokens: z.optional(tokensSchema),
  costUsd: z.optional(z.number()),
  /** The model's, in tokens. */
  contextWindow: z.optional(z.number()),
  /** The sandbox could not start, so the answer rests on no command. */
  degraded: z.optional(z.boolean()),
  fileChanges: z.optional(z.array(z.object({ path: z.string(), kind: z.string(), count: z.optional(z.int()) }))),
  /** Changed paths that the turn's file list does not cover. */
  violations: z.optional(z.array(z.string())),
});

export type Job = Declared<z.infer<typeof jobSchema>>;
export type ShownJob = Omit<Job, keyof typeof bookkeeping>;

export const shownOf = (job: Job): ShownJob =>
  Object.fromEntries(Object.entries(job).filter(([field]) => !(field in bookkeeping))) as ShownJob;

export const hasEnded = (job: Job): boolean => job.outcome !== undefined;

export const jobStore: Store<Job> = new Store('jobs', /^[jr][0-9a-f]{8,16}$/, jobSchema);

const cancelMark = (jobId: string): string => tandemPath('run/cancel', jobId);

/** A request id is an idempotency key. The job that it names is the request's receipt, and is kept for good. */
export function jobIdFor(requestId?: string): string {
  return requestId === undefined ? `j${randomId(5)}` : `r${keyedHash(`request ${requestId}`)}`;
}

/** The owner and the times of a job that this process begins now. */
export function beginsNow(timeoutMs: number): Pick<Job, 'pid' | 'birth' | 'startedAt' | 'deadline' | 'steady'> {
  const [now, start] = [Date.now(), steadyNow()];
  const steady = { start, deadline: start + timeoutMs };
  return { ...thisProcess(), startedAt: isoTime(now), deadline: isoTime(now + timeoutMs), steady };
}

export const writeJob = (job: Job): Job => jobStore.write(job.jobId, job);

/** Those of the last two weeks, newest first. Older ones are forgotten, and their turns stay in the log. */
export function readRecentJobs(): Collection<Job> {
  const { items, problems } = jobStore.list(
    jobStore.ids().filter((id) => ageOf(jobStore.path(id)) < PLACES.jobs.forMs),
  );
  return { items: items.sort((a, b) => b.startedAt.localeCompare(a.startedAt)), problems };
}

/** By its id or the start of it, or by the id of one of its turns. */
export function requireJob(name: string): Job {
  const ids = name === '' ? [] : jobStore.ids().filter((jobId) => jobId.startsWith(name));
  if (ids.length > 1) throw new UserError(`${ids.length} jobs start with "${name}".`, 'Give more of the id.');
  const job = ids[0] ? jobStore.read(ids[0]) : readRecentJobs().items.find(({ turnIds }) => turnIds.includes(name));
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
  tryWriting(() => removePath(cancelMark(jobId)));
  return true;
}
