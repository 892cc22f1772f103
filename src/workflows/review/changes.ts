// Asks git what differs, down into submodules, and says how a reviewer can see all of it.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { askGit, git } from '../../runner/workspace/git.ts';
import { shellQuote } from '../../system/text.ts';

export interface Difference {
  /** Together, these git commands show every change. */
  commands: string[];
  /** The untracked ones included. */
  files: number;
  untracked: number;
  /** The folders of submodules that moved between commits which this clone does not have. */
  unseen: string[];
}

export const commitNamed = (cwd: string, name: string): Promise<string | undefined> =>
  askGit(cwd, ['rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`]);

/** What a first commit is compared with. */
export const emptyTree = async (cwd: string): Promise<string> =>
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
