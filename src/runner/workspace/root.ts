import { existsSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { UserError } from '../../system/errors.ts';
import { isInside, readText } from '../../system/files.ts';
import { askGit } from './git.ts';

export function realFolder(path: string): string {
  if (existsSync(path) && statSync(path).isDirectory()) return realpathSync.native(path);
  throw new UserError(`${path} is not a folder.`, 'Name a folder that exists.');
}

/** The real path of the repository's top level, or of the folder itself when it is in no repository. */
export async function workspaceRoot(cwd: string): Promise<string> {
  const folder = realFolder(cwd);
  const top = await askGit(folder, ['rev-parse', '--show-toplevel']);
  // A repository's config can name a work tree somewhere else.
  return top && isInside(folder, top) ? realFolder(top) : folder;
}

/** A linked worktree is a workspace of its own, even where it is kept inside a repository's folder. */
export function isWorktreeWithin(folder: string, root: string): boolean {
  const link = join(folder, '.git');
  if (!existsSync(link) || !statSync(link).isFile() || !existsSync(join(root, '.git'))) return false;
  const gitDir = readText(link)?.match(/^gitdir: (.+)/)?.[1];
  return gitDir !== undefined && existsSync(resolve(folder, gitDir, 'commondir'));
}
