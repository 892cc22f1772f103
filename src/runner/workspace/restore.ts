// Decides what a restore must change, and saves that before anything is changed.
import { explained, UserError } from '../../system/errors.ts';
import { randomId } from '../../system/store.ts';
import { tryWriting } from '../../system/write.ts';
import { adoptBorrowed } from './borrowed-snapshot.ts';
import { Disk, hashOf } from './disk.ts';
import { type Entry, foldersAbove, toText } from './entry.ts';
import { acquireLease } from './lease.ts';
import { listVisible } from './listing.ts';
import { clearRestoreDrafts, obstaclesTo, type PutBack, putBack } from './put-back.ts';
import { Shadow } from './shadow.ts';
import {
  contentOf,
  describeCheckpoint,
  markFinished,
  readSnapshot,
  refuseHuge,
  removeSnapshot,
  type SavedFile,
  type Snapshot,
  saveSnapshot,
  unfinishedRestoreOf,
} from './snapshot.ts';
import { stampOfEntry } from './stamps.ts';
import { type FileChange, nameSome, summarize } from './summary.ts';

const MAX_HASHED_BYTES = 32 * 2 ** 20;

export interface Restored {
  /** What the restore did, in at most 200 lines. */
  files: FileChange[];
  fileCount: number;
  /** A checkpoint of how things stood just before. There is none if nothing had to change. */
  undo?: string;
  /** A checkpoint of what was edited between an interrupted restore and this one, which finished it. */
  laterEdits?: string;
  /** Names the changes that stay, since their earlier state was never saved. */
  notTakenBack?: string;
}

/** Called with the undo checkpoint once that is on the disk, before the first change. */
export type OnUndo = (undo: string) => void;

/** Tells whether a file has changed, and nothing of what it holds. A large one is not read. */
export function fingerprintOf(disk: Disk, entry: Entry): string {
  const stats = disk.file(entry);
  if (!stats) return '';
  return stats.size > MAX_HASHED_BYTES ? stampOfEntry(stats) : `${stats.mode} ${hashOf(disk.content(entry))}`;
}

function isAsSaved(disk: Disk, { entry, mode, size, hash }: SavedFile): boolean {
  const stats = disk.file(entry);
  return stats?.mode === mode && stats.size === size && hashOf(disk.content(entry)) === hash;
}

/** The files that are new since a checkpoint of the whole workspace, by what was ignored then. */
async function addedSince({ root, rules, files, ignored }: Snapshot): Promise<Entry[]> {
  if (rules === undefined) return [];
  const visible = await Shadow.during(root, async (shadow) => {
    // What has been staged since must not decide what is saved.
    await shadow.run(['read-tree', '--empty']);
    shadow.fixRules(rules);
    return listVisible(shadow);
  });
  const known = new Set([...files.map(({ entry }) => entry), ...ignored]);
  return visible.filter((entry) => !known.has(entry) && !foldersAbove(entry).some((folder) => known.has(folder)));
}

function refuse(entries: Entry[], problem: string, next: string): void {
  if (entries.length > 0)
    throw new UserError(`${problem}: ${nameSome(entries.map(toText))}.`, `Nothing was changed. ${next}`);
}

async function planRestore(id: string, snapshot: Snapshot, isResumed: boolean): Promise<PutBack & { left: Entry[] }> {
  const disk = new Disk(snapshot.root);
  const ignoredStamps = new Set(snapshot.ignoredStamps);
  const wasIgnored = (entry: Entry): boolean => {
    const stats = disk.file(entry);
    return stats !== undefined && ignoredStamps.has(stampOfEntry(stats));
  };
  const unwanted = [...snapshot.absent, ...(await addedSince(snapshot))].filter((entry) => disk.file(entry));
  const removals = unwanted.filter((entry) => !wasIgnored(entry));
  // Where names ignore case, removing "a" also removes the "A" that it was renamed from.
  const removed = new Set(
    removals.map((entry) => disk.file(entry)).flatMap((stats) => (stats?.nlink === 1 ? stats.ino : [])),
  );
  const writes = snapshot.files.filter(
    (file) => !isAsSaved(disk, file) || removed.has(disk.file(file.entry)?.ino ?? -1),
  );
  const plan = {
    id,
    disk,
    removals,
    writes,
    folderModes: new Map(snapshot.folders),
    left: unwanted.filter(wasIgnored),
  };

  const written = writes.map(({ entry }) => entry);
  const after = new Map(snapshot.after);
  const isEdited = (entry: Entry): boolean => after.has(entry) && after.get(entry) !== fingerprintOf(disk, entry);
  const edited = [...removals, ...written].filter((entry) => isEdited(entry) && (!isResumed || disk.file(entry)));
  refuse(edited, 'These files were edited after the turn', 'Put them back as the turn left them, or undo it by hand.');
  refuse(
    [...obstaclesTo(plan), ...written.filter(wasIgnored)],
    'These are in the way of the restore, and Tandem keeps no copy of them',
    'Move or delete them, then try again.',
  );
  const damaged = writes.filter((file) => hashOf(contentOf(id, file)) !== file.hash).map(({ entry }) => entry);
  refuse(damaged, `Checkpoint ${id} has a damaged copy of these files`, 'Take them from git or from a backup.');
  return plan;
}

