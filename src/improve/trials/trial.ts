import * as z from 'zod/mini';
import type { Collection } from '../../system/files.ts';
import { Store } from '../../system/store.ts';
import { timeSchema } from '../../system/vocabulary.ts';
import { comparisonSchema } from '../statistics/comparison.ts';
import { MEASURE_NAMES } from '../statistics/measures.ts';

/** What the runner can vary from one thread to the next. No setting that grants rights is among them. */
export const TRIABLE_KEY =
  /^(skills\..+\.(model|effort)|(skills\..+\.)?(timeoutMs|freshThreadAfterTurns)|model\.codex\.primary\.(id|reasoning))$/;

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
      key: z.string().check(z.regex(TRIABLE_KEY, 'expected a setting that a trial may vary')),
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

// The name tells a running trial from an ended one, so the runner opens no file while none runs.
const RUNNING = '.running';
const trials = new Store('improvements/trials', /^[\w-]+(\.running)?$/, trialSchema);

/** A crash can leave the running file beside the ended one. */
const currentIds = (): string[] =>
  trials.ids().filter((id) => !id.endsWith(RUNNING) || !trials.has(id.replace(RUNNING, '')));

/** Oldest first. */
export const readTrials = (): Collection<Trial> => trials.list(currentIds());

/** A damaged file stops no turn; `analyze` reports it. */
export const readRunningTrials = (): Trial[] => trials.list(currentIds().filter((id) => id.endsWith(RUNNING))).items;

/** Call it under the lock `trials`. */
export function saveTrial(trial: Trial): void {
  trials.write(trial.end ? trial.id : trial.id + RUNNING, trial);
  if (trial.end) trials.remove(trial.id + RUNNING);
}
