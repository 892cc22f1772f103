import { describeError, explained } from '../../system/errors.ts';
import { Disk } from './disk.ts';
import { type Entry, foldersAbove, toText } from './entry.ts';
import { listAndFixRules, listTracked, listUntracked } from './listing.ts';
import { type Modes, readModes, withOtherMode } from './modes.ts';
import { realFolder } from './root.ts';
import { Shadow } from './shadow.ts';
import { type Stamps, stampOfEntry, takeStamps } from './stamps.ts';
import { type FileChange, summarize } from './summary.ts';
import { type Earlier, keepForUndo } from './turn-undo.ts';

export { outsideList } from './write-scope.ts';

export const MAX_DIFF_BYTES = 64 * 1024;
// Uncommitted files past these bounds are compared by their stamps, and so have no diff.
const MAX_STORED_FILES = 10_000;
const MAX_STORED_FILE_BYTES = 2 * 2 ** 20;
const MAX_STORED_BYTES = 64 * 2 ** 20;
/** The headers of this many new files fill the diff, so git need not look at more. */
const MAX_ANNOUNCED = 1500;

export interface WorkspaceChanges {
  /** Every change, for counting and checking. It has no bound, so store and print `listed`. */
  files: FileChange[];
  listed: FileChange[];
  diff: string;
  isDiffCut: boolean;
  /** Why the turn cannot be undone, if that could not be provided for. */
  warning?: string;
}

export interface WorkspaceWatch {
  /** Compares once and cleans up. Throws when the comparison cannot be made. */
  finish(): Promise<WorkspaceChanges>;
  /** Cleans up without comparing. Harmless after `finish`. */
  dispose(): Promise<void>;
}

interface Baseline {
  tree: string;
  stamps: Stamps;
  /** Of the tree's files, and their folders. */
  modes: Modes;
}

type Kinds = Map<Entry, FileChange['kind']>;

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

function withinBounds(disk: Disk, entries: Entry[]): Entry[] {
  let bytes = 0;
  return entries.slice(0, MAX_STORED_FILES).filter((entry) => {
    const size = disk.file(entry)?.size;
    if (size === undefined || size > MAX_STORED_FILE_BYTES) return false;
    bytes += size;
    return bytes <= MAX_STORED_BYTES;
  });
}

async function takeBaseline(shadow: Shadow): Promise<Baseline> {
  const unreliable = await forgetUnreliable(shadow);
  const { visible, ignored } = await listAndFixRules(shadow);
  const stamps = takeStamps(shadow.root, [...visible, ...ignored]);
  const present = [...new Set([...unreliable, ...visible])].filter((entry) => stamps.byEntry.has(entry));
  const disk = new Disk(shadow.root);
  const stored = withinBounds(disk, present);
  await shadow.store(stored);
  for (const entry of stored) stamps.byEntry.delete(entry);
  const modes = readModes(shadow.root, await shadow.list('ls-files'));
  return { tree: String(await shadow.run(['write-tree', '--missing-ok'])).trim(), stamps, modes };
}

function compareStamps({ byEntry: before }: Stamps, { byEntry: after }: Stamps): Kinds {
  const kinds: Kinds = new Map();
  for (const [entry, stamp] of after) {
    if (before.get(entry) !== stamp) kinds.set(entry, before.has(entry) ? 'modified' : 'added');
  }
  for (const entry of before.keys()) {
    if (!after.has(entry)) kinds.set(entry, 'deleted');
  }
  return kinds;
}

/** What the tree has of these files. */
async function earlierIn(shadow: Shadow, tree: string, entries: Set<Entry>): Promise<Earlier[]> {
  if (entries.size === 0) return [];
  return (await shadow.list('ls-tree', '-r', tree)).flatMap((record) => {
    const [, blob = '', entry = ''] = record.match(/^\d+ blob (\w+)\t(.*)/s) ?? [];
    return entries.has(entry) ? { entry, blob } : [];
  });
}

