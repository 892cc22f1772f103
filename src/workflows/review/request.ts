import type { TurnRequest } from '../../runner/request.ts';
import type { TurnResult } from '../../runner/result.ts';
import type { TurnHooks } from '../../runner/run.ts';
import { askGit } from '../../runner/workspace/git.ts';
import { UserError } from '../../system/errors.ts';
import { describeReview, REVIEW_FORMAT, REVIEW_SCHEMA, type Review, readReview, reviewFields } from './findings.ts';

/** Uncommitted work unless a base or a commit is named. */
export interface ReviewTarget {
  uncommitted?: boolean;
  base?: string;
  commit?: string;
  focus?: string;
}

async function commitId(cwd: string, name: string): Promise<string> {
  const id = await askGit(cwd, ['rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`]);
  if (id) return id;
  throw new UserError(`The repository in ${cwd} has no branch or commit "${name}".`, 'Check the name, or fetch it.');
}

async function describeChanges(cwd: string, { uncommitted, base, commit }: ReviewTarget): Promise<string> {
  if ([uncommitted, base !== undefined, commit !== undefined].filter(Boolean).length > 1) {
    throw new UserError('A review takes one of: uncommitted work, a base or a commit.', 'Name only one.');
  }
  if (!(await askGit(cwd, ['rev-parse', '--git-dir']))) {
    throw new UserError(`${cwd} is in no git repository.`, 'Ask for a review of named files in an ordinary turn.');
  }
  if (commit !== undefined) return `the changes of one commit (\`git show ${await commitId(cwd, commit)}\`)`;
  if (base === undefined)
    return 'the uncommitted changes: staged, unstaged and untracked (`git status`, `git diff HEAD`)';
  return `the changes since this branch left its base (\`git diff --merge-base ${await commitId(cwd, base)}\`)`;
}

/** An ordinary prompt, since `codex exec review` takes no focus and leaves no thread to follow up on. */
export async function reviewRequest(cwd: string, target: ReviewTarget): Promise<TurnRequest> {
  const prompt = [
    `Review ${await describeChanges(cwd, target)}.`,
    'Report only defects that these changes bring in. If there are no changes, you could not check the work.',
    ...(target.focus ? [`Focus: ${target.focus}`] : []),
    REVIEW_FORMAT,
  ].join('\n');
  return { prompt, cwd, sandbox: 'read-only', isReview: true, outputSchema: REVIEW_SCHEMA };
}

// A review is an ordinary turn marked `isReview`, so it gets its verdict wherever its result is read.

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
