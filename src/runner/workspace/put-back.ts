// The only code that changes a workspace's files. It saves nothing: see restore.ts.
import { chmodSync, constants, mkdirSync, readdirSync, rmdirSync, rmSync, symlinkSync } from 'node:fs';
import { setImmediate as letOthersRun } from 'node:timers/promises';
import { hasCode, UserError } from '../../system/errors.ts';
import { flushFolder, renameOver, writeFlushed, writing } from '../../system/write.ts';
import { Disk, type Entry, folderOf, foldersOf, inspect, isGitData, onDisk, toText } from './disk.ts';
import { stampOfEntry } from './listing.ts';
import { contentOf, type SavedFile } from './snapshot.ts';

/** The lease allows one restore at a time, so one name will do, and the next restore knows what a kill has left. */
const DRAFT = '.tandem-restore-draft';

export interface PutBack {
  /** The checkpoint that holds the content. */
  id: string;
  /** The workspace as it was saved for the undo. */
  disk: Disk;
  removals: Entry[];
  writes: SavedFile[];
  folderModes: Map<Entry, number>;
}

function changing(root: string, entry: Entry, change: (path: Buffer) => void): void {
  writing(`${root}/${toText(entry)}`, () => change(onDisk(root, entry)));
}

export function clearRestoreDrafts(root: string, entries: Entry[]): void {
  const disk = new Disk(root);
  for (const folder of new Set(entries.map(folderOf))) {
    if (disk.file(folder + DRAFT)) changing(root, folder + DRAFT, rmSync);
  }
}

/** All that lies at a path, each folder after its content. A repository's own data counts as one thing. */
function contentsAt(disk: Disk, entry: Entry): Entry[] {
  const stats = disk.at(entry);
  if (!stats?.isDirectory() || isGitData(entry)) return stats ? [entry] : [];
  const names = readdirSync(onDisk(disk.root, entry), 'latin1');
  return [...names.flatMap((name) => contentsAt(disk, `${entry}/${name}`)), `${entry}/`];
}

/** What the plan would have to destroy, although it is none of the files that the plan removes or replaces. */
export function obstaclesTo({ disk, removals, writes }: PutBack): Entry[] {
  const entries = writes.map(({ entry }) => entry);
  const inPlaceOfFolders = foldersOf(entries).filter((folder) => disk.at(folder) && !disk.hasFolder(folder));
  const inPlaceOfFiles = entries.filter((entry) => !disk.file(entry)).flatMap((entry) => contentsAt(disk, entry));
  const removed = new Set(removals);
  return [...inPlaceOfFolders.map((folder) => folder.slice(0, -1)), ...inPlaceOfFiles].filter(
    (entry) => !entry.endsWith('/') && !removed.has(entry),
  );
}

/** An editor does not heed the lease, and what it writes after the undo checkpoint is saved nowhere. */
function refuseLateEdit(disk: Disk, entry: Entry): void {
  const [saved, now] = [disk.file(entry), inspect(disk.root, entry)];
  if (!now || now.isDirectory() || (saved && stampOfEntry(saved) === stampOfEntry(now))) return;
  throw new UserError(`${toText(entry)} was changed during the restore.`, 'Stop what is writing it.');
}

function writeFile({ id, disk }: PutBack, file: SavedFile, path: Buffer): void {
  const { entry, mode } = file;
  const draft = onDisk(disk.root, folderOf(entry) + DRAFT);
  try {
    if ((mode & constants.S_IFMT) === constants.S_IFLNK) symlinkSync(Buffer.concat([...contentOf(id, file)]), draft);
    else writeFlushed(draft, contentOf(id, file), mode & 0o7777);
    refuseLateEdit(disk, entry);
    // Only empty folders are left there, and `rmdir` refuses any other.
    if (disk.at(entry)?.isDirectory()) {
      for (const folder of contentsAt(new Disk(disk.root), entry)) rmdirSync(onDisk(disk.root, folder));
    }
    renameOver(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

function makeFolder(path: Buffer, mode?: number): void {
  mkdirSync(path, mode && mode | 0o700);
  // The umask may have taken away what the folder had.
  if (mode) chmodSync(path, mode | 0o700);
}

function removeIfEmpty(path: Buffer): void {
  try {
    rmdirSync(path);
  } catch (error) {
    if (!hasCode(error, 'ENOTEMPTY', 'EEXIST', 'EBUSY')) throw error;
    flushFolder(path);
  }
}

/** Each file is wholly old or wholly new at every moment. `removedEarlier` went in a restore that was cut short. */
export async function putBack(plan: PutBack, removedEarlier: Entry[]): Promise<void> {
  const { disk, removals, writes, folderModes } = plan;
  const { root } = disk;
  for (const entry of removals) {
    refuseLateEdit(disk, entry);
    changing(root, entry, (path) => rmSync(path, { force: true }));
    await letOthersRun();
  }
  const needed = foldersOf(writes.map(({ entry }) => entry));
  for (const folder of needed.filter((folder) => !disk.hasFolder(folder))) {
    changing(root, folder, (path) => makeFolder(path, folderModes.get(folder)));
  }
  for (const file of writes) {
    changing(root, file.entry, (path) => writeFile(plan, file, path));
    await letOthersRun();
  }
  const after = new Disk(root);
  for (const folder of foldersOf([...removals, ...removedEarlier]).reverse()) {
    if (after.hasFolder(folder) && !folderModes.has(folder)) changing(root, folder, removeIfEmpty);
  }
  // A checkpoint may be deleted next, so the new names must be on the disk too.
  for (const folder of ['', ...needed]) changing(root, folder, flushFolder);
}
