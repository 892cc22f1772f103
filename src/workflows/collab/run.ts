// A run's record, and the counting of its rounds that makes it end.

import * as z from 'zod/mini';
import { collabSettingsSchema } from '../../config/settings.ts';
import { keyedHash } from '../../log/fingerprint.ts';
import type { Row } from '../../log/row.ts';
import { UserError } from '../../system/errors.ts';
import { randomId, Store } from '../../system/store.ts';
import { tryWriting } from '../../system/write.ts';
import { type Finding, isBlocking, type Review, reviewFields } from '../review/findings.ts';
import { readWording } from '../words.ts';
import type { CollabSettings } from './settings.ts';

/** Counts, ids and keyed hashes: no task, plan, question or finding is stored. */
const runSchema = z.object({
  id: z.string(),
  cwd: z.string(),
  settings: collabSettingsSchema,
  threadId: z.optional(z.string()),
  /** The last turn in which Codex wrote, to which Claude's verdict belongs. */
  lastWork: z.optional(z.object({ turnId: z.optional(z.string()), ts: z.string() })),
  /** The commit that the work began from, so that a review covers what was committed since. */
  base: z.optional(z.string()),
  /** The file lists of the tasks so far, which a fix may touch too. */
  files: z._default(z.array(z.string()), []),
  checkpoint: z.optional(z.string()),
  hasPlan: z._default(z.boolean(), false),
  /** One for each file of Claude's plan. Further tasks have no cap but the one on follow-ups. */
  tasksLeft: z._default(z.int(), 0),
  planRounds: z._default(z.int(), 0),
  reviewRounds: z._default(z.int(), 0),
  /** The questions and findings of earlier rounds. */
  seen: z._default(z.array(z.string()), []),
  /** Why the run is over. */
  ended: z.optional(z.string()),
});

export type CollabRun = z.infer<typeof runSchema>;

const runs = new Store('run/collab', /^[0-9a-f]{8}$/, runSchema);

export const saveRun = (run: CollabRun): CollabRun => runs.write(run.id, run);

export function createRun(start: { cwd: string; settings: CollabSettings; base?: string }): CollabRun {
  const id = randomId(4);
  return saveRun(runSchema.parse({ id, ...start }));
}

const readRun = (id: string): CollabRun => runs.require(id, 'run', 'Pass the id that "start" returned.');

/** One step at a time, or two could both take the last round. What `step` changes is saved even if it throws. */
export function withRun<T>(id: string, step: (run: CollabRun) => Promise<T>): Promise<T> {
  const whenHeld = (): UserError => new UserError(`Run ${id} is in the middle of a step.`, 'Wait for its result.');
  const work = async (): Promise<T> => {
    const run = readRun(id);
    const result = await step(run).catch((error: unknown) => {
      // The step's own error says how to go on, and a full disk must not hide it.
      tryWriting(() => saveRun(run));
      throw error;
    });
    saveRun(run);
    return result;
  };
  return runs.locked(readRun(id).id, work, { whenHeld });
}

/** A fingerprint that is equal for texts that differ only in case, punctuation, inflection, word order and stop words. */
export function signature(text: string, file = ''): string {
  return keyedHash([file, ...[...new Set(readWording(text).words)].sort()].join('\n'));
}

/** The line is left out, since a fix elsewhere moves it. */
const findingSignature = ({ file, explanation }: Finding): string => signature(explanation, file.replace(/^\.\//, ''));

export function reviewCap({ settings }: CollabRun): number {
  return settings.workflow === 'claude-leads' ? settings.maxClaudeReviewRounds : settings.maxReviewRounds;
}

/** Only what decides the verdict: a nit that comes back must not stop the fix of a new P1. */
function decisiveSignatures({ verdict, findings = [], question }: Review): string[] {
  if (verdict === 'unknown') return question ? [signature(question)] : [];
  return findings.filter((finding) => verdict !== 'fail' || isBlocking(finding)).map(findingSignature);
}

function reviewEndOf(run: CollabRun, review: Review): Row['reviewEnd'] {
  if (review.verdict === 'pass') return 'pass';
  if (run.reviewRounds + 1 >= reviewCap(run)) return 'cap';
  return decisiveSignatures(review).some((one) => run.seen.includes(one)) ? 'repeat' : undefined;
}

/** What the log is to say of this review, as the run's next round. */
export function roundFields(run: CollabRun, review: Review): Partial<Row> {
  return { ...reviewFields(review), reviewRound: run.reviewRounds + 1, reviewEnd: reviewEndOf(run, review) };
}

/** Counts the round, and ends the run if it was the last. */
export function countReview(run: CollabRun, review: Review): void {
  const end = reviewEndOf(run, review);
  const reasons = {
    pass: 'the review passed',
    cap: `the review reached its cap of ${reviewCap(run)} without a pass`,
    repeat: `the same ${review.verdict === 'unknown' ? 'question' : 'finding'} came back`,
  };
  run.ended = end && reasons[end];
  run.reviewRounds += 1;
  run.seen.push(...decisiveSignatures(review));
}

/** Counts the round, and ends the run if it was the last and left no plan. */
export function countPlan(run: CollabRun, isComplete: boolean): void {
  run.planRounds += 1;
  run.hasPlan = isComplete;
  if (run.hasPlan || run.planRounds < run.settings.maxPlanRounds) return;
  run.ended = `planning reached its cap of ${run.settings.maxPlanRounds} without a complete plan`;
}
