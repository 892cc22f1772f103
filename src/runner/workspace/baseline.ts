// How a workspace stands before a turn, and what has changed since. Once saved, it needs no process to stay alive.
import { Disk, type Entry, foldersAbove, hashOf, type Source } from './disk.ts';
import { askGit } from './git.ts';
import type { Stamps } from './listing.ts';
import { listAndFixRules, listTracked, listUntracked, stampFor, stampOfEntry, takeStamps } from './listing.ts';
import { withheldAmong, withSamples } from './moves.ts';
import type { Shadow } from './shadow.ts';
import { type Baseline, contentOf, type Known, type OpenSnapshot, type Unsaved } from './snapshot.ts';
import type { FileChange } from './summary.ts';

// Uncommitted files past these bounds are compared by their stamps, and so have no diff and no undo.
const MAX_STORED_FILES = 10_000;
export const MAX_STORED_FILE_BYTES = 2 * 2 ** 20;
const MAX_STORED_BYTES = 64 * 2 ** 20;
const MAX_READ_FROM_GIT = 256 * 2 ** 20;

type Kinds = Map<Entry, FileChange['kind']>;

export interface Comparison {
  kinds: Kinds;
  /** The new files that git does not ignore. */
  added: Entry[];
  /** The changed files as they were, where there is an exact copy. */
  earlier: Source[];
  /** Of the new files, and of those that have no copy. */
  stamps: Stamps;
}

/** Drops from the index each file whose content on disk may not be the one that git has, and returns them. */
async function forgetUnreliable(shadow: Shadow): Promise<Entry[]> {
  await shadow.refresh();
  const [tracked, edited, filtered] = await Promise.all([
    listTracked(shadow),
    shadow.list('diff-files', '--name-only', '--ignore-submodules'),
    shadow.list('ls-files', '--', ':(exclude,attr:!filter)'),
  ]);
  const special = tracked.filter(({ isSubmodule, isOrdinary }) => isSubmodule || !isOrdinary);
  const entries = [...new Set([...edited, ...special.map(({ entry }) => entry), ...filtered])];
  await shadow.forget(entries);
  return entries;
}

/** No commit holds their content, so git may prune it once the index changes. */
async function listStaged(shadow: Shadow): Promise<Entry[]> {
  const head = shadow.hasRepository && (await askGit(shadow.root, ['rev-parse', '--verify', 'HEAD^{tree}']));
  return head ? shadow.list('diff-index', '--cached', '--name-only', '--diff-filter=d', head) : shadow.list('ls-files');
}

function withinBounds(disk: Disk, entries: Entry[]): Entry[] {
  let bytes = 0;
  return entries.slice(0, MAX_STORED_FILES).filter((entry) => {
    const size = disk.file(entry)?.size;
    if (size === undefined || size > MAX_STORED_FILE_BYTES) return false;
    bytes += size;
    return bytes <= MAX_STORED_BYTES;
  });
}

/** Committed files are only named, since git has them. `sources` are the uncommitted ones. */
export async function takeBaseline(shadow: Shadow): Promise<Baseline & { sources: Source[] }> {
  const unreliable = await forgetUnreliable(shadow);
  const staged = await listStaged(shadow);
  const { visible, ignored, rules } = await listAndFixRules(shadow);
  const { byEntry, opened } = takeStamps(shadow.root, [...visible, ...ignored]);
  const disk = new Disk(shadow.root);
  const withheld = withheldAmong(disk, visible);
  const present = [...new Set([...unreliable, ...visible])].filter((one) => byEntry.has(one) && !withheld.has(one));
  const stored = withinBounds(disk, [...present, ...staged]);
  await shadow.store(stored.filter((entry) => byEntry.has(entry)));
  for (const entry of stored) byEntry.delete(entry);
  const known = (await listTracked(shadow)).flatMap(({ entry, blob }): Known[] => {
    const stats = disk.file(entry);
    return stats ? [{ entry, blob, mode: stats.mode, ctimeMs: stats.ctimeMs, ...stampFor(stats) }] : [];
  });
  return {
    open: { rules, known, opened: [...opened] },
    unsaved: withSamples(disk, byEntry, ignored),
    folders: disk.folderModes(known.map(({ entry }) => entry)),
    sources: disk.sources(stored),
  };
}

