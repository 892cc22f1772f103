import { realpathSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { UserError } from '../../system/errors.ts';
import { tandemPath } from '../../system/home.ts';
import { count } from '../../system/text.ts';
import { type Entry, isFolder, toEntry, toText } from './entry.ts';
import { isWorktreeWithin } from './root.ts';
import type { Shadow } from './shadow.ts';

const MAX_UNTRACKED = 200_000;

export interface Tracked {
  entry: Entry;
  blob: string;
  isSubmodule: boolean;
  /** False for a conflict, and for a file that git was told not to look at. */
  isOrdinary: boolean;
}

export interface Untracked {
  visible: Entry[];
  /** Files, and folders that are ignored as a whole. */
  ignored: Entry[];
}

export async function listTracked(shadow: Shadow): Promise<Tracked[]> {
  const records = await shadow.list('ls-files', '--stage', '-v');
  return records.map((record) => ({
    entry: record.slice(record.indexOf('\t') + 1),
    blob: record.split(' ')[2] ?? '',
    isSubmodule: record.startsWith('160000', 2),
    isOrdinary: record.startsWith('H'),
  }));
}

/** Tells what lies below the root and yet is no part of the workspace: Tandem's own data, and other worktrees. */
export function foreignTo(root: string): (entry: Entry) => boolean {
  const ownData = `${toEntry(relative(root, realpathSync.native(tandemPath())).replaceAll(sep, '/'))}/`;
  return (entry) => entry.startsWith(ownData) || (isFolder(entry) && isWorktreeWithin(join(root, toText(entry)), root));
}

/** Everything that the shadow's index lacks. A nested repository is read as a plain folder: git never runs in it. */
export async function listUntracked(shadow: Shadow): Promise<Untracked> {
  const isForeign = foreignTo(shadow.root);
  const others = async (...args: string[]): Promise<Entry[]> => {
    const entries = await shadow.list('ls-files', '--others', '--exclude-standard', ...args);
    return entries.filter((entry) => !isForeign(entry));
  };

  // Git stops at a nested repository, unless the index names something inside it.
  const markers = new Set<Entry>();
  let visible = await others();
  while (visible.some(isFolder)) {
    const added = visible.filter(isFolder).map((folder) => `${folder}.tandem-marker`);
    if (added.some((marker) => markers.has(marker))) {
      throw new UserError(`git cannot list a repository inside ${shadow.root}.`, 'Add it to .gitignore.');
    }
    for (const marker of added) markers.add(marker);
    await shadow.announce(added);
    visible = await others();
  }
  if (visible.length > MAX_UNTRACKED) {
    throw new UserError(
      `${shadow.root} has over ${count(MAX_UNTRACKED, 'untracked file')}.`,
      'Work in a smaller folder, or add the generated ones to .gitignore.',
    );
  }
  const ignored = await others('--ignored', '--directory');
  await shadow.forget([...markers]);
  return { visible, ignored };
}
