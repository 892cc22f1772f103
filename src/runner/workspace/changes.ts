import { describeError, explained } from '../../system/errors.ts';
import { type Comparison, compareWithBaseline } from './baseline.ts';
import { Disk, identityOf } from './disk.ts';
import { toText } from './entry.ts';
import { realFolder } from './root.ts';
import { Shadow } from './shadow.ts';
import type { OpenSnapshot } from './snapshot.ts';
import { type FileChange, summarize } from './summary.ts';
import { checkpointOf, closeCheckpoint, openCheckpoint, prepareForLoss } from './turn-checkpoint.ts';
import { notCoveredBy, realPath } from './write-scope.ts';

export { outsideList } from './write-scope.ts';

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
  const standDown = prepareForLoss(checkpoint, shadow.root);
  const dispose = async (): Promise<void> => {
    standDown();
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
