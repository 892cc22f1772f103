// The record of one `tandem compare`. It holds commit ids and counts, and no prompt, command, patch or finding.

import * as z from 'zod/mini';
import { type Change, changeSchema } from '../../config/change.ts';
import { UserError } from '../../system/errors.ts';
import type { Collection } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { Store } from '../../system/store.ts';
import { AGENTS, EFFORTS } from '../../system/vocabulary.ts';
import { type Experiment, experimentSchema, isOvertaken, named, tries } from '../trials/experiment.ts';

const number = z.optional(z.number());

const turnSchema = z.object({
  outcome: z.string(),
  elapsedMs: z.number(),
  model: z.optional(z.string()),
  inputTokens: number,
  cachedInputTokens: number,
  outputTokens: number,
  costUsd: number,
  /** The largest context in tokens, and the most tool output that one request added. */
  peakContext: number,
  peakOutputBytes: number,
  /** How many of the task's bugs it reported. A coding task counts as one bug, which the side that solves it catches. */
  caught: z.int(),
});

const taskSchema = z.object({
  commit: z.string().check(z.regex(/^[0-9a-f]{40,64}$/)),
  /** A fix is reverted for the review, so its bug is known. An ordinary commit's bugs are what either side reports. */
  kind: z.enum(['fix', 'ordinary', 'coding']),
  /** Present once both sides have had their turn. */
  pair: z.optional(z.object({ bugs: z.int(), caughtByBoth: z.int(), old: turnSchema, new: turnSchema })),
});

const armSchema = z.object({ model: z.optional(z.string()), effort: z.optional(z.enum(EFFORTS)) });

const pairedSchema = z.object({
  ...experimentSchema.shape,
  agent: z._default(z.enum(AGENTS), 'codex'),
  changes: z.array(changeSchema),
  /** The new side also had the settings of a file, which is not stored. */
  hasSettingsFile: z.optional(z.boolean()),
  /** Of the check, the set-up, that file and the MCP servers. Only the same ones resume the comparison. */
  optionsHash: z.optional(z.string()),
  repository: z.string(),
  /** What Tandem's own settings give each side. What is absent is left to the agent. */
  arms: z.object({ old: armSchema, new: armSchema }),
  /** The pairs that were asked for. The history may have held fewer tasks. */
  askedPairs: z.int(),
  tasks: z.array(taskSchema),
});

export type PairedTurn = z.infer<typeof turnSchema>;
export type PairedTask = z.infer<typeof taskSchema>;
export type Pair = NonNullable<PairedTask['pair']>;
export type PairedComparison = z.infer<typeof pairedSchema>;

export const comparisonStore = new Store('improvements/comparisons', /^[\w-]+$/, pairedSchema);

/** Oldest first. */
export const readComparisons = (): Collection<PairedComparison> => comparisonStore.list();

export const areCoding = (tasks: PairedTask[]): boolean => tasks[0]?.kind === 'coding';

export const isPaired = (experiment: Experiment): experiment is PairedComparison => 'tasks' in experiment;

/** Whether a comparison of just these changes has its verdict. Repeating one until it passes would void that. */
export function wasCompared(changes: Change[]): boolean {
  return readComparisons().items.some(
    (one) => one.end && one.end.state !== 'undone' && !one.hasSettingsFile && tries(one, changes),
  );
}

/** Finds a comparison to resume, even if no rule gives its advice any more. */
export function findUnfinished(reference: string): PairedComparison | undefined {
  return named(
    readComparisons().items.filter((one) => !one.end && !isOvertaken(one)),
    reference,
  );
}

/** One comparison runs at a time, since two would spend the same quota and disturb each other's times. */
export function whileNoneRuns<T>(work: () => Promise<T>): Promise<T> {
  const whenHeld = (): UserError =>
    new UserError('A comparison is running already.', 'Wait for its end, or interrupt it.');
  return withLock('compare', work, { whenHeld });
}
