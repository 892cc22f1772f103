import { readdirSync, type Stats } from 'node:fs';
import { hasCode } from '../../system/errors.ts';
import { stampOf } from '../../system/files.ts';
import { type Disk, hashOf, identityOf } from './disk.ts';
import { type Entry, inspect, isFolder, isGitData, onDisk } from './entry.ts';
import { foreignTo } from './listing.ts';

const MAX_WALKED = 20_000;
const MAX_HASHED_BYTES = 32 * 2 ** 20;

interface Stamp {
  stamp: string;
  identity: string;
  size: number;
}

/** What the disk says of files whose content is not compared. */
export interface Stamps {
  /** Files, and the folders past the bound, each of which stands for all that it holds. */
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
