import * as z from 'zod/mini';
import { findSetting } from '../../config/keys.ts';
import { MEASURE_NAMES } from '../../rules/rule.ts';
import type { Collection } from '../../system/files.ts';
import { Store } from '../../system/store.ts';
import { timeSchema } from '../../system/vocabulary.ts';
import { comparisonSchema } from '../statistics/comparison.ts';

export const isTriable = (key: string): boolean => findSetting(key)?.trial !== undefined;

const armSchema = z.enum(['old', 'new']);
const measureSchema = z.enum(MEASURE_NAMES);

const turnSchema = z.object({
  threadId: z.string(),
  arm: armSchema,
  startMs: z.number(),
  endMs: z.number(),
  outcome: z.optional(z.string()),
  fingerprint: z.optional(z.string()),
  inputTokens: z.optional(z.number()),
  outputTokens: z.optional(z.number()),
});

const trialSchema = z.looseObject({
  id: z.string().check(z.regex(/^[\w-]+$/)),
  candidateId: z.string(),
  title: z.string(),
  startedAt: timeSchema,
  reason: z.optional(z.string()),
  measure: measureSchema,
  /** Absent for a global setting, which reaches every skill but those that have their own. */
  skill: z.optional(z.string()),
  exceptSkills: z.array(z.string()),
  changes: z.array(
    z.object({
      kind: z.literal('setting'),
      key: z.string().check(z.refine(isTriable, 'expected a setting that a trial may vary')),
      from: z.unknown(),
      to: z.unknown(),
    }),
  ),
  /** The second thread of a pair gets the arm that the first did not. */
  nextArm: z.optional(armSchema),
  looksTaken: z.int(),
  turns: z.array(turnSchema),
  end: z.optional(
    z.object({
      ts: timeSchema,
      state: z.enum(['confirmed', 'no-effect', 'worse', 'undone']),
      comparisons: z.array(comparisonSchema),
      against: z.array(measureSchema),
    }),
  ),
});

export type Arm = z.infer<typeof armSchema>;
export type TrialTurn = z.infer<typeof turnSchema>;
export type Trial = z.infer<typeof trialSchema>;

// A running trial's file name has this suffix, so that a turn need open no file to learn that no trial runs.
const RUNNING = '.running';
const trials = new Store('improvements/trials', /^[\w-]+(\.running)?$/, trialSchema);

/** Skips the running file of a trial that also has an ended one, as a crash can leave both. */
const currentIds = (): string[] =>
  trials.ids().filter((id) => !id.endsWith(RUNNING) || !trials.has(id.replace(RUNNING, '')));

/** Oldest first. */
export const readTrials = (): Collection<Trial> => trials.list(currentIds());

/** Skips a damaged file, so that it cannot stop a turn. `analyze` reports such files. */
export const readRunningTrials = (): Trial[] => trials.list(currentIds().filter((id) => id.endsWith(RUNNING))).items;

/** Call it under the lock `trials`. */
export function saveTrial(trial: Trial): void {
  trials.write(trial.end ? trial.id : trial.id + RUNNING, trial);
  if (trial.end) trials.remove(trial.id + RUNNING);
}
