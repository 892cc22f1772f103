// Of a file's permissions git knows only whether it may run, so they are read from the disk.
import { type Entry, foldersOf, inspect, isFolder } from './entry.ts';

export type Modes = Map<Entry, number>;

/** Of the files, and of the folders on the way to them. */
export function readModes(root: string, files: Entry[]): Modes {
  const modes: Modes = new Map();
  for (const entry of [...foldersOf(files), ...files]) {
    const stats = inspect(root, entry);
    if (stats) modes.set(entry, stats.mode);
  }
  return modes;
}

/** The files that have another mode now, or are gone. */
export function withOtherMode(root: string, modes: Modes): Entry[] {
  return [...modes.keys()].filter((entry) => !isFolder(entry) && inspect(root, entry)?.mode !== modes.get(entry));
}
