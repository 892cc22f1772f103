import { randomBytes } from 'node:crypto';
import { chmodSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import * as z from 'zod/mini';
import { UserError } from '../../system/errors.ts';
import { readJson } from '../../system/files.ts';
import { sweep, tandemPath } from '../../system/home.ts';
import { writeJson } from '../../system/write.ts';
import type { FileChange } from './changes.ts';
import { type Entry, foldersAbove, inspect, onDisk, toText } from './entry.ts';
import { acquireLease } from './lease.ts';
import { listTracked, listUntracked } from './listing.ts';
import { realFolder } from './root.ts';
import { Shadow } from './shadow.ts';
import { takeStamps } from './stamps.ts';

const MAX_GIB = 4;

const snapshotSchema = z.object({
  root: z.string(),
  tree: z.string(),
  files: z.array(z.object({ entry: z.string(), blob: z.string(), mode: z.int() })),
  /** Not stored, so a restore must leave them alone even if they are no longer ignored. */
  ignored: z.array(z.string()),
});

type Snapshot = z.infer<typeof snapshotSchema>;

export interface Restored {
  /** What the restore did to each file. */
  files: FileChange[];
  /** A checkpoint of how things stood just before. */
  undo: string;
}

async function withShadow<T>(root: string, id: string, work: (shadow: Shadow) => Promise<T>): Promise<T> {
  const shadow = await Shadow.open(root, checkpointPath(id, 'objects'));
  try {
    shadow.turnOffConversions();
    return await work(shadow);
  } finally {
    shadow.remove();
  }
}

/** The mode of each entry that is a file or a link, and is not reached through a link. */
function modesOf(root: string, entries: Entry[]): Map<Entry, number> {
  const folders = new Set(entries.flatMap(foldersAbove));
  const real = new Set([...folders].filter((folder) => inspect(root, folder)?.isDirectory()));
  const modes = new Map<Entry, number>();
  let bytes = 0;
  for (const entry of new Set(entries)) {
    const stats = foldersAbove(entry).every((folder) => real.has(folder)) ? inspect(root, entry) : undefined;
    if (!stats?.isFile() && !stats?.isSymbolicLink()) continue;
    modes.set(entry, stats.mode);
    bytes += stats.size;
  }
  if (bytes <= MAX_GIB * 2 ** 30) return modes;
  throw new UserError(
    `${root} holds over ${MAX_GIB} GiB of files, which is too much for a checkpoint.`,
    'Add the large ones to .gitignore, or commit your work and go without a checkpoint.',
  );
}

async function takeSnapshot(shadow: Shadow, alsoStore: Entry[]): Promise<Snapshot> {
  const { root } = shadow;
  const tracked = await listTracked(shadow);
  await shadow.forget(tracked.filter(({ isSubmodule }) => isSubmodule).map(({ entry }) => entry));
  const { visible, ignored } = await listUntracked(shadow);
  const modes = modesOf(root, [...tracked.map(({ entry }) => entry), ...visible, ...alsoStore]);
  // Every file is read afresh, since what the index has may be a converted copy.
  await shadow.run(['read-tree', '--empty']);
  await shadow.store([...modes.keys()]);
  const files = (await listTracked(shadow)).map(({ entry, blob }) => ({ entry, blob, mode: modes.get(entry) ?? 0 }));
  const tree = String(await shadow.run(['write-tree'])).trim();
  return { root, tree, files, ignored: [...takeStamps(root, ignored).byEntry.keys()] };
}

async function save(root: string, alsoStore: Entry[] = []): Promise<Snapshot & { id: string }> {
  const id = randomBytes(6).toString('hex');
  try {
    const snapshot = await withShadow(root, id, (shadow) => takeSnapshot(shadow, alsoStore));
    writeJson(checkpointPath(id, 'snapshot.json'), snapshot);
    return { ...snapshot, id };
  } catch (error) {
    rmSync(checkpointPath(id), { recursive: true, force: true });
    throw error;
  }
}

/** Saves every file that git does not ignore, tracked or not, outside the repository. Returns the checkpoint's id. */
export async function createCheckpoint(root: string): Promise<string> {
  sweep(['checkpoints']);
  const release = await acquireLease(root, 'a checkpoint');
  return (await save(realFolder(root)).finally(release)).id;
}

function readSnapshot(id: string): Snapshot {
  const snapshot = /^[0-9a-f]{12}$/.test(id) && readJson(checkpointPath(id, 'snapshot.json'), snapshotSchema);
  if (snapshot) return snapshot;
  throw new UserError(`There is no checkpoint "${id}".`, 'Check the id; a checkpoint is kept for two weeks.');
}

function removeWithEmptyFolders(root: string, entry: Entry): void {
  rmSync(onDisk(root, entry));
  for (const folder of foldersAbove(entry).reverse()) {
    if (readdirSync(onDisk(root, folder)).length > 0) return;
    rmdirSync(onDisk(root, folder));
  }
}

async function restore(id: string, saved: Snapshot): Promise<Restored> {
  const { root } = saved;
  const savedEntries = saved.files.map(({ entry }) => entry);
  const now = await save(root, savedEntries);
  const current = new Map(now.files.map((file) => [file.entry, file]));
  const known = new Set([...savedEntries, ...saved.ignored]);
  const extra = [...current.keys()].filter((entry) => ![entry, ...foldersAbove(entry)].some((at) => known.has(at)));
  const changed = saved.files.filter(({ entry, blob, mode }) => {
    const file = current.get(entry);
    return file?.blob !== blob || file.mode !== mode;
  });

  await withShadow(root, id, async (shadow) => {
    await shadow.run(['read-tree', saved.tree]);
    // This fails if a borrowed object is gone, and so before any file is touched.
    await shadow.run(['rev-list', '--objects', '--quiet', saved.tree]);
    for (const entry of extra) removeWithEmptyFolders(root, entry);
    await shadow.run(['checkout-index', '--force', '-z', '--stdin'], { records: changed.map(({ entry }) => entry) });
  });
  // Git knows only whether a file is executable, and would make a private one readable by all.
  for (const { entry, mode } of changed) if (inspect(root, entry)?.isFile()) chmodSync(onDisk(root, entry), mode);

  const files: FileChange[] = [
    ...changed.map(
      ({ entry }): FileChange => ({ path: toText(entry), kind: current.has(entry) ? 'modified' : 'added' }),
    ),
    ...extra.map((entry): FileChange => ({ path: toText(entry), kind: 'deleted' })),
  ];
  return { files, undo: now.id };
}

/** Puts the files back as they were, after saving how they are. The index, stash and branch are never touched. */
export async function restoreCheckpoint(id: string): Promise<Restored> {
  const saved = readSnapshot(id);
  const release = await acquireLease(saved.root, 'the restore of a checkpoint');
  return restore(id, saved).finally(release);
}

const checkpointPath = (...parts: string[]): string => tandemPath('checkpoints', ...parts);
