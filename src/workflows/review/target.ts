// What a review is of. It is settled with git before any model is asked, since a review of nothing would pass.

import { askGit, git } from '../../runner/workspace/git.ts';
import { UserError } from '../../system/errors.ts';
import { count } from '../../system/text.ts';

/** Uncommitted work unless a base or a commit is named. */
export interface ReviewTarget {
  uncommitted?: boolean;
  base?: string;
  commit?: string;
}

export interface Changes {
  /** In words, such as "commit 1a2b3c4". */
  name: string;
  /** Together, these git commands show every change. */
  commands: string[];
  files: number;
  /** Set when the changes end at a commit, and not at the work tree. */
  commit?: string;
}

const short = (id: string): string => id.slice(0, 12);
const commitNamed = (cwd: string, name: string): Promise<string | undefined> =>
  askGit(cwd, ['rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`]);

async function requireCommit(cwd: string, name: string): Promise<string> {
  const id = await commitNamed(cwd, name);
  if (id) return id;
  throw new UserError(`The repository in ${cwd} has no branch or commit "${name}".`, 'Check the name, or fetch it.');
}

/** What a first commit is compared with. */
const emptyTree = async (cwd: string): Promise<string> =>
  String(await git(cwd, ['hash-object', '-t', 'tree', '--stdin'])).trim();

async function listed(cwd: string, ...args: string[]): Promise<string[]> {
  return String(await git(cwd, ['--no-optional-locks', ...args]))
    .split('\0')
    .filter(Boolean);
}

/** A user's `diff.relative` would hide what lies outside the folder. */
const DIFF = ['diff', '--no-relative'];

async function sinceInWorkTree(cwd: string, name: string, start: string): Promise<Changes> {
  const untrackedArgs = ['ls-files', '--others', '--exclude-standard', '--full-name'];
  const [edited, staged, untracked] = await Promise.all([
    listed(cwd, ...DIFF, '--name-only', '-z', start),
    listed(cwd, ...DIFF, '--name-only', '-z', '--cached', start),
    listed(cwd, ...untrackedArgs, '-z', ':/'),
  ]);
  const inWorkTree = new Set(edited);
  // A file that was staged and then put back differs only in the index, and would still be committed.
  const hasStagedOnly = staged.some((file) => !inWorkTree.has(file));
  const commands = [
    [...DIFF, start],
    hasStagedOnly && [...DIFF, '--cached', start],
    untracked.length > 0 && [...untrackedArgs, ':/'],
  ];
  return {
    name: untracked.length > 0 ? `${name}, with ${count(untracked.length, 'untracked file')}` : name,
    commands: commands.flatMap((args) => (args ? `git ${args.join(' ')}` : [])),
    files: new Set([...edited, ...staged, ...untracked]).size,
  };
}

async function ofCommit(cwd: string, name: string): Promise<Changes> {
  const id = await requireCommit(cwd, name);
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
    commands: [`git ${DIFF.join(' ')} ${start} ${id}`],
    files: (await listed(cwd, ...DIFF, '--name-only', '-z', start, id)).length,
  };
}

async function sinceBase(cwd: string, base: string): Promise<Changes> {
  const start = await askGit(cwd, ['merge-base', await requireCommit(cwd, base), 'HEAD']);
  if (start)
    return sinceInWorkTree(cwd, `the commits and local work since this branch left its base at ${short(start)}`, start);
  const isShallow = (await askGit(cwd, ['rev-parse', '--is-shallow-repository'])) === 'true';
  throw new UserError(
    `This branch and "${base}" have no commit in common${isShallow ? ' in this shallow clone' : ''}.`,
    isShallow ? 'Run "git fetch --unshallow".' : 'Name the branch that this one began from.',
  );
}

/** Refuses a target that has no changes, or whose changes git cannot show. */
export async function resolveTarget(cwd: string, { uncommitted, base, commit }: ReviewTarget): Promise<Changes> {
  if ([uncommitted, base !== undefined, commit !== undefined].filter(Boolean).length > 1) {
    throw new UserError('A review takes one of: uncommitted work, a base or a commit.', 'Name only one.');
  }
  if (!(await askGit(cwd, ['rev-parse', '--git-dir']))) {
    throw new UserError(`${cwd} is in no git repository.`, 'Ask for a review of named files in an ordinary turn.');
  }
  const ofUncommitted = async (): Promise<Changes> =>
    sinceInWorkTree(cwd, 'the uncommitted work', (await commitNamed(cwd, 'HEAD')) ? 'HEAD' : await emptyTree(cwd));
  const changes = await (commit !== undefined
    ? ofCommit(cwd, commit)
    : base !== undefined
      ? sinceBase(cwd, base)
      : ofUncommitted());
  if (changes.files > 0) return changes;
  throw new UserError(
    `There is nothing to review in ${cwd}: no file differs in ${changes.name}.`,
    'Name a base branch or a commit that has the work.',
  );
}
