// A throw-away repository that holds one task and nothing else: two commits, and only the objects that they need.

import { resolve } from 'node:path';
import { chunk } from 'simple-statistics';
import type { PairedTask } from '../../improve/paired/record.ts';
import type { FileDiff } from '../../improve/quality/diff.ts';
import { parseDiff } from '../../improve/quality/diff.ts';
import { PLAIN_PATCH, readGit } from '../../improve/quality/repository.ts';
import type { GitOptions } from '../../runner/workspace/git.ts';
import { git } from '../../runner/workspace/git.ts';
import { realFolder } from '../../runner/workspace/root.ts';
import { tandemPath } from '../../system/home.ts';
import { processTag } from '../../system/process.ts';
import { makePrivateFolder, removePath } from '../../system/write.ts';
import { isSource } from './tasks.ts';

const IDENTITY = { NAME: 'Author', EMAIL: 'author@example.invalid' };
/** The user's config could add hooks, filters or a signature, and their name would tell whose repository this is. */
const ISOLATED = {
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  ...Object.fromEntries(
    ['AUTHOR', 'COMMITTER'].flatMap((role) =>
      Object.entries(IDENTITY).map(([part, value]) => [`GIT_${role}_${part}`, value]),
    ),
  ),
};

/** How a file was before the change under review. Mode 000000 means that it did not exist. */
interface Earlier {
  mode: string;
  blob: string;
  /** As bytes, one to a character, since a name need not be UTF-8. */
  path: string;
}

/**
 * A fix is reviewed backwards, from the fixed code to its parent. Its tests and notes are in neither commit, or their
 * removal would give the bug away.
 */
async function changeOf(root: string, { commit, kind }: PairedTask): Promise<{ tree: string; earlier: Earlier[] }> {
  const [from, to] = kind === 'fix' ? [commit, `${commit}^`] : [`${commit}^`, commit];
  const raw = await git(root, ['diff-tree', '-r', '--raw', '-z', '--no-renames', '--ignore-submodules', from, to]);
  const earlier = chunk(raw.toString('latin1').split('\0').slice(0, -1), 2).map(([record = '', path = '']) => {
    const [mode = '', , blob = ''] = record.slice(1).split(' ');
    return { mode, blob, path };
  });
  const tree = (await readGit(root, ['rev-parse', `${to}^{tree}`])).trim();
  return { tree, earlier: earlier.filter(({ path }) => kind !== 'fix' || isSource(path)) };
}

async function fill(folder: string, root: string, task: PairedTask): Promise<void> {
  const run = async (args: string[], options: GitOptions = {}): Promise<string> =>
    String(await git(folder, args, { ...options, env: { ...ISOLATED, ...options.env } })).trim();
  const { tree, earlier } = await changeOf(root, task);
  const [format, objects = ''] = (
    await readGit(root, ['rev-parse', '--show-object-format', '--git-path', 'objects'])
  ).split('\n');
  await run(['init', '--quiet', '--template=', '--initial-branch=main', `--object-format=${format}`]);
  await run(['config', 'core.logAllRefUpdates', 'false']);
  // A link could lead back into the original.
  await run(['config', 'core.symlinks', 'false']);
  // Only this one command sees the original's objects, and it copies just those that are named.
  await run(['pack-objects', '--quiet', '--revs', '--window=0', '.git/objects/pack/pack'], {
    env: { GIT_ALTERNATE_OBJECT_DIRECTORIES: `"${resolve(root, objects).replace(/["\\]/g, '\\$&')}"` },
    records: [tree, ...earlier.filter(({ mode }) => Number(mode) !== 0).map(({ blob }) => blob)],
    separator: '\n',
  });
  await run(['read-tree', tree]);
  await run(['update-index', '-z', '--index-info'], {
    records: earlier.map(({ mode, blob, path }) => `${mode} ${blob}\t${path}`),
  });
  const base = await run(['commit-tree', '-m', 'Start', await run(['write-tree'])]);
  await run(['update-ref', 'HEAD', await run(['commit-tree', '-m', 'Change', '-p', base, tree])]);
  await run(['read-tree', '--reset', '-u', 'HEAD']);
}

/** Runs `work` in the copy, whose last commit is the change to review. A kill leaves it to the next command's sweep. */
export async function withCopy<T>(root: string, task: PairedTask, work: (folder: string) => Promise<T>): Promise<T> {
  const folder = tandemPath('run/copies', processTag());
  try {
    makePrivateFolder(folder);
    await fill(folder, root, task);
    return await work(realFolder(folder));
  } finally {
    removePath(folder);
  }
}

/** The lines that the change under review touches. In a fix that was turned backwards, they are the bug. */
export async function changedLines(folder: string): Promise<FileDiff[]> {
  return parseDiff(await readGit(folder, ['diff', ...PLAIN_PATCH, 'HEAD^', 'HEAD']));
}
