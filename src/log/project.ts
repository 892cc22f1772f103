// A project is a repository, with its subfolders and its linked worktrees.

import { existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { orUndefined } from '../system/errors.ts';
import { readText } from '../system/files.ts';

/** Where Claude Code and the editors keep the worktrees of the repository that the path begins with. */
const WORKTREE_FOLDER = /^(.+?)(?:[\\/]\.claude[\\/]worktrees|[\\/]?\.worktrees)[\\/]/;

const found = new Map<string, string | undefined>();

/** In a linked worktree or a submodule, `.git` is a file that names the real folder. Undefined anywhere else. */
export function linkedGitDir(folder: string): string | undefined {
  const link = join(folder, '.git');
  const named = existsSync(link) && statSync(link).isFile() && readText(link)?.match(/^gitdir: (.+)/)?.[1];
  return named ? resolve(folder, named.trim()) : undefined;
}

function repositoryAt(folder: string): string | undefined {
  if (!statSync(join(folder, '.git'), { throwIfNoEntry: false })) return undefined;
  const gitDir = linkedGitDir(folder);
  if (!gitDir || basename(dirname(gitDir)) !== 'worktrees') return folder;
  const common = dirname(dirname(gitDir));
  return basename(common).startsWith('.') ? dirname(common) : common;
}

function search(folder: string): string | undefined {
  const parent = dirname(folder);
  // A home folder that is a repository of dotfiles does not make one project of everything below it.
  const mayGoUp = parent !== folder && parent !== homedir();
  return orUndefined(() => repositoryAt(folder) ?? (mayGoUp ? repositoryOf(parent) : undefined));
}

/** The main folder of the repository that a folder is or was in. Undefined when neither the disk nor the path tells. */
export function repositoryOf(folder: string): string | undefined {
  if (!found.has(folder)) {
    const named = folder.match(WORKTREE_FOLDER)?.[1];
    const onDisk = isAbsolute(folder) ? search(named ?? folder) : undefined;
    found.set(folder, onDisk ?? named);
  }
  return found.get(folder);
}
