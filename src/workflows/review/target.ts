// What a review is of. It is settled with git before any model is asked, since a review of nothing would pass.

import { askGit, git } from '../../runner/workspace/git.ts';
import { UserError } from '../../system/errors.ts';
import { count } from '../../system/text.ts';
import { readingAdvice } from '../../threads/framing.ts';
import type { Difference } from './changes.ts';
import { commitNamed, differenceOf, emptyTree } from './changes.ts';

/** Uncommitted work unless a base or a commit is named. */
export interface ReviewTarget {
  uncommitted?: boolean;
  base?: string;
  commit?: string;
}

export interface Changes extends Difference {
  /** In words, such as "commit 1a2b3c4". */
  name: string;
  /** Set when the changes end at a commit, and not at the work tree. */
  commit?: string;
}

const short = (id: string): string => id.slice(0, 12);

async function requireCommit(cwd: string, name: string): Promise<string> {
  const id = await commitNamed(cwd, name);
  if (id) return id;
  throw new UserError(`The repository in ${cwd} has no branch or commit "${name}".`, 'Check the name, or fetch it.');
}

async function ofCommit(cwd: string, id: string): Promise<Changes> {
  // The object itself still names the parents that a shallow clone has cut off.
  const header = String(await git(cwd, ['cat-file', 'commit', id])).split('\n\n')[0] ?? '';
  const parents = [...header.matchAll(/^parent (\w+)$/gm)].map(([, parent = '']) => parent);
  const start = parents[0] ? await commitNamed(cwd, parents[0]) : await emptyTree(cwd);
  if (!start)
    throw new UserError(
      `This clone is shallow, and lacks the parent of commit ${short(id)}.`,
      'Run "git fetch --deepen=1".',
    );
  return {
    name: parents.length > 1 ? `what the merge ${short(id)} brought into its first parent` : `commit ${short(id)}`,
    commit: id,
    ...(await differenceOf(cwd, start, id)),
  };
}

async function sinceBase(cwd: string, id: string, base = id): Promise<Changes> {
  const start = await askGit(cwd, ['merge-base', id, 'HEAD']);
  if (start) {
    const name = `the commits and local work since this branch left its base at ${short(start)}`;
    return { name, ...(await differenceOf(cwd, start)) };
  }
  const isShallow = (await askGit(cwd, ['rev-parse', '--is-shallow-repository'])) === 'true';
  throw new UserError(
    `This branch and "${base}" have no commit in common${isShallow ? ' in this shallow clone' : ''}.`,
    isShallow ? 'Run "git fetch --unshallow".' : 'Name the branch that this one began from.',
  );
}

async function ofUncommitted(cwd: string): Promise<Changes> {
  const start = (await commitNamed(cwd, 'HEAD')) ? 'HEAD' : await emptyTree(cwd);
  return { name: 'the uncommitted work', ...(await differenceOf(cwd, start)) };
}

/** The same target, with a commit's id in place of its name. */
export async function pinTarget(cwd: string, { uncommitted, base, commit }: ReviewTarget): Promise<ReviewTarget> {
  if ([uncommitted, base !== undefined, commit !== undefined].filter(Boolean).length > 1) {
    throw new UserError('A review takes one of: uncommitted work, a base or a commit.', 'Name only one.');
  }
  if (!(await askGit(cwd, ['rev-parse', '--git-dir']))) {
    throw new UserError(`${cwd} is in no git repository.`, 'Ask for a review of named files in an ordinary turn.');
  }
  if (commit !== undefined) return { commit: await requireCommit(cwd, commit) };
  return base === undefined ? {} : { base: await requireCommit(cwd, base) };
}

/** Refuses changes of which a reviewer could see nothing. `hint` is the next step when there are none at all. */
export function requireChanges(cwd: string, changes: Changes, hint: string): Changes {
  const { name, files, unseen } = changes;
  if (files > 0) return changes;
  if (unseen.length === 0)
    throw new UserError(`There is nothing to review in ${cwd}: no file differs in ${name}.`, hint);
  throw new UserError(
    `Only submodules differ in ${name}, and this clone lacks the commits of ${unseen.join(', ')}.`,
    'Run "git submodule update --init --recursive", and fetch their history.',
  );
}

/** Refuses a target that has no changes, or whose changes git cannot show. */
export async function resolveTarget(cwd: string, target: ReviewTarget): Promise<Changes> {
  const { base, commit } = await pinTarget(cwd, target);
  const changes = await (commit
    ? ofCommit(cwd, commit)
    : base
      ? sinceBase(cwd, base, target.base)
      : ofUncommitted(cwd));
  return requireChanges(cwd, changes, 'Name a base branch or a commit that has the work.');
}

/** What the reply says was reviewed. */
export function describeChanges({ name, files, untracked, unseen }: Changes): string {
  const added = untracked > 0 ? `, with ${count(untracked, 'untracked file')}` : '';
  const left = unseen.length > 0 ? `, without ${count(unseen.length, 'submodule')} whose commits are missing` : '';
  return `${name}${added} (${count(files, 'file')})${left}`;
}

export function howToRead({ commands }: Changes): string {
  return readingAdvice(commands.map((command) => `\`${command}\``).join(' and '));
}
