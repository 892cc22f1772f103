// The record of one `tandem compare`. It holds commit ids and counts, and no prompt or finding.

import * as z from 'zod/mini';
import { UserError } from '../../system/errors.ts';
import type { Collection } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { Store } from '../../system/store.ts';
import { EFFORTS } from '../../system/vocabulary.ts';
import type { Experiment } from '../trials/experiment.ts';
import { experimentSchema, isOvertaken, named } from '../trials/experiment.ts';

const number = z.optional(z.number());

const reviewSchema = z.object({
  outcome: z.string(),
  elapsedMs: z.number(),
  model: z.optional(z.string()),
  inputTokens: number,
  cachedInputTokens: number,
  outputTokens: number,
  costUsd: number,
  /** How many of the task's bugs it reported. */
  caught: z.int(),
});

const taskSchema = z.object({
  commit: z.string().check(z.regex(/^[0-9a-f]{40,64}$/)),
  /** A fix is turned backwards, so its bug is known. An ordinary commit's bugs are what either side reports. */
  kind: z.enum(['fix', 'ordinary']),
  /** Present once both sides have reviewed it. */
  pair: z.optional(z.object({ bugs: z.int(), caughtByBoth: z.int(), old: reviewSchema, new: reviewSchema })),
});

const armSchema = z.object({ model: z.optional(z.string()), effort: z.optional(z.enum(EFFORTS)) });

const pairedSchema = z.object({
  ...experimentSchema.shape,
  repository: z.string(),
  /** What each side's reviews run with. What is absent is left to Codex. */
  arms: z.object({ old: armSchema, new: armSchema }),
  /** The pairs that were asked for. The history may have held fewer tasks. */
  askedPairs: z.int(),
  tasks: z.array(taskSchema),
});

export type PairedReview = z.infer<typeof reviewSchema>;
export type PairedTask = z.infer<typeof taskSchema>;
export type Pair = NonNullable<PairedTask['pair']>;
export type PairedComparison = z.infer<typeof pairedSchema>;

export const comparisonStore = new Store('improvements/comparisons', /^[\w-]+$/, pairedSchema);

/** Oldest first. */
export const readComparisons = (): Collection<PairedComparison> => comparisonStore.list();

export const isPaired = (experiment: Experiment): experiment is PairedComparison => 'tasks' in experiment;

/** It can be resumed although its advice is no longer raised. */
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
