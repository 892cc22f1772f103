// Decides what a restore writes, removes and leaves alone. It changes nothing.
import { UserError } from '../../system/errors.ts';
import { MAX_STORED_FILE_BYTES } from './baseline.ts';
import { Disk, type Entry, folderOf, foldersAbove, hashOf, identityOf, toText } from './disk.ts';
import { fingerprintOf, listUntracked, stampOfEntry, takeStamps } from './listing.ts';
import { findHolders, type Holder, movedFolder } from './moves.ts';
import { obstaclesTo, type PutBack } from './put-back.ts';
import { Shadow } from './shadow.ts';
import { contentOf, type SavedFile, type Snapshot, type Unsaved } from './snapshot.ts';
import { nameSome } from './summary.ts';

export interface RestorePlan extends PutBack {
  /** The changed paths that stay as they are, each with the reason. */
  left: Map<Entry, string>;
  /** Those of them that are an ignored file under a new name. */
  secrets: Entry[];
}

export function isAsSaved(disk: Disk, { entry, mode, size, hash }: SavedFile): boolean {
  const stats = disk.file(entry);
  return stats?.mode === mode && stats.size === size && hashOf(disk.content(entry)) === hash;
}

/** The files that are new since the checkpoint, and the other changed paths that it has no copy of. */
async function newSince(snapshot: Snapshot): Promise<{ added: Entry[]; elsewhere: Entry[] }> {
  const { root, rules, files, absent, unkept } = snapshot;
  if (rules === undefined) return { added: absent, elsewhere: unkept };
  const { visible, ignored } = await Shadow.during(root, async (shadow) => {
    // What has been staged since must not decide what is saved.
    await shadow.run(['read-tree', '--empty']);
    shadow.fixRules(rules);
    return listUntracked(shadow);
  });
  const known = new Set([...files.map(({ entry }) => entry), ...snapshot.ignored]);
  const unsaved = new Set(snapshot.unsaved.map(({ entry }) => entry));
  const isNew = (entry: Entry): boolean => !known.has(entry) && !foldersAbove(entry).some((up) => known.has(up));
  const elsewhere = [...takeStamps(root, ignored).byEntry.keys()].filter((entry) => !unsaved.has(entry));
  return { added: visible.filter(isNew), elsewhere: elsewhere.filter(isNew) };
}

/** Release 0.2.0 noted only the names of such files in a turn's checkpoint, and only their stamps in a run's. */
function unsavedIn({ unsaved, unkept, ignoredStamps, after }: Snapshot, disk: Disk, atRisk: Entry[]): Unsaved[] {
  const byInode = new Map(atRisk.map((entry) => [String(disk.file(entry)?.ino), disk.file(entry)]));
  const byStamp = ignoredStamps.flatMap((stamp) => {
    const stats = byInode.get(stamp.split(' ')[0] ?? '');
    return stats ? { entry: 'an ignored file', stamp: stampOfEntry(stats), identity: identityOf(stats), size: 0 } : [];
  });
  const noted = new Set(unsaved.map(({ entry }) => entry));
  const byName = unkept.filter((entry) => after && !noted.has(entry) && !disk.at(entry));
  return [...unsaved, ...byStamp, ...byName.map((entry) => ({ entry, stamp: '', identity: '', size: 1 }))];
}

/** Both names of a moved folder stay whole, if one of its files has to stay. */
function leaveFolders(disk: Disk, holders: Holder[], changed: Entry[], left: RestorePlan['left']): void {
  const gone = changed.filter((entry) => !disk.file(entry));
  const routes = new Map(holders.map((holder) => [`${folderOf(holder.from)}\0${folderOf(holder.entry)}`, holder]));
  const moves = new Map([...routes.values()].flatMap((holder) => [movedFolder(disk, holder, gone) ?? ['', '']]));
  moves.delete('');
  for (const [old, now] of moves) {
    const reason = `${toText(old)} was moved to ${toText(now) || './'} with a file that Tandem has no copy of`;
    const counterparts = new Set(gone.filter((one) => one.startsWith(old)).map((one) => now + one.slice(old.length)));
    // A folder that was emptied into one above it does not take all of that one's changes along.
    const isInNew = (entry: Entry): boolean => (old.startsWith(now) ? counterparts.has(entry) : entry.startsWith(now));
    for (const entry of changed) if (entry.startsWith(old) || isInNew(entry)) left.set(entry, reason);
  }
}

/** A file that was there before, or was copied from a dependency, is work that later checkpoints must keep. */
function secretsAmong(holders: Holder[], { unsaved }: Snapshot, disk: Disk, added: Entry[]): Entry[] {
  const ignored = unsaved.filter(
    ({ entry, size, inBulk }) => size <= MAX_STORED_FILE_BYTES && !(inBulk && disk.at(entry)),
  );
  const [sources, isNew] = [new Set(ignored.map(({ entry }) => entry)), new Set(added)];
  return holders.flatMap(({ entry, from, isGuess }) =>
    !isGuess && sources.has(from) && isNew.has(entry) ? entry : [],
  );
}

