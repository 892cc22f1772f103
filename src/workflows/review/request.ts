// A review is an ordinary turn that is marked as one, so it gets its verdict wherever its result is read.

import type { TurnRequest } from '../../runner/request.ts';
import type { TurnResult } from '../../runner/result.ts';
import { count } from '../../system/text.ts';
import type { Review } from './findings.ts';
import { describeReview, REVIEW_FORMAT, REVIEW_SCHEMA, readReview } from './findings.ts';
import type { ReviewTarget } from './target.ts';
import { resolveTarget } from './target.ts';

/** An ordinary prompt, since Codex's own review takes no focus and leaves no thread to follow up on. */
export async function reviewRequest(
  cwd: string,
  { focus, ...target }: ReviewTarget & { focus?: string },
): Promise<Omit<TurnRequest, 'caller'>> {
  const { name, commands, files, commit } = await resolveTarget(cwd, target);
  const reviewed = `${name} (${count(files, 'file')})`;
  const prompt = [
    `Review ${reviewed}. Read the changes with ${commands.map((command) => `\`${command}\``).join(' and ')}.`,
    "Read any untracked file whole; its path starts at the repository's top. Report only defects that these changes bring in.",
    ...(focus ? [`Focus: ${focus}`] : []),
    REVIEW_FORMAT,
  ].join('\n');
  return {
    prompt,
    cwd,
    sandbox: 'read-only',
    isReview: true,
    reviewed,
    reviewedCommit: commit,
    outputSchema: REVIEW_SCHEMA,
  };
}

/** Adds the verdict and findings to a review that has ended, and makes its content readable. */
export function withReview({ earlierMessages, ...result }: TurnResult): TurnResult & Partial<Review> {
  const { isReview, outcome, content, degraded, reviewed } = result;
  if (!isReview || outcome === 'unknown') return result;
  if (outcome !== 'ok') return { ...result, verdict: 'unknown' };
  const review = readReview({ content, earlierMessages, degraded });
  return {
    ...result,
    ...review,
    content: describeReview(review, content) + (reviewed ? `\nReviewed: ${reviewed}.` : ''),
  };
}
