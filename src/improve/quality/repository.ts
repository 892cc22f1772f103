// Looks into a user's repository. It only reads, and only so much.

import { lstatSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { askGit, git } from '../../runner/workspace/git.ts';
import { hasCode } from '../../system/errors.ts';
import { isInside } from '../../system/files.ts';

const MAX_FILE_BYTES = 2 ** 20;
const MAX_LISTING_BYTES = 8 * 2 ** 20;

/** Overrides the user's config wherever it would change a patch's form, or run a program to make it. */
export const PLAIN_DIFF = [
  '--no-ext-diff',
  '--no-textconv',
  '--no-color',
  '--no-renames',
  '--no-relative',
  '--ignore-submodules',
];
export const PLAIN_PATCH = [
  ...PLAIN_DIFF,
  '--patch',
  '--unified=0',
  '--inter-hunk-context=0',
  '--src-prefix=a/',
  '--dst-prefix=b/',
];

/** Runs git without letting it refresh the index, start a file watcher, or fetch what a partial clone lacks. */
export async function readGit(root: string, args: string[], maxBytes?: number): Promise<string> {
  const settings = ['core.fsmonitor=false', 'protocol.allow=never', 'log.showSignature=false', 'log.follow=false'];
  const options = { env: { GIT_NO_LAZY_FETCH: '1', GIT_OPTIONAL_LOCKS: '0' }, maxBytes };
  return String(await git(root, [...settings.flatMap((setting) => ['-c', setting]), ...args], options));
}

/** The files that git does not ignore, from the repository's top. */
export async function listFiles(root: string): Promise<string[]> {
  const args = ['ls-files', '--cached', '--others', '--exclude-standard', '-z'];
  return (await readGit(root, args, MAX_LISTING_BYTES)).split('\0').filter(Boolean);
}

/** Empty when no branch is checked out. */
export const currentBranch = async (root: string): Promise<string> =>
  (await askGit(root, ['symbolic-ref', '-q', 'HEAD'])) ?? '';

/** Without the spaces, so that a formatter's work is not taken for a fix. */
export const plainLine = (line: string): string => line.replace(/\s+/g, '');

/** A missing file has no lines. Undefined for one that is too large, is no plain file, or lies outside `root`. */
export function readLines(root: string, path: string): string[] | undefined {
  const file = join(root, path);
  try {
    const stats = lstatSync(file);
    if (!stats.isFile() || stats.size > MAX_FILE_BYTES || !isInside(realpathSync.native(file), root)) return undefined;
    return readFileSync(file, 'utf8').split('\n').map(plainLine);
  } catch (error) {
    return hasCode(error, 'ENOENT', 'ENOTDIR') ? [] : undefined;
  }
}