/** Makes a new shadow list the workspace as the one that took the baseline would. */
export async function resumeBaseline(shadow: Shadow, { open }: Baseline): Promise<void> {
  await shadow.run(['read-tree', '--empty']);
  await shadow.announce(open.known.map(({ entry }) => entry));
  shadow.fixRules(open.rules);
}

/** Git may keep a file with other line ends than it had on the disk. Its size there tells which it had. */
function asOnDisk(blob: Iterable<Buffer>, size: number): Buffer | undefined {
  const bytes = Buffer.concat([...blob]);
  if (bytes.length === size) return bytes;
  const withReturns = Buffer.from(bytes.toString('latin1').replace(/\r?\n/g, '\r\n'), 'latin1');
  return withReturns.length === size ? withReturns : undefined;
}

async function readEarlier(id: string, { files }: OpenSnapshot, shadow: Shadow, wanted: Known[]) {
  const stored = new Map(files.map((file) => [file.entry, file]));
  let total = 0;
  const affordable = wanted.filter(({ entry, size }) => {
    if (stored.has(entry) || total + size > MAX_READ_FROM_GIT) return false;
    total += size;
    return true;
  });
  const blobs = await shadow.readBlobs(affordable.map(({ blob }) => blob));
  return ({ entry, blob, size }: Known): Buffer | undefined => {
    const [file, borrowed] = [stored.get(entry), blobs.get(blob)];
    return file ? Buffer.concat([...contentOf(id, file, true)]) : borrowed && asOnDisk(borrowed, size);
  };
}

async function compareKnown(id: string, snapshot: OpenSnapshot, shadow: Shadow) {
  const disk = new Disk(shadow.root);
  const touched = snapshot.open.known.filter(({ entry, stamp, ctimeMs }) => {
    const stats = disk.file(entry);
    return stats?.ctimeMs !== ctimeMs || stampOfEntry(stats) !== stamp;
  });
  const earlierOf = await readEarlier(id, snapshot, shadow, touched);
  const kinds: Kinds = new Map();
  const earlier: Source[] = [];
  for (const file of touched) {
    const { entry, mode, size, stamp, identity } = file;
    const [stats, bytes] = [disk.file(entry), earlierOf(file)];
    const isSame =
      stats?.mode === mode &&
      stats.size === size &&
      (bytes ? hashOf([bytes]) === hashOf(disk.content(entry)) : stampOfEntry(stats) === stamp);
    if (isSame) continue;
    kinds.set(entry, stats ? 'modified' : 'deleted');
    if (bytes) earlier.push({ entry, mode, identity, content: [bytes] });
  }
  return { kinds, earlier };
}

function compareStamps(unsaved: Unsaved[], { byEntry: after }: Stamps): Kinds {
  const kinds: Kinds = new Map([...after.keys()].map((entry) => [entry, 'added']));
  for (const { entry, stamp } of unsaved) {
    if (after.get(entry)?.stamp === stamp) kinds.delete(entry);
    else kinds.set(entry, after.has(entry) ? 'modified' : 'deleted');
  }
  return kinds;
}

/** `shadow` took the baseline, or has resumed it. */
export async function compareWithBaseline(id: string, snapshot: OpenSnapshot, shadow: Shadow): Promise<Comparison> {
  const { unsaved, open } = snapshot;
  const before = { byEntry: new Map(unsaved.map((file) => [file.entry, file])), opened: new Set(open.opened) };
  const { visible, ignored } = await listUntracked(shadow);
  const isItemised = (entry: Entry): boolean => !foldersAbove(entry).some((folder) => before.byEntry.has(folder));
  const stamps = takeStamps(shadow.root, [...visible, ...ignored].filter(isItemised), before);
  const byStamp = compareStamps(unsaved, stamps);
  const { kinds, earlier } = await compareKnown(id, snapshot, shadow);
  return {
    kinds: new Map([...new Map([...byStamp, ...kinds])].sort(([a], [b]) => (a < b ? -1 : 1))),
    added: visible.filter((entry) => byStamp.get(entry) === 'added'),
    earlier,
    stamps,
  };
}
