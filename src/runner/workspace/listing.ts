import { realpathSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { UserError } from '../../system/errors.ts';
import { tandemPath } from '../../system/home.ts';
import { count } from '../../system/text.ts';
import { Disk } from './disk.ts';
import { type Entry, isFolder, toEntry, toText } from './entry.ts';
import { excludeFile, ignoreFile, isIgnoreFile, joinRules } from './ignore-rules.ts';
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
  /** Files, folders that are ignored as a whole, and the `.git` of each nested repository. */
  ignored: Entry[];
}

export async function listTracked(shadow: Shadow): Promise<Tracked[]> {
  const records = await shadow.list('ls-files', '--stage', '-v');
  return records.map((record) => ({
    entry: record.slice(record.indexOf('\t') + 1),
    blob: record.split(' ', 3)[2] ?? '',
    isSubmodule: record.startsWith('160000', 2),
    isOrdinary: record.startsWith('H'),
  }));
}

/** Tells what lies below the root and yet is no part of the workspace: Tandem's own data, and other worktrees. */
export function foreignTo(root: string): (entry: Entry) => boolean {
  const ownData = `${toEntry(relative(root, realpathSync.native(tandemPath())).replaceAll(sep, '/'))}/`;
  return (entry) => entry.startsWith(ownData) || (isFolder(entry) && isWorktreeWithin(join(root, toText(entry)), root));
}

async function listOthers(shadow: Shadow, ...args: string[]): Promise<Entry[]> {
  const isForeign = foreignTo(shadow.root);
  return (await shadow.listOthers(...args)).filter((entry) => !isForeign(entry));
}

async function listIgnored(shadow: Shadow, repositories: Entry[]): Promise<Entry[]> {
  return [...(await listOthers(shadow, '--ignored', '--directory')), ...repositories.map((folder) => `${folder}.git`)];
}

/** Git stops at a nested repository, unless the index names something inside it. Git never runs in one. */
async function seeingIntoRepositories<T>(
  shadow: Shadow,
  work: (visible: Entry[], repositories: Entry[]) => Promise<T>,
): Promise<T> {
  const repositories = new Set<Entry>();
  const markerIn = (folder: Entry): Entry => `${folder}.tandem-marker`;
  let visible = await listOthers(shadow);
  while (visible.some(isFolder)) {
    const found = visible.filter(isFolder);
    if (found.some((folder) => repositories.has(folder))) {
      throw new UserError(`git cannot list a repository inside ${shadow.root}.`, 'Add it to .gitignore.');
    }
    for (const folder of found) repositories.add(folder);
    await shadow.announce(found.map(markerIn));
    visible = await listOthers(shadow);
  }
  const result = await work(visible, [...repositories]);
  await shadow.forget([...repositories].map(markerIn));
  return result;
}

/** Everything that the shadow's index lacks. */
export function listUntracked(shadow: Shadow): Promise<Untracked> {
  return seeingIntoRepositories(shadow, async (visible, repositories) => ({
    visible,
    ignored: await listIgnored(shadow, repositories),
  }));
}

/** The first listing. Whatever becomes of the ignore files, later ones ignore what this one does. */
export function listAndFixRules(shadow: Shadow): Promise<Untracked & { rules: string }> {
  const { root } = shadow;
  return seeingIntoRepositories(shadow, async (found, repositories) => {
    const disk = new Disk(root);
    const candidates = [...(await shadow.list('ls-files', '--', '*.gitignore')), ...found].filter(isIgnoreFile);
    const rules = joinRules([
      ...shadow.outerRules,
      ...repositories.map((folder) => excludeFile(root, folder)),
      ...candidates.filter((entry) => disk.at(entry)?.isFile()).map((entry) => ignoreFile(entry, disk.content(entry))),
    ]);
    shadow.fixRules(rules);
    // Git has not read the exclude files of nested repositories.
    const visible = repositories.length > 0 ? await listOthers(shadow) : found;
    if (visible.length <= MAX_UNTRACKED) return { visible, ignored: await listIgnored(shadow, repositories), rules };
    throw new UserError(
      `${root} has over ${count(MAX_UNTRACKED, 'untracked file')}.`,
      'Work in a smaller folder, or add the generated ones to .gitignore.',
    );
  });
}
