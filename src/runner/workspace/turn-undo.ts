// A write turn leaves a checkpoint of just the files that it changed, as they were before it.
import { createHash } from 'node:crypto';
import { UserError } from '../../system/errors.ts';
import type { Disk, Source } from './disk.ts';
import { type Entry, foldersOf } from './entry.ts';
import type { Modes } from './modes.ts';
import { fingerprintOf, type OnUndo, type Restored, restoreCheckpoint } from './restore.ts';
import type { Shadow } from './shadow.ts';
import { hasSnapshot, removeSnapshot, saveSnapshot } from './snapshot.ts';

const MAX_KEPT_BYTES = 256 * 2 ** 20;

/** What git knew of a changed file before the turn. */
export interface Earlier {
  entry: Entry;
  blob: string;
}

export interface TurnFiles {
  changed: Entry[];
  /** Those of them that an undo removes, and those that it writes. Any other stays as it is. */
  added: Entry[];
  earlier: Earlier[];
  /** As they were before the turn. */
  modes: Modes;
}

const checkpointOf = (jobId: string): string => createHash('sha256').update(jobId).digest('hex').slice(0, 12);

/** Git may keep a file with other line ends than it had on the disk. Its size there tells which it had. */
function asOnDisk(blob: Iterable<Buffer>, size: number): Buffer | undefined {
  const bytes = Buffer.concat([...blob]);
  if (bytes.length === size) return bytes;
  const withReturns = Buffer.from(bytes.toString('latin1').replace(/\r?\n/g, '\r\n'), 'latin1');
  return withReturns.length === size ? withReturns : undefined;
}

async function sourcesOf(shadow: Shadow, { earlier, modes }: TurnFiles): Promise<Source[]> {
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
    const mode = modes.get(entry);
    return bytes && mode !== undefined ? { entry, mode, content: [bytes] } : [];
  });
}

/** Of what the turn wrote, only hashes are kept. */
export async function keepForUndo(jobId: string, disk: Disk, shadow: Shadow, files: TurnFiles): Promise<void> {
  const id = checkpointOf(jobId);
  if (hasSnapshot(id)) removeSnapshot(id);
  if (files.changed.length === 0) return;
  const sources = await sourcesOf(shadow, files);
  const kept = new Set([...files.added, ...sources.map(({ entry }) => entry)]);
  const folders = new Set(foldersOf([...kept]));
  const facts = {
    root: shadow.root,
    before: `job ${jobId}`,
    absent: files.added,
    folders: [...files.modes].filter(([entry]) => folders.has(entry)),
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
