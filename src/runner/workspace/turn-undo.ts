// A write turn leaves a checkpoint of just the files that it changed, as they were before it.
import { createHash } from 'node:crypto';
import { constants } from 'node:fs';
import { UserError } from '../../system/errors.ts';
import type { Disk, Source } from './disk.ts';
import type { Entry } from './entry.ts';
import { fingerprintOf, type OnUndo, type Restored, restoreCheckpoint } from './restore.ts';
import type { Shadow } from './shadow.ts';
import { hasSnapshot, removeSnapshot, saveSnapshot } from './snapshot.ts';

const MAX_KEPT_BYTES = 256 * 2 ** 20;

/** What git knew of a changed file before the turn. Of a mode it knows only the type, and whether the file may run. */
export interface Earlier {
  entry: Entry;
  blob: string;
  gitMode: number;
  hasModeChanged: boolean;
}

export interface TurnFiles {
  changed: Entry[];
  /** Those of them that an undo removes, and those that it writes. Any other stays as it is. */
  added: Entry[];
  earlier: Earlier[];
  /** The workspace before the turn, as far as it was looked at: the uncommitted files and their folders. */
  modes: Map<Entry, number>;
}

const checkpointOf = (jobId: string): string => createHash('sha256').update(jobId).digest('hex').slice(0, 12);

/** Git may keep a file with other line ends than it had on the disk. Its size there tells which it had. */
function asOnDisk(blob: Iterable<Buffer>, size: number): Buffer | undefined {
  const bytes = Buffer.concat([...blob]);
  if (bytes.length === size) return bytes;
  const withReturns = Buffer.from(bytes.toString('latin1').replace(/\r?\n/g, '\r\n'), 'latin1');
  return withReturns.length === size ? withReturns : undefined;
}

function modeBefore({ entry, gitMode, hasModeChanged }: Earlier, disk: Disk): number {
  const now = disk.file(entry);
  if (now && !hasModeChanged) return now.mode;
  if (gitMode === constants.S_IFLNK) return gitMode | 0o777;
  if (!now?.isFile()) return gitMode;
  return gitMode & 0o100 ? now.mode | ((now.mode & 0o444) >> 2) : now.mode & ~0o111;
}

async function sourcesOf(shadow: Shadow, disk: Disk, { earlier, modes }: TurnFiles): Promise<Source[]> {
  const sizes = await shadow.markedSizes(earlier.map(({ entry }) => entry));
  let total = 0;
  const affordable = earlier.filter(({ entry }) => {
    const size = sizes.get(entry) ?? 0;
    if (total + size > MAX_KEPT_BYTES) return false;
    total += size;
    return true;
  });
  const blobs = await shadow.readBlobs(affordable.map(({ blob }) => blob));
  return affordable.flatMap((file) => {
    const [{ entry }, blob] = [file, blobs.get(file.blob)];
    const bytes = blob && asOnDisk(blob, sizes.get(entry) ?? 0);
    return bytes ? { entry, mode: modes.get(entry) ?? modeBefore(file, disk), content: [bytes] } : [];
  });
}

/** Of what the turn wrote, only hashes are kept. */
export async function keepForUndo(jobId: string, disk: Disk, shadow: Shadow, files: TurnFiles): Promise<void> {
  const id = checkpointOf(jobId);
  if (hasSnapshot(id)) removeSnapshot(id);
  if (files.changed.length === 0) return;
  const sources = await sourcesOf(shadow, disk, files);
  const kept = new Set([...files.added, ...sources.map(({ entry }) => entry)]);
  const facts = {
    root: shadow.root,
    before: `job ${jobId}`,
    absent: files.added,
    folders: [...files.modes].filter(([entry]) => entry.endsWith('/')),
    after: [...kept].map((entry): [Entry, string] => [entry, fingerprintOf(disk, entry)]),
    unkept: files.changed.filter((entry) => !kept.has(entry)),
  };
  saveSnapshot(id, facts, sources);
}

/** Takes back a write turn's changes, unless one of its files was edited since. `jobId` is the whole id. */
export async function undoTurn(jobId: string, onUndo?: OnUndo): Promise<Restored> {
  if (hasSnapshot(checkpointOf(jobId))) return restoreCheckpoint(checkpointOf(jobId), onUndo);
  throw new UserError(
    `Job ${jobId} has nothing to undo: it changed no file, did not run to its end, met a full disk, was undone already, or is over two weeks old.`,
    '"tandem collab checkpoints" lists what can be put back.',
  );
}
