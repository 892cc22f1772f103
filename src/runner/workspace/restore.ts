// Carries out a restore: plans it, saves what it will replace, shows the plan, and only then changes files.
import { explained, UserError } from '../../system/errors.ts';
import { groupBy } from '../../system/groups.ts';
import { randomId } from '../../system/store.ts';
import { tryWriting } from '../../system/write.ts';
import { checkpointOf, closeLostCheckpoint } from './changes.ts';
import { adoptBorrowed } from './checkpoint.ts';
import { type Disk, type Entry, toText } from './disk.ts';
import { acquireLease } from './lease.ts';
import { withhold } from './moves.ts';
import { clearRestoreDrafts, type PutBack, putBack } from './put-back.ts';
import { isAsSaved, planRestore, type RestorePlan } from './restore-plan.ts';
import {
  checkpointPath,
  describeCheckpoint,
  hasSnapshot,
  markFinished,
  readSnapshot,
  refuseHuge,
  removeSnapshot,
  type Snapshot,
  saveSnapshot,
  unfinishedRestoreOf,
  writeList,
} from './snapshot.ts';
import { type FileChange, nameSome, summarize } from './summary.ts';

export interface Restored {
  /** What the restore does, in at most 200 lines. */
  files: FileChange[];
  fileCount: number;
  /** A checkpoint of how things stood just before. There is none if nothing had to change. */
  undo?: string;
  /** A checkpoint of what was edited between an interrupted restore and this one, which finished it. */
  laterEdits?: string;
  /** The changes that stay, by reason, and the first of them as one line. */
  leftAlone: { reason: string; paths: string[] }[];
  notTakenBack?: string;
  /** Tandem still has the earlier state of some of those. */
  isPartial?: boolean;
  /** The turn's end was not seen, so the changes may include some that were made after it. */
  isLost?: boolean;
}

export interface RestoreOptions {
  /** Called before the first change, once the undo checkpoint is on the disk. */
  onPlan?: (plan: Restored) => void;
  /** Stops at the plan. */
  dryRun?: boolean;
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

function summaryOf(plan: RestorePlan, { files, isLost, after = [], others }: Snapshot): Restored {
  // What someone else deleted is not offered back.
  const gone = new Set(after.flatMap(([entry, fingerprint]) => (fingerprint ? [] : entry)));
  const deleted = new Set(others.filter((entry) => gone.has(entry)));
  const left = [...plan.left].sort(([a], [b]) => (a < b ? -1 : 1));
  const leftAlone = [...groupBy(left, ([, reason]) => reason)].map(([reason, group]) => ({
    reason,
    paths: summarize(group.map(([entry]) => ({ path: toText(entry), kind: 'modified' }))).map(({ path }) => path),
  }));
  return {
    files: summarize(changesOf(plan)),
    fileCount: plan.removals.length + plan.writes.length,
    leftAlone,
    notTakenBack: nameSome(left.map(([entry]) => toText(entry))) || undefined,
    isPartial: files.some(({ entry }) => plan.left.has(entry) && !deleted.has(entry)) || undefined,
    isLost,
  };
}

/** Drops the restored files from a turn's or an undo's checkpoint, and removes it once it is empty. */
function keepRest(id: string, snapshot: Snapshot, { left }: RestorePlan): void {
  const files = snapshot.files.filter(({ entry }) => left.has(entry));
  const absent = snapshot.absent.filter((entry) => left.has(entry));
  // The user has been told of these, and may now move them about to have the rest restored.
  const others = new Set(snapshot.others);
  const after = snapshot.after?.filter(([entry]) => others.has(entry));
  if (files.length > 0) writeList(checkpointPath(id), { ...snapshot, files, absent, after });
  else removeSnapshot(id);
}

/** Undefined if it was a lost turn's, and that turn changed nothing. */
async function readClosed(id: string): Promise<Snapshot | undefined> {
  await adoptBorrowed(id);
  const { open, ...snapshot } = readSnapshot(id);
  if (!open) return snapshot;
  await closeLostCheckpoint(id, { ...snapshot, open });
  return hasSnapshot(id) ? readSnapshot(id) : undefined;
}

async function restore(id: string, { onPlan, dryRun }: RestoreOptions): Promise<Restored> {
  const snapshot = await readClosed(id);
  if (!snapshot) return { files: [], fileCount: 0, leftAlone: [] };
  const firstUndo = unfinishedRestoreOf(id);
  const first = firstUndo === undefined ? undefined : readSnapshot(firstUndo);
  clearRestoreDrafts(snapshot.root, [...snapshot.files.map(({ entry }) => entry), ...snapshot.absent]);
  const plan = await planRestore(id, snapshot, first !== undefined);
  if (dryRun) return summaryOf(plan, snapshot);
  withhold(plan.disk, plan.secrets);
  const touched = [...plan.removals, ...plan.writes.map(({ entry }) => entry)];
  const laterEdits = first && saveUndo(plan, editedSince(first, plan.disk, touched), false);
  const undo = firstUndo ?? saveUndo(plan, touched, true);
  const restored = { ...summaryOf(plan, snapshot), undo, laterEdits };
  if (undo) onPlan?.(restored);
  try {
    await putBack(plan, [...snapshot.absent, ...(first?.files.map(({ entry }) => entry) ?? [])]);
    if (undo) markFinished(undo);
  } catch (error) {
    throw interrupted(error, id, undo);
  }
  // A checkpoint of the whole workspace is kept, since it may be restored again.
  if (snapshot.rules === undefined) tryWriting(() => keepRest(id, snapshot, plan));
  return restored;
}

/**
 * Puts the files back as they were, after saving how they are. It also finishes a restore that was cut short.
 * The index, stash and branch are never touched.
 */
export async function restoreCheckpoint(id: string, options: RestoreOptions = {}): Promise<Restored> {
  const release = await acquireLease(describeCheckpoint(id).root, 'the restore of a checkpoint');
  return restore(id, options).finally(release);
}

/** Takes back a write turn's changes, unless one of its files was edited since. `jobId` is the whole id. */
export async function undoTurn(jobId: string, options?: RestoreOptions): Promise<Restored> {
  if (hasSnapshot(checkpointOf(jobId))) return restoreCheckpoint(checkpointOf(jobId), options);
  throw new UserError(
    `Job ${jobId} has nothing to undo: it changed no file, was undone already, or is over two weeks old.`,
    '"tandem collab checkpoints" lists what can be put back.',
  );
}
