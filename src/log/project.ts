// A project is a repository, with its subfolders and its linked worktrees.
import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { readText } from '../system/files.ts';

/** Where Claude Code and the editors keep the worktrees of the repository that the path begins with. */
const WORKTREE_FOLDER = /^(.+?)(?:[\\/]\.claude[\\/]worktrees|[\\/]?\.worktrees)[\\/]/;

const found = new Map<string, string | undefined>();

/** A linked worktree's `.git` is a file that names a folder in the main repository's. */
function repositoryAt(folder: string): string | undefined {
  const marker = join(folder, '.git');
  const stats = statSync(marker, { throwIfNoEntry: false });
  if (!stats?.isFile()) return stats && folder;
  const gitDir = resolve(
    folder,
    readText(marker)
      ?.match(/^gitdir: (.+)/)?.[1]
      ?.trim() ?? '',
  );
  if (basename(dirname(gitDir)) !== 'worktrees') return folder;
  const common = dirname(dirname(gitDir));
  return basename(common).startsWith('.') ? dirname(common) : common;
}

function search(folder: string): string | undefined {
  const parent = dirname(folder);
  // A home folder that is a repository of dotfiles does not make one project of everything below it.
  const mayGoUp = parent !== folder && parent !== homedir();
  try {
    return repositoryAt(folder) ?? (mayGoUp ? repositoryOf(parent) : undefined);
  } catch {
    return undefined;
  }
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
