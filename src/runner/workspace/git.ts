// Runs git, and finds the top of a workspace.

import { existsSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { linkedGitDir } from '../../log/project.ts';
import { asWriteError, UserError } from '../../system/errors.ts';
import { isInside } from '../../system/files.ts';
import { tandemPath } from '../../system/home.ts';
import { oneLine } from '../../system/text.ts';

export interface GitOptions {
  env?: Record<string, string>;
  /** Sent to standard input, each ended by a NUL. They are Latin-1 strings, which keep the bytes of any file name. */
  records?: string[];
  /** Ends each record instead. */
  separator?: string;
  /** An open file that takes the output. */
  output?: number;
  /** Output past this many bytes is dropped. */
  maxBytes?: number;
}

/** Inside a git hook, variables such as GIT_INDEX_FILE would point us at another repository. */
function inheritedEnvironment(): NodeJS.ProcessEnv {
  const steersGit = /^GIT_(?!EXEC_PATH$|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)$)/;
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !steersGit.test(name)));
}

function spawnGit(
  cwd: string,
  args: string[],
  { env, records = [], separator = '\0', output, maxBytes }: GitOptions = {},
) {
  return execa('git', args, {
    cwd,
    env: { ...inheritedEnvironment(), ...env },
    extendEnv: false,
    input: Buffer.from(records.map((record) => record + separator).join(''), 'latin1'),
    // The types know only the standard descriptors.
    stdout: (output as 1 | undefined) ?? 'pipe',
    encoding: 'buffer',
    stripFinalNewline: false,
    maxBuffer: maxBytes ?? 2 ** 29,
    reject: false,
  });
}

export async function git(cwd: string, args: string[], options?: GitOptions): Promise<Buffer> {
  const result = await spawnGit(cwd, args, options);
  if (!result.failed || (result.isMaxBuffer && options?.maxBytes)) return Buffer.from(result.stdout ?? '');
  const cause = oneLine(Buffer.from(result.stderr ?? '').toString() || String(result.shortMessage));
  if (/No space left|Out of diskspace|quota exceeded/i.test(cause)) {
    throw asWriteError(Object.assign(new Error(cause), { code: 'ENOSPC' }), tandemPath('run/shadows'));
  }
  throw new UserError(`git could not read ${cwd}: ${cause}.`, 'Check that git is installed and may read the folder.');
}

/** For a question to which git may have no answer, as outside a repository. */
export async function askGit(cwd: string, args: string[]): Promise<string | undefined> {
  const result = await spawnGit(cwd, args);
  const output = Buffer.from(result.stdout ?? '').toString();
  return result.failed ? undefined : output.replace(/\n$/, '');
}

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
  const gitDir = linkedGitDir(folder);
  return gitDir !== undefined && existsSync(join(root, '.git')) && existsSync(join(gitDir, 'commondir'));
}
