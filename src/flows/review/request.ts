import { UserError } from '../../system/errors.ts';
import type { TurnRequest } from '../../turns/request.ts';
import { askGit } from '../../workspace/git.ts';
import { REVIEW_FORMAT, REVIEW_SCHEMA } from './findings.ts';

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
