import { lstatSync, type Stats } from 'node:fs';
import { hasCode } from '../../system/errors.ts';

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