function chooseLeft(
  id: string,
  snapshot: Snapshot,
  disk: Disk,
  found: ChangedFiles,
): Pick<RestorePlan, 'left' | 'secrets'> {
  const { added, writes, elsewhere } = found;
  const changed = [...added, ...writes.map(({ entry }) => entry)];
  const atRisk = changed.filter((entry) => disk.file(entry));
  const byIdentity = new Map(writes.map(({ entry, identity }) => [identity, entry]));
  const originOf = (entry: Entry): Entry | undefined => byIdentity.get(identityOf(disk.file(entry)));
  const holders = findHolders(disk, unsavedIn(snapshot, disk, atRisk), {
    atRisk,
    unexplained: added.filter((entry) => originOf(entry) === undefined),
    elsewhere,
    earlier: writes.map((file) => contentOf(id, file)),
  });

  const left = new Map(snapshot.unkept.map((entry) => [entry, 'Tandem has no exact copy of the earlier state']));
  const moved = holders.filter(({ from }) => !disk.at(from));
  leaveFolders(disk, moved, changed, left);
  const risked = new Set(atRisk);
  for (const { entry, from } of holders.filter(({ entry }) => risked.has(entry))) {
    left.set(entry, `it may hold ${toText(from)}, which Tandem has no copy of`);
  }
  const saved = new Set(writes.map(({ entry }) => entry));
  if (snapshot.rules !== undefined) refuseInTheWay(holders.flatMap(({ entry }) => (saved.has(entry) ? entry : [])));

  const [after, others] = [new Map(snapshot.after), new Set(snapshot.others)];
  const byOthers = snapshot.isLost ? 'changed after the job was lost' : 'not written by the turn';
  for (const entry of [...changed, ...snapshot.unkept].filter((entry) => others.has(entry))) {
    // Moving such a file away is how the user asks for its earlier state.
    if (disk.file(entry) || !after.get(entry)) left.set(entry, byOthers);
  }
  // A saved file that was moved is taken back under both of its names, or under neither.
  const newNames = new Map(atRisk.map((entry) => [originOf(entry), entry]));
  for (const entry of left.keys()) {
    const origin = risked.has(entry) ? originOf(entry) : undefined;
    for (const half of [origin && !disk.file(origin) && origin, newNames.get(entry)]) {
      if (half && !left.has(half)) left.set(half, `it was moved from or to ${toText(entry)}, which stays`);
    }
  }
  return { left, secrets: secretsAmong(holders, snapshot, disk, added) };
}

function refuse(entries: Entry[], problem: string, next: string): void {
  if (entries.length > 0)
    throw new UserError(`${problem}: ${nameSome(entries.map(toText))}.`, `Nothing was changed. ${next}`);
}

function refuseInTheWay(entries: Entry[]): void {
  const problem = 'These are in the way of the restore, and Tandem keeps no copy of them';
  refuse(entries, problem, 'Move or delete them, then try again.');
}

interface ChangedFiles {
  added: Entry[];
  writes: SavedFile[];
  elsewhere: Entry[];
}

async function findChanged(snapshot: Snapshot, disk: Disk): Promise<ChangedFiles> {
  const { added: all, elsewhere } = await newSince(snapshot);
  const added = all.filter((entry) => disk.file(entry));
  // Where names ignore case, removing "a" also removes the "A" that it was renamed from.
  const removed = new Set(added.map((entry) => disk.file(entry)).flatMap((one) => (one?.nlink === 1 ? one.ino : [])));
  const writes = snapshot.files.filter(
    (file) => !isAsSaved(disk, file) || removed.has(disk.file(file.entry)?.ino ?? -1),
  );
  return { added, writes, elsewhere };
}

export async function planRestore(id: string, snapshot: Snapshot, isResumed: boolean): Promise<RestorePlan> {
  const disk = new Disk(snapshot.root);
  const found = await findChanged(snapshot, disk);
  const { left, secrets } = chooseLeft(id, snapshot, disk, found);
  const removals = found.added.filter((entry) => !left.has(entry));
  const writes = found.writes.filter(({ entry }) => !left.has(entry));
  const plan = { id, disk, removals, writes, folderModes: new Map(snapshot.folders), left, secrets };

  const [after, others] = [new Map(snapshot.after), new Set(snapshot.others)];
  const isEdited = (entry: Entry): boolean =>
    after.has(entry) && !others.has(entry) && after.get(entry) !== fingerprintOf(disk, entry);
  const touched = [...removals, ...writes.map(({ entry }) => entry)];
  const edited = touched.filter((entry) => isEdited(entry) && (!isResumed || disk.file(entry)));
  refuse(edited, 'These files were edited after the turn', 'Put them back as the turn left them, or undo it by hand.');
  refuseInTheWay(obstaclesTo(plan));
  const damaged = writes.filter((file) => hashOf(contentOf(id, file)) !== file.hash).map(({ entry }) => entry);
  refuse(damaged, `Checkpoint ${id} has a damaged copy of these files`, 'Take them from git or from a backup.');
  return plan;
}
