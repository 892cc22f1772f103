import { keyedHash } from '../../log/fingerprint.ts';
import type { Row } from '../../log/row.ts';
import { type Finding, isBlocking, type Review, reviewFields } from '../review/findings.ts';
import { readWording } from '../words.ts';
import type { CollabRun } from './run.ts';

/** Equal for texts that differ only in case, punctuation, inflection, word order and small words. */
function signature(text: string, file = ''): string {
  return keyedHash([file, ...[...new Set(readWording(text).words)].sort()].join('\n'));
}

export const questionSignature = (question: string): string => signature(question);

/** The line is left out, since a fix elsewhere moves it. */
const findingSignature = ({ file, explanation }: Finding): string => signature(explanation, file.replace(/^\.\//, ''));

export function reviewCap({ settings }: CollabRun): number {
  return settings.workflow === 'claude-leads' ? settings.maxClaudeReviewRounds : settings.maxReviewRounds;
}

/** Only what decides the verdict: a nit that comes back must not stop the fix of a new P1. */
function decisiveSignatures({ verdict, findings = [], question }: Review): string[] {
  if (verdict === 'unknown') return question ? [questionSignature(question)] : [];
  return findings.filter((finding) => verdict !== 'fail' || isBlocking(finding)).map(findingSignature);
}

function endOf(run: CollabRun, review: Review): Row['reviewEnd'] {
  if (review.verdict === 'pass') return 'pass';
  if (run.reviewRounds + 1 >= reviewCap(run)) return 'cap';
  return decisiveSignatures(review).some((one) => run.seen.includes(one)) ? 'repeat' : undefined;
}

/** What the log is to say of this review, as the run's next round. */
export function roundFields(run: CollabRun, review: Review): Partial<Row> {
  return { ...reviewFields(review), reviewRound: run.reviewRounds + 1, reviewEnd: endOf(run, review) };
}

/** Counts the round, and ends the run if it was the last. */
export function countReview(run: CollabRun, review: Review): void {
  const end = endOf(run, review);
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