async function compareContent(
  shadow: Shadow,
  tree: string,
  modes: Modes,
): Promise<{ kinds: Kinds; earlier: Earlier[] }> {
  const fields = await shadow.list('diff-index', '--raw', '--ignore-submodules=dirty', tree);
  const named: Record<string, FileChange['kind']> = { A: 'added', D: 'deleted' };
  const kinds: Kinds = new Map();
  const earlier: Earlier[] = [];
  for (let index = 0; index < fields.length; index += 2) {
    const [record = '', entry = ''] = fields.slice(index, index + 2);
    const [, , blob = '', , status = ''] = record.slice(1).split(' ');
    kinds.set(entry, named[status] ?? 'modified');
    if (status !== 'A') earlier.push({ entry, blob });
  }
  const unseen = new Set(withOtherMode(shadow.root, modes).filter((entry) => !kinds.has(entry)));
  for (const entry of unseen) kinds.set(entry, 'modified');
  return { kinds, earlier: [...earlier, ...(await earlierIn(shadow, tree, unseen))] };
}

async function readDiff(shadow: Shadow, tree: string): Promise<Pick<WorkspaceChanges, 'diff' | 'isDiffCut'>> {
  const args = ['diff-index', '--patch', '--ignore-submodules=dirty', tree];
  // The cap is on the text, where a byte that is not UTF-8 takes three.
  const bytes = Buffer.from(String(await shadow.run(args, { maxBytes: 2 * MAX_DIFF_BYTES })));
  const diff = new TextDecoder().decode(bytes.subarray(0, MAX_DIFF_BYTES), { stream: true });
  return { diff, isDiffCut: bytes.length > MAX_DIFF_BYTES };
}

async function changesSince(
  shadow: Shadow,
  { tree, stamps, modes }: Baseline,
  jobId?: string,
): Promise<WorkspaceChanges> {
  await shadow.refresh();
  const { visible, ignored } = await listUntracked(shadow);
  const isItemised = (entry: Entry): boolean => !foldersAbove(entry).some((folder) => stamps.byEntry.has(folder));
  const now = takeStamps(shadow.root, [...visible, ...ignored].filter(isItemised), stamps);
  const byStamp = compareStamps(stamps, now);
  // A file that was not stored may be a secret, or the only copy. Under a new name it is neither shown nor undone.
  const unstored = new Set([...byStamp.keys()].map((entry) => stamps.byEntry.get(entry)));
  const added = visible.filter((entry) => byStamp.get(entry) === 'added' && !unstored.has(now.byEntry.get(entry)));
  await shadow.announce(added.slice(0, MAX_ANNOUNCED));
  const [byContent, diff] = await Promise.all([compareContent(shadow, tree, modes), readDiff(shadow, tree)]);
  const kinds = [...new Map([...byStamp, ...byContent.kinds])].sort(([a], [b]) => (a < b ? -1 : 1));
  const files = kinds.map(([entry, kind]) => ({ path: toText(entry), kind }));
  const changes = { files, listed: summarize(files), ...diff };
  if (jobId === undefined) return changes;
  try {
    const disk = new Disk(shadow.root);
    const earlier = byContent.earlier.filter(({ entry }) => {
      const stats = disk.file(entry);
      return !stats || !unstored.has(stampOfEntry(stats));
    });
    await keepForUndo(jobId, disk, shadow, { changed: kinds.map(([entry]) => entry), added, earlier, modes });
    return changes;
  } catch (error) {
    return { ...changes, warning: `The turn cannot be undone: ${describeError(explained(error))}` };
  }
}

/**
 * Notes how the workspace stands. What is written from here on is read from the work tree, and never stored.
 * With a job's id, `finish` keeps what `undoTurn` needs.
 */
export async function watchWorkspace(root: string, jobId?: string): Promise<WorkspaceWatch> {
  const shadow = await Shadow.open(realFolder(root));
  const dispose = async (): Promise<void> => shadow.remove();
  try {
    const baseline = await takeBaseline(shadow);
    if (jobId !== undefined) shadow.mark();
    return { finish: () => changesSince(shadow, baseline, jobId).finally(dispose), dispose };
  } catch (error) {
    await dispose();
    throw error;
  }
}
