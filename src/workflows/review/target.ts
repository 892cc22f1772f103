// What a review is of, down into submodules, and how a reviewer can see all of it. It is settled with git before any
// model is asked, since a review of nothing would pass.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { askGit, git } from '../../runner/workspace/git.ts';
import { UserError } from '../../system/errors.ts';
import { count, shellQuote } from '../../system/text.ts';
import { readingAdvice } from '../../threads/framing.ts';

export interface Difference {
  /** Together, these git commands show every change. */
  commands: string[];
  /** The untracked ones included. */
  files: number;
  untracked: number;
  /** The folders of submodules that moved between commits which this clone does not have. */
  unseen: string[];
}

const commitNamed = (cwd: string, name: string): Promise<string | undefined> =>
  askGit(cwd, ['rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`]);

/** What a first commit is compared with. */
const emptyTree = async (cwd: string): Promise<string> =>
  String(await git(cwd, ['hash-object', '-t', 'tree', '--stdin'])).trim();

const read = async (cwd: string, ...args: string[]): Promise<string> =>
  String(await git(cwd, ['--no-optional-locks', '-c', 'core.fsmonitor=false', ...args]));

/** A user's settings could hide what lies outside the folder or in a submodule, or send the diff to a window. */
const DIFF = ['diff', '--no-relative', '--no-ext-diff', '--ignore-submodules=none'];
const UNTRACKED = ['ls-files', '--others', '--exclude-standard', '--full-name'];
const SUBMODULE_MODE = '160000';

interface Changed {
  path: string;
  /** Its commits. There is none before it was added. */
  submodule?: { from?: string; to: string };
}

async function changedIn(cwd: string, ...range: string[]): Promise<Changed[]> {
  const raw = await read(cwd, ...DIFF, '--raw', '--no-abbrev', '-z', ...range, '--');
  // A rename or a copy names its source first.
  const records = raw.matchAll(/:(\d+) (\d+) (\w+) (\w+) (?:[RC]\d*\0[^\0]*|\w+)\0([^\0]*)\0/g);
  return [...records].map(([, oldMode, mode, from, to = '', path = '']) => ({
    path,
    submodule: mode === SUBMODULE_MODE ? { from: oldMode === mode ? from : undefined, to } : undefined,
  }));
}

/** Git shows a submodule's change as two commit ids, in which a reviewer can find no fault. */
async function inSubmodule(cwd: string, { path, submodule }: Changed, isCommitted: boolean): Promise<Difference> {
  const folder = join((await askGit(cwd, ['rev-parse', '--show-toplevel'])) ?? cwd, path);
  if (submodule && existsSync(join(folder, '.git'))) {
    const start = await (submodule.from ? commitNamed(folder, submodule.from) : emptyTree(folder));
    const end = isCommitted ? await commitNamed(folder, submodule.to) : undefined;
    if (start && (end || !isCommitted)) return differenceOf(folder, start, end, `git -C ${shellQuote(folder)}`);
  }
  return { commands: [], files: 0, untracked: 0, unseen: [folder] };
}

/** From `start` to the commit `end`, or without one to the work tree. */
export async function differenceOf(cwd: string, start: string, end?: string, program = 'git'): Promise<Difference> {
  const range = end ? [start, end] : [start];
  const [edited, staged, loose] = await Promise.all([
    changedIn(cwd, ...range),
    end ? [] : changedIn(cwd, '--cached', start),
    end ? '' : read(cwd, ...UNTRACKED, '-z', ':/'),
  ]);
  const untracked = loose.split('\0').filter(Boolean);
  const inWorkTree = new Set(edited.map(({ path }) => path));
  // A file that was staged and then put back differs only in the index, and would still be committed.
  const stagedOnly = staged.filter(({ path }) => !inWorkTree.has(path));
  const commands = [
    [...DIFF, ...range],
    stagedOnly.length > 0 && [...DIFF, '--cached', start],
    untracked.length > 0 && [...UNTRACKED, ':/'],
  ];
  const files = [...edited, ...stagedOnly].flatMap(({ path, submodule }) => (submodule ? [] : path));
  const whole: Difference = {
    commands: commands.flatMap((args) => (args ? `${program} ${args.join(' ')}` : [])),
    files: new Set([...files, ...untracked]).size,
    untracked: untracked.length,
    unseen: [],
  };
  for (const changed of [...edited, ...stagedOnly].filter(({ submodule }) => submodule)) {
    const part = await inSubmodule(cwd, changed, end !== undefined || stagedOnly.includes(changed));
    whole.commands.push(...part.commands);
    whole.unseen.push(...part.unseen);
    whole.files += part.files;
    whole.untracked += part.untracked;
  }
  return whole;
}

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
