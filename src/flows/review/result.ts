// A review is an ordinary turn marked `isReview`, so it gets its verdict wherever its result is read.
import type { TurnRequest } from '../../turns/request.ts';
import type { TurnResult } from '../../turns/result.ts';
import type { TurnHooks } from '../../turns/run.ts';
import { describeReview, type Review, readReview, reviewFields } from './findings.ts';

/** Puts a review's verdict into its row. */
export function reviewHooks({ isReview }: TurnRequest): TurnHooks {
  return isReview ? { annotate: (answer, isDegraded) => reviewFields(readReview(answer, isDegraded)) } : {};
}

/** Adds the verdict and findings to a review that has ended, and makes its content readable. */
export function withReview(result: TurnResult): TurnResult & Partial<Review> {
  const { isReview, outcome, content, degraded } = result;
  if (!isReview || outcome === 'unknown') return result;
  if (outcome !== 'ok') return { ...result, verdict: 'unknown' };
  const review = readReview(content, degraded);
  return { ...result, ...review, content: describeReview(review, content) };
}
