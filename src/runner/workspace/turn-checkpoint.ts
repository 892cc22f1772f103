// A write turn's checkpoint is opened before the prompt is sent, with all that the turn may overwrite. Closing it
// narrows it to what changed. The turn's owner does that, or else the undo, if the owner was killed.
import { createHash } from 'node:crypto';
import { readFileSync, statSync, utimes } from 'node:fs';
import { ifExists } from '../../system/files.ts';
import { afterDeath, MAX_OUTLIVING_MS } from '../../system/process-group.ts';
import { removePath } from '../../system/write.ts';
import { type Comparison, compareWithBaseline, resumeBaseline, takeBaseline } from './baseline.ts';
import { Disk } from './disk.ts';
import { type Entry, foldersOf } from './entry.ts';
import { Shadow } from './shadow.ts';
import {
  checkpointPath,
  contentPath,
  hasSnapshot,
  narrowSnapshot,
  type OpenSnapshot,
  removeSnapshot,
  saveSnapshot,
} from './snapshot.ts';
import { fingerprintOf } from './stamps.ts';

const HEARTBEAT_MS = 500;

export const checkpointOf = (jobId: string): string => createHash('sha256').update(jobId).digest('hex').slice(0, 12);

/** Its time tells when the turn's owner was last alive. */
const heartbeatFile = (id: string): string => checkpointPath(id, 'snapshot.json');

const untouchedFile = (id: string): string => checkpointPath(id, 'untouched');

/**
 * A deletion leaves no time to go by. So once a lost turn's agent has been stopped, this lists the files that are as old
 * as the checkpoint. If one is missing from the list, its deletion is merely taken back.
 */
const LIST_UNTOUCHED = `sleep ${MAX_OUTLIVING_MS / 1000}; umask 077; [ -f "$2" ] && cd "$1" &&
  find . -name .git -prune -o ! -type d ! -cnewer "$2" -print0 > "$3"`;

/** Leaves what tells the turn's changes from later ones, should its owner be killed. Returns the function that stops it. */
export function prepareForLoss(id: string, root: string): () => void {
  const path = heartbeatFile(id);
  const timer = setInterval(() => utimes(path, new Date(), new Date(), () => {}), HEARTBEAT_MS).unref();
  const dismiss = afterDeath(LIST_UNTOUCHED, root, contentPath(id, true), untouchedFile(id));
  return () => {
    clearInterval(timer);
    dismiss();
  };
}

export async function openCheckpoint(jobId: string, shadow: Shadow): Promise<OpenSnapshot> {
  const id = checkpointOf(jobId);
  const { sources, ...baseline } = await takeBaseline(shadow);
  if (hasSnapshot(id)) removeSnapshot(id);
  const facts = { root: shadow.root, before: `job ${jobId}`, ...baseline };
  return { ...facts, files: saveSnapshot(id, facts, sources) };
}

export interface Closing {
  /** The changed files that someone else wrote last. */
  others: Entry[];
  isLost?: boolean;
}

/** Of what the turn wrote, only hashes are kept. */
export function closeCheckpoint(id: string, snapshot: OpenSnapshot, comparison: Comparison, closing: Closing): void {
  const { root, before, folders, unsaved } = snapshot;
  const { kinds, added, earlier } = comparison;
  if (kinds.size === 0) {
    removeSnapshot(id);
    return;
  }
  const disk = new Disk(root);
  const kept = new Set([...added, ...earlier.map(({ entry }) => entry)]);
  const needed = new Set(foldersOf([...kept]));
  const facts = {
    root,
    before,
    ...closing,
    absent: added,
    folders: folders.filter(([entry]) => needed.has(entry)),
    after: [...kept].map((entry): [Entry, string] => [entry, fingerprintOf(disk, entry)]),
    unkept: [...kinds.keys()].filter((entry) => !kept.has(entry)),
    unsaved: unsaved.filter(({ entry, samples }) => kinds.has(entry) || samples),
  };
  narrowSnapshot(id, facts, earlier);
}

/** What was written or deleted once the agent had been stopped cannot be the turn's. */
export function closeLostCheckpoint(id: string, snapshot: OpenSnapshot): Promise<void> {
  const stoppedBy = statSync(heartbeatFile(id)).mtimeMs + HEARTBEAT_MS + MAX_OUTLIVING_MS;
  return Shadow.during(snapshot.root, async (shadow) => {
    await resumeBaseline(shadow, snapshot);
    const comparison = await compareWithBaseline(id, snapshot, shadow);
    const disk = new Disk(snapshot.root);
    const untouched = new Set(ifExists(() => readFileSync(untouchedFile(id), 'latin1'))?.split('\0'));
    const others = [...comparison.kinds].flatMap(([entry, kind]) => {
      const isLater = kind === 'deleted' ? untouched.has(`./${entry}`) : (disk.at(entry)?.ctimeMs ?? 0) > stoppedBy;
      return isLater ? entry : [];
    });
    closeCheckpoint(id, snapshot, comparison, { others, isLost: true });
    removePath(untouchedFile(id));
  });
}
