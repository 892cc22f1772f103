import { type Entry, foldersAbove, inspect, toText } from './entry.ts';
import { listTracked, listUntracked } from './listing.ts';
import { realFolder } from './root.ts';
import { Shadow } from './shadow.ts';
import { type Stamps, takeStamps } from './stamps.ts';

export { outsideList } from './write-scope.ts';

export const MAX_DIFF_BYTES = 64 * 1024;
// Uncommitted files past these bounds are compared by their stamps, and so have no diff.
const MAX_STORED_FILES = 10_000;
const MAX_STORED_FILE_BYTES = 2 * 2 ** 20;
const MAX_STORED_BYTES = 64 * 2 ** 20;

export interface FileChange {
  /** Relative to the root, with forward slashes. Deep in a huge ignored tree it can be a folder, ending in a slash. */
  path: string;
  kind: 'added' | 'modified' | 'deleted';
}

export interface WorkspaceChanges {
  files: FileChange[];
  diff: string;
  isDiffCut: boolean;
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

function withinBounds(root: string, entries: Entry[]): Entry[] {
  let bytes = 0;
  return entries.slice(0, MAX_STORED_FILES).filter((entry) => {
    const size = inspect(root, entry)?.size ?? 0;
    if (size > MAX_STORED_FILE_BYTES) return false;
    bytes += size;
    return bytes <= MAX_STORED_BYTES;
  });
}

async function takeBaseline(shadow: Shadow): Promise<Baseline> {
  const unreliable = await forgetUnreliable(shadow);
  const { visible, ignored } = await listUntracked(shadow);
  const stamps = takeStamps(shadow.root, [...visible, ...ignored]);
  const present = [...new Set([...unreliable, ...visible])].filter((entry) => stamps.byEntry.has(entry));
  const stored = withinBounds(shadow.root, present);
  await shadow.store(stored);
  for (const entry of stored) stamps.byEntry.delete(entry);
  return { tree: String(await shadow.run(['write-tree', '--missing-ok'])).trim(), stamps };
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

async function compareContent(shadow: Shadow, tree: string): Promise<Kinds> {
  const fields = await shadow.list('diff-index', '--name-status', '--ignore-submodules=dirty', tree);
  const named: Record<string, FileChange['kind']> = { A: 'added', D: 'deleted' };
  const kinds: Kinds = new Map();
  for (let index = 0; index < fields.length; index += 2) {
    const [status = '', entry = ''] = fields.slice(index, index + 2);
    kinds.set(entry, named[status] ?? 'modified');
  }
  return kinds;
}

async function readDiff(shadow: Shadow, tree: string): Promise<Omit<WorkspaceChanges, 'files'>> {
  const args = ['diff-index', '--patch', '--ignore-submodules=dirty', tree];
  // The cap is on the text, where a byte that is not UTF-8 takes three.
  const bytes = Buffer.from(String(await shadow.run(args, { maxBytes: 2 * MAX_DIFF_BYTES })));
  const diff = new TextDecoder().decode(bytes.subarray(0, MAX_DIFF_BYTES), { stream: true });
  return { diff, isDiffCut: bytes.length > MAX_DIFF_BYTES };
}

async function changesSince(shadow: Shadow, { tree, stamps }: Baseline): Promise<WorkspaceChanges> {
  await shadow.refresh();
  const { visible, ignored } = await listUntracked(shadow);
  const isItemised = (entry: Entry): boolean => !foldersAbove(entry).some((folder) => stamps.byEntry.has(folder));
  const now = takeStamps(shadow.root, [...visible, ...ignored].filter(isItemised), stamps);
  const byStamp = compareStamps(stamps, now);
  await shadow.announce(visible.filter((entry) => byStamp.get(entry) === 'added'));
  const [byContent, diff] = await Promise.all([compareContent(shadow, tree), readDiff(shadow, tree)]);
  const kinds = [...new Map([...byStamp, ...byContent])].sort(([a], [b]) => (a < b ? -1 : 1));
  return { files: kinds.map(([entry, kind]) => ({ path: toText(entry), kind })), ...diff };
}

/** Notes how the workspace stands. What changes from here on is read from the work tree, and never stored. */
export async function watchWorkspace(root: string): Promise<WorkspaceWatch> {
  const shadow = await Shadow.open(realFolder(root));
  const dispose = async (): Promise<void> => shadow.remove();
  try {
    const baseline = await takeBaseline(shadow);
    return { finish: () => changesSince(shadow, baseline).finally(dispose), dispose };
  } catch (error) {
    await dispose();
    throw error;
  }
}
