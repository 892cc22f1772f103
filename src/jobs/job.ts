import * as z from 'zod/mini';
import { OUTCOMES } from '../log/row.ts';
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