function saveUndo({ id, disk }: PutBack, entries: Entry[], isFirst: boolean): string | undefined {
  if (entries.length === 0) return undefined;
  refuseHuge(disk, entries);
  const undo = randomId(6);
  const facts = {
    root: disk.root,
    before: `${isFirst ? '' : 'finishing '}the restore of ${id}`,
    absent: entries.filter((entry) => !disk.file(entry)),
    folders: disk.folderModes(entries),
  };
  saveSnapshot(undo, facts, disk.sources(entries), isFirst ? id : undefined);
  return undo;
}

/** The entries whose present state the undo checkpoint of an interrupted restore does not hold. */
function editedSince({ files, absent }: Snapshot, disk: Disk, entries: Entry[]): Entry[] {
  const [saved, wasAbsent] = [new Map(files.map((file) => [file.entry, file])), new Set(absent)];
  return entries.filter((entry) => {
    const file = saved.get(entry);
    return disk.file(entry) ? !file || !isAsSaved(disk, file) : !file && !wasAbsent.has(entry);
  });
}

function interrupted(error: unknown, id: string, undo?: string): unknown {
  const cause = explained(error);
  if (!(cause instanceof UserError) || !undo) return cause;
  const choice = `"tandem collab restore ${id}" finishes it, and "tandem collab undo ${undo}" takes it back.`;
  return new UserError(cause.message, `${cause.hint} The restore stopped part-way: ${choice}`);
}

function changesOf({ disk, removals, writes }: PutBack): FileChange[] {
  return [
    ...writes.map(({ entry }): FileChange => ({ path: toText(entry), kind: disk.file(entry) ? 'modified' : 'added' })),
    ...removals.map((entry): FileChange => ({ path: toText(entry), kind: 'deleted' })),
  ];
}

async function restore(id: string, onUndo?: OnUndo): Promise<Restored> {
  await adoptBorrowed(id);
  const snapshot = readSnapshot(id);
  const firstUndo = unfinishedRestoreOf(id);
  const first = firstUndo === undefined ? undefined : readSnapshot(firstUndo);
  clearRestoreDrafts(snapshot.root, [...snapshot.files.map(({ entry }) => entry), ...snapshot.absent]);
  const plan = await planRestore(id, snapshot, first !== undefined);
  const touched = [...plan.removals, ...plan.writes.map(({ entry }) => entry)];
  const laterEdits = first && saveUndo(plan, editedSince(first, plan.disk, touched), false);
  const undo = firstUndo ?? saveUndo(plan, touched, true);
  if (undo) onUndo?.(undo);
  try {
    await putBack(plan, [...snapshot.absent, ...(first?.files.map(({ entry }) => entry) ?? [])]);
    if (undo) markFinished(undo);
  } catch (error) {
    throw interrupted(error, id, undo);
  }
  // All that a checkpoint of a few files held is in the workspace now. A run's can be wanted again.
  if (snapshot.rules === undefined) tryWriting(() => removeSnapshot(id));
  const notTakenBack = nameSome([...snapshot.unkept, ...plan.left].map(toText)) || undefined;
  return { files: summarize(changesOf(plan)), fileCount: touched.length, undo, laterEdits, notTakenBack };
}

/**
 * Puts the files back as they were, after saving how they are. It also finishes a restore that was cut short.
 * The index, stash and branch are never touched.
 */
export async function restoreCheckpoint(id: string, onUndo?: OnUndo): Promise<Restored> {
  const release = await acquireLease(describeCheckpoint(id).root, 'the restore of a checkpoint');
  return restore(id, onUndo).finally(release);
}
