// A review is an ordinary turn that is marked as one, so it gets its verdict wherever its result is read.

import { jobIdFor, jobStore } from '../../runner/job.ts';
import type { TurnRequest } from '../../runner/request.ts';
import type { TurnResult } from '../../runner/result.ts';
import { REVIEW_FORMAT, REVIEW_SCOPE } from '../../threads/framing.ts';
import { wholeAnswer } from '../answer.ts';
import { describeReview, proseIn, REVIEW_SCHEMA, type Review, readReview } from './findings.ts';
import { describeChanges, howToRead, pinTarget, type ReviewTarget, resolveTarget } from './target.ts';

const promptOf = (task: string[], focus?: string): string =>
  [...task, ...(focus ? [`Focus: ${focus}`] : []), REVIEW_FORMAT].join('\n');

/** Describes the call without the state of the work tree. Stored jobs hold a hash of this text, so never reword it. */
function stableDescription({ base, commit }: ReviewTarget, focus?: string): string {
  const changes = commit
    ? `the changes of one commit (\`git show ${commit}\`)`
    : base
      ? `the changes since this branch left its base (\`git diff --merge-base ${base}\`)`
      : 'the uncommitted changes: staged, unstaged and untracked (`git status`, `git diff HEAD`)';
  const scope =
    'Report only defects that these changes bring in. If there are no changes, you could not check the work.';
  return promptOf([`Review ${changes}.`, scope], focus);
}

/** An ordinary prompt, since Codex's own review takes no focus and leaves no thread to follow up on. */
export async function reviewRequest(
  cwd: string,
  { focus, requestId, ...target }: ReviewTarget & { focus?: string; requestId?: string },
): Promise<Omit<TurnRequest, 'caller'>> {
  const askedAs = requestId === undefined ? undefined : stableDescription(await pinTarget(cwd, target), focus);
  const request = { cwd, sandbox: 'read-only', isReview: true, outputSchema: REVIEW_SCHEMA, askedAs } as const;
  // A repeat gets the first call's turn, even if the work has been committed since.
  if (askedAs && jobStore.has(jobIdFor(requestId))) return { ...request, prompt: askedAs };
  const changes = await resolveTarget(cwd, target);
  const reviewed = describeChanges(changes);
  const task = [`Review ${reviewed}. ${howToRead(changes)}`, REVIEW_SCOPE];
  return { ...request, prompt: promptOf(task, focus), reviewed, reviewedCommit: changes.commit };
}

/** Adds the verdict and findings to a review that has ended, and makes its content readable. */
export function withReview(turn: TurnResult): TurnResult & Partial<Review> {
  const { earlierMessages, ...result } = turn;
  const { isReview, outcome, reviewed } = result;
  if (!isReview || outcome === 'unknown') return result;
  if (outcome !== 'ok') return { ...result, content: wholeAnswer(turn), verdict: 'unknown' };
  const review = readReview(turn);
  return {
    ...result,
    ...review,
    content: describeReview(review, proseIn(turn)) + (reviewed ? `\nReviewed: ${reviewed}.` : ''),
  };
}
