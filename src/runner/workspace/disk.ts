import { createHash } from 'node:crypto';
import { closeSync, openSync, type PathLike, readlinkSync, readSync, type Stats } from 'node:fs';
import { explained } from '../../system/errors.ts';
import { type Entry, folderOf, foldersOf, inspect, onDisk } from './entry.ts';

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
