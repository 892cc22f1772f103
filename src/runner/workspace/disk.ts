// Names and reads a workspace's files, byte for byte.

import { createHash } from 'node:crypto';
import { closeSync, lstatSync, openSync, type PathLike, readlinkSync, readSync, type Stats } from 'node:fs';
import { explained, hasCode } from '../../system/errors.ts';

/**
 * A path below a workspace's root, with forward slashes and one character for each byte (Latin-1), so that a name
 * which is not UTF-8 survives the trip between git and the disk. A folder's entry ends with a slash.
 */
export type Entry = string;

export const toEntry = (path: string): Entry => Buffer.from(path).toString('latin1');
export const toText = (entry: Entry): string => Buffer.from(entry, 'latin1').toString();
export const onDisk = (root: string, entry: Entry): Buffer => Buffer.from(`${toEntry(root)}/${entry}`, 'latin1');
export const isFolder = (entry: Entry): boolean => entry.endsWith('/');
/** A nested repository's own data, or a submodule's link to it. */
export const isGitData = (entry: Entry): boolean => /\/\.git\/?$/.test(entry);

/** `a/b/c` lies in `a/` and `a/b/`. */
export function foldersAbove(entry: Entry): Entry[] {
  return [...entry.matchAll(/\/(?!$)/g)].map(({ index }) => entry.slice(0, index + 1));
}

/** The folder that holds an entry. That of the root is empty. */
export const folderOf = (entry: Entry): Entry => entry.slice(0, entry.slice(0, -1).lastIndexOf('/') + 1);

/** Every folder on the way to any of the entries, each before those inside it. */
export function foldersOf(entries: Entry[]): Entry[] {
  return [...new Set([...new Set(entries.map(folderOf))].flatMap((folder) => foldersAbove(`${folder}.`)))];
}

/** Describes a link itself, not its target. Undefined when nothing is there. */
export function inspect(root: string, entry: Entry): Stats | undefined {
  try {
    return lstatSync(onDisk(root, entry.replace(/\/$/, '')), { throwIfNoEntry: false });
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return undefined;
    throw error;
  }
}

const CHUNK_BYTES = 2 ** 20;

/** The cause is put into words here, or the write that asked for the bytes would get the blame. */
function openToRead(path: PathLike): number {
  try {
    return openSync(path, 'r');
  } catch (error) {
    throw explained(error);
  }
}

/** A stretch of a file, read only once it is asked for. It ends early if the file does. */
export function* readChunks(path: PathLike, at: number, size: number): Generator<Buffer> {
  const file = openToRead(path);
  try {
    for (let done = 0; done < size; ) {
      const chunk = Buffer.allocUnsafe(Math.min(size - done, CHUNK_BYTES));
      const length = readSync(file, chunk, 0, chunk.length, at + done);
      if (length === 0) return;
      done += length;
      yield chunk.subarray(0, length);
    }
  } finally {
    closeSync(file);
  }
}

export function hashOf(chunks: Iterable<Buffer>): string {
  const hash = createHash('sha256');
  for (const chunk of chunks) hash.update(chunk);
  return hash.digest('base64url');
}

/** Stays the same when a file is moved or edited in place. The time of birth tells an inode from its reuse. */
export const identityOf = (stats?: Stats): string => `${stats?.ino} ${stats?.birthtimeMs}`;

/** A file to save. A link's content is its target. */
export interface Source {
  entry: Entry;
  mode: number;
  identity?: string;
  content: Iterable<Buffer>;
}

/** One look at a workspace. It follows no link, so nothing outside the workspace can pass for a part of it. */
export class Disk {
  private readonly seen = new Map<Entry, Stats | undefined>();

  constructor(readonly root: string) {}

  /** Whatever has this name, as it was when first asked for. */
  at(entry: Entry): Stats | undefined {
    if (!this.seen.has(entry))
      this.seen.set(entry, this.hasFolder(folderOf(entry)) ? inspect(this.root, entry) : undefined);
    return this.seen.get(entry);
  }

  hasFolder(folder: Entry): boolean {
    return folder === '' || (this.at(folder)?.isDirectory() ?? false);
  }

  /** A file or a link. */
  file(entry: Entry): Stats | undefined {
    const stats = this.at(entry);
    return stats?.isFile() || stats?.isSymbolicLink() ? stats : undefined;
  }

  content(entry: Entry): Iterable<Buffer> {
    const [path, stats] = [onDisk(this.root, entry), this.file(entry)];
    return stats?.isSymbolicLink() ? [readlinkSync(path, 'buffer')] : readChunks(path, 0, stats?.size ?? 0);
  }

  sources(entries: Entry[]): Source[] {
    return entries.flatMap((entry) => {
      const stats = this.file(entry);
      return stats ? { entry, mode: stats.mode, identity: identityOf(stats), content: this.content(entry) } : [];
    });
  }

  /** The mode of each folder on the way to the entries. */
  folderModes(entries: Entry[]): [Entry, number][] {
    return foldersOf(entries).flatMap((folder): [Entry, number][] => {
      const stats = this.at(folder);
      return stats?.isDirectory() ? [[folder, stats.mode]] : [];
    });
  }
}
