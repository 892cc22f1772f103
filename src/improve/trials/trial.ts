import * as z from 'zod/mini';
import type { Collection } from '../../system/files.ts';
import { Store } from '../../system/store.ts';
import { experimentSchema } from './experiment.ts';

const armSchema = z.enum(['old', 'new']);
const text = z.optional(z.string());
const number = z.optional(z.number());

/** Parsing a row with it keeps just the fields that a trial is judged on. */
export const trialTurnSchema = z.object({
  threadId: z.string(),
  turnId: text,
  arm: armSchema,
  startMs: z.number(),
  endMs: z.number(),
  outcome: text,
  fingerprint: text,
  inputTokens: number,
  cachedInputTokens: number,
  outputTokens: number,
  costUsd: number,
  sandbox: text,
  verdict: text,
  blockingFindings: number,
  followedFindings: number,
  actedFindings: number,
  edits: text,
});

const trialSchema = z.looseObject({
  ...experimentSchema.shape,
  exceptSkills: z.array(z.string()),
  /** The second thread of a block gets the arm that the first did not. */
  nextArm: z.optional(armSchema),
  turns: z.array(trialTurnSchema),
});

export type Arm = z.infer<typeof armSchema>;
export type TrialTurn = z.infer<typeof trialTurnSchema>;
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
