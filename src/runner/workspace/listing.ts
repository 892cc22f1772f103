// Lists a workspace's files: by git where it tracks or sees them, and by their `lstat` stamps where it ignores them.

import { readdirSync, realpathSync, type Stats } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { hasCode, UserError } from '../../system/errors.ts';
import { stampOf } from '../../system/files.ts';
import { tandemPath } from '../../system/home.ts';
import { count } from '../../system/text.ts';
import { Disk, type Entry, hashOf, identityOf, inspect, isFolder, isGitData, onDisk, toEntry, toText } from './disk.ts';
import { isWorktreeWithin } from './git.ts';
import { excludeFile, ignoreFile, isIgnoreFile, joinRules } from './ignore-rules.ts';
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
function foreignTo(root: string): (entry: Entry) => boolean {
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

/** The first listing. It freezes the ignore rules, so that editing an ignore file does not change later listings. */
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

const MAX_WALKED = 20_000;
const MAX_HASHED_BYTES = 32 * 2 ** 20;

interface Stamp {
  stamp: string;
  identity: string;
  size: number;
}

/** The `lstat` data of the files whose content is not compared. */
export interface Stamps {
  /** Files, and the folders that `MAX_WALKED` left unopened, each of which stands for all that it holds. */
  byEntry: Map<Entry, Stamp>;
  opened: Set<Entry>;
}

/** It leaves out the ctime, which moves when a file is renamed or a package manager links it into another project. */
export function stampOfEntry({ ino, mode, size, mtimeMs }: Stats): string {
  return stampOf({ ino, mode, size, mtimeMs, ctimeMs: 0 });
}

export const stampFor = (stats: Stats): Stamp => ({
  stamp: stampOfEntry(stats),
  identity: identityOf(stats),
  size: stats.size,
});

/** Tells whether a file has changed, and nothing of what it holds. A large one is not read. */
export function fingerprintOf(disk: Disk, entry: Entry): string {
  const stats = disk.file(entry);
  if (!stats) return '';
  return stats.size > MAX_HASHED_BYTES ? stampOfEntry(stats) : `${stats.mode} ${hashOf(disk.content(entry))}`;
}

function childrenOf(root: string, folder: Entry): Entry[] | undefined {
  try {
    const names = readdirSync(onDisk(root, folder), 'latin1');
    return names.filter((name) => name !== '.git').map((name) => folder + name);
  } catch (error) {
    if (hasCode(error, 'EACCES', 'EPERM', 'ENOENT')) return undefined;
    throw error;
  }
}

/** Walks breadth first, so that a huge tree uses up the bound last. A second walk goes as deep as the `earlier` one. */
export function takeStamps(root: string, entries: Entry[], earlier?: Stamps): Stamps {
  const stamps: Stamps = { byEntry: new Map(), opened: new Set() };
  const isForeign = foreignTo(root);
  const unlisted = [...(earlier?.byEntry.keys() ?? [])].filter((entry) => isFolder(entry) || isGitData(entry));
  const queue = new Set([...entries, ...unlisted]);
  const limit = queue.size + MAX_WALKED;
  const mayOpen = (folder: Entry): boolean =>
    earlier?.opened.has(folder) || (!earlier?.byEntry.has(folder) && queue.size < limit);

  for (const path of queue) {
    const stats = inspect(root, path);
    if (!stats) continue;
    const entry = path.replace(/\/?$/, stats.isDirectory() ? '/' : '');
    if (isForeign(entry)) continue;
    if (isGitData(entry)) {
      // Even `git status` writes there, so only a move or a removal counts.
      stamps.byEntry.set(entry, { stamp: identityOf(stats), identity: identityOf(stats), size: 0 });
      continue;
    }
    const children = isFolder(entry) && mayOpen(entry) ? childrenOf(root, entry) : undefined;
    if (children) stamps.opened.add(entry);
    else stamps.byEntry.set(entry, stampFor(stats));
    for (const child of children ?? []) queue.add(child);
  }
  return stamps;
}
