// What a write turn changed. Its checkpoint is opened before the prompt is sent, with all that the turn may overwrite.
// Closing it narrows it to what changed. The turn's owner does that, or else the undo, if the owner was killed.

import { hash } from 'node:crypto';
import { readFileSync, statSync, utimes } from 'node:fs';
import { describeError, explained } from '../../system/errors.ts';
import { ifExists } from '../../system/files.ts';
import { afterDeath, MAX_OUTLIVING_MS } from '../../system/process-group.ts';
import { removePath } from '../../system/write.ts';
import { type Comparison, compareWithBaseline, resumeBaseline, takeBaseline } from './baseline.ts';
import { Disk, type Entry, foldersOf, identityOf, toText } from './disk.ts';
import { realFolder } from './git.ts';
import { fingerprintOf } from './listing.ts';
import { Shadow } from './shadow.ts';
import type { OpenSnapshot } from './snapshot.ts';
import { checkpointPath, contentPath, hasSnapshot, narrowSnapshot, removeSnapshot, saveSnapshot } from './snapshot.ts';
import { type FileChange, summarize } from './summary.ts';
import { notCoveredBy, realPath } from './write-scope.ts';

const HEARTBEAT_MS = 500;

export const checkpointOf = (jobId: string): string => hash('sha256', jobId).slice(0, 12);

/** Its mtime tells when the turn's owner was last alive. */
const heartbeatFile = (id: string): string => checkpointPath(id, 'snapshot.json');

const untouchedFile = (id: string): string => checkpointPath(id, 'untouched');

/**
 * A deletion has no timestamp. So once a lost turn's agent has been stopped, this lists the files that it left untouched:
 * whoever deletes one of those later is not the turn. A file that the list misses is merely restored by an undo.
 */
const LIST_UNTOUCHED = `sleep ${MAX_OUTLIVING_MS / 1000}; umask 077; [ -f "$2" ] && cd "$1" &&
  find . -name .git -prune -o ! -type d ! -cnewer "$2" -print0 > "$3"`;

/** Starts a heartbeat and a watchdog, which tell the turn's changes from later ones if its owner is killed. */
function prepareForLoss(id: string, root: string): () => void {
  const path = heartbeatFile(id);
  const timer = setInterval(() => utimes(path, new Date(), new Date(), () => {}), HEARTBEAT_MS).unref();
  const dismiss = afterDeath(LIST_UNTOUCHED, root, contentPath(id, true), untouchedFile(id));
  return () => {
    clearInterval(timer);
    dismiss();
  };
}

async function openCheckpoint(jobId: string, shadow: Shadow): Promise<OpenSnapshot> {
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
function closeCheckpoint(id: string, snapshot: OpenSnapshot, comparison: Comparison, closing: Closing): void {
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

export const MAX_DIFF_BYTES = 64 * 1024;
/** The headers of this many new files fill the diff, so git need not look at more. */
const MAX_ANNOUNCED = 1500;

export interface WorkspaceChanges {
  /** Every change, for counting and checking. It has no bound, so store and print `listed`. */
  files: FileChange[];
  listed: FileChange[];
  diff: string;
  isDiffCut: boolean;
  /** What went wrong beside the comparison. */
  warning?: string;
}

export interface WorkspaceWatch {
  checkpoint: string;
  /**
   * Compares once and cleans up. Throws when the comparison cannot be made. `written` are the absolute paths of all that
   * the turn wrote, where that is known.
   */
  finish(written?: string[]): Promise<WorkspaceChanges>;
  /** Cleans up without comparing, which leaves the checkpoint as a kill would. Harmless after `finish`. */
  dispose(): Promise<void>;
}

async function readDiff(shadow: Shadow, tree: string, { unsaved }: OpenSnapshot, { added, kinds }: Comparison) {
  // A file that has no copy may be a secret, so it is not shown under a new name either.
  const hidden = new Set(unsaved.map(({ identity }) => identity));
  const disk = new Disk(shadow.root);
  const shown = added.filter((entry) => !hidden.has(identityOf(disk.at(entry))));
  await shadow.announce(shown.slice(0, MAX_ANNOUNCED));
  const args = ['diff-index', '--patch', '--ignore-submodules=dirty', tree];
  // The cap is on the text, where a byte that is not UTF-8 takes three.
  const bytes = Buffer.from(kinds.size > 0 ? String(await shadow.run(args, { maxBytes: 2 * MAX_DIFF_BYTES })) : '');
  const diff = new TextDecoder().decode(bytes.subarray(0, MAX_DIFF_BYTES), { stream: true });
  return { diff, isDiffCut: bytes.length > MAX_DIFF_BYTES };
}

/** Saves what the job's turn may overwrite, or throws. What is written from here on is never stored. */
export async function watchWorkspace(root: string, jobId: string): Promise<WorkspaceWatch> {
  const checkpoint = checkpointOf(jobId);
  const shadow = await Shadow.open(realFolder(root));
  const stopWatchdog = prepareForLoss(checkpoint, shadow.root);
  const dispose = async (): Promise<void> => {
    stopWatchdog();
    shadow.remove();
  };
  try {
    const snapshot = await openCheckpoint(jobId, shadow);
    const tree = String(await shadow.run(['write-tree', '--missing-ok'])).trim();
    const finish = async (written?: string[]): Promise<WorkspaceChanges> => {
      const comparison = await compareWithBaseline(checkpoint, snapshot, shadow);
      const files = [...comparison.kinds].map(([entry, kind]) => ({ entry, path: toText(entry), kind }));
      // A patch writes through a link.
      const paths = written?.flatMap((path) => [path, realPath(path)]);
      const others = paths ? notCoveredBy(files, paths, shadow.root).map(({ entry }) => entry) : [];
      let warning: string | undefined;
      try {
        closeCheckpoint(checkpoint, snapshot, comparison, { others });
      } catch (error) {
        warning = `An undo will have to compare the workspace again: ${describeError(explained(error))}`;
      }
      const changes = files.map(({ path, kind }) => ({ path, kind }));
      const diff = await readDiff(shadow, tree, snapshot, comparison);
      return { files: changes, listed: summarize(changes), ...diff, warning };
    };
    return { checkpoint, finish: (written) => finish(written).finally(dispose), dispose };
  } catch (error) {
    await dispose();
    throw error;
  }
}

const SHELL = /^(?:\S*\/)?(?:ba|z)?sh -l?c (?:'([^']*)'|"([^"]*)"|(\S+))$/;
const READER = /^(?:(?:cat|grep|head|ls|nl|pwd|rg|tail|wc)(?: |$)|sed -n ['"]?[\d,]+p['"]?(?: [^-\s]\S*)*$)/;

/** True only for a command that plainly cannot write: a few readers, with no redirection or substitution. */
export function onlyReads(command: string): boolean {
  const script = command.match(SHELL)?.slice(1).join('') ?? command;
  if (/[<>$`(\\\n]|--pre|--hostname-bin/.test(script)) return false;
  return script.split(/&&?|\|\|?|;/).every((part) => READER.test(part.trim()));
}
