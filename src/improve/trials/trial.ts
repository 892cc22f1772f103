import { existsSync, rmSync } from 'node:fs';
import * as z from 'zod/mini';
import { type Collection, collect, listFolder, readJson, writeJson } from '../../system/files.ts';
import { tandemPath } from '../../system/home.ts';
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
const RUNNING = '.running.json';
const trialFile = (name: string): string => tandemPath('improvements', 'trials', name);

function readFiles(isWanted: (name: string) => boolean): Collection<Trial> {
  // A crash can leave the running file beside the ended one.
  const isLeftOver = (name: string): boolean =>
    name.endsWith(RUNNING) && existsSync(trialFile(name.replace(RUNNING, '.json')));
  const names = listFolder(trialFile('')).filter((name) => isWanted(name) && !isLeftOver(name));
  return collect(names, (name) => readJson(trialFile(name), trialSchema));
}

/** Oldest first. */
export const readTrials = (): Collection<Trial> => readFiles((name) => name.endsWith('.json'));

/** A damaged file stops no turn; `analyze` reports it. */
export const readRunningTrials = (): Trial[] => readFiles((name) => name.endsWith(RUNNING)).items;

/** Call it under the lock `trials`. */
export function saveTrial(trial: Trial): void {
  writeJson(trialFile(`${trial.id}${trial.end ? '.json' : RUNNING}`), trial);
  if (trial.end) rmSync(trialFile(`${trial.id}${RUNNING}`), { force: true });
}
