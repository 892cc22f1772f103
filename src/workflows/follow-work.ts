// Leaves a trace of each review and write turn, from which Tandem later learns what became of the work.

import { readConfig } from '../config/store.ts';
import { currentBranch, readGit } from '../improve/quality/repository.ts';
import { ifPossible, noteRestore, settleTraces } from '../improve/quality/settle.ts';
import type { FindingPlace } from '../improve/quality/trace.ts';
import { marksOfEdits, marksOfFindings, saveTrace } from '../improve/quality/trace.ts';
import { keyedHash } from '../log/fingerprint.ts';
import type { Job } from '../runner/job.ts';
import type { TurnRequest } from '../runner/request.ts';
import type { TurnResult } from '../runner/result.ts';
import type { OnUndo, Restored } from '../runner/workspace/restore.ts';
import { restoreCheckpoint } from '../runner/workspace/restore.ts';
import { workspaceRoot } from '../runner/workspace/root.ts';
import { describeCheckpoint } from '../runner/workspace/snapshot.ts';
import { undoTurn } from '../runner/workspace/turn-undo.ts';
import { REVIEW_SCHEMA, readReview } from './review/findings.ts';
import { blockingPlaces } from './review/places.ts';

/** A review of an older commit names that commit's lines, which are the work tree's only where the file is the same. */
async function stillAsReviewed(root: string, places: FindingPlace[], commit?: string): Promise<FindingPlace[]> {
  if (commit === undefined || places.length === 0) return places;
  const changed = (await readGit(root, ['diff-index', '--name-only', '-z', commit, '--'])).split('\0');
  return places.filter(({ path }) => !changed.includes(path));
}

export async function followWork(request: TurnRequest, result: TurnResult): Promise<void> {
  const { turnId, startedAt, endedAt, cwd, outcome, fileChanges = [], diff = '', replayed } = result;
  const isReview = outcome === 'ok' && (request.isReview || request.outputSchema === REVIEW_SCHEMA);
  const kind = fileChanges.length > 0 ? 'write' : isReview ? 'review' : undefined;
  if (!kind || !turnId || !endedAt || replayed) return;
  await ifPossible(async () => {
    if (readConfig().settings.improvementLoop === 'off') return;
    const root = await workspaceRoot(cwd);
    await settleTraces(root);
    const places = kind === 'review' ? blockingPlaces(readReview(result), root, cwd) : [];
    const marks =
      kind === 'write'
        ? marksOfEdits(root, diff)
        : marksOfFindings(root, await stillAsReviewed(root, places, request.reviewedCommit));
    if (kind === 'review' && marks.length === 0) return;
    saveTrace({ turnId, kind, startedAt, endedAt, root, branch: keyedHash(await currentBranch(root)), marks });
  });
}

/** Restores a checkpoint, and counts the write turns that this takes back. */
export async function restoreAndNote(id: string, onUndo?: OnUndo): Promise<Restored> {
  const { root } = describeCheckpoint(id);
  const restored = await restoreCheckpoint(id, onUndo);
  await noteRestore(root, restored);
  return restored;
}

/** Takes back a job's changes, and counts that. */
export async function undoAndNote({ jobId, cwd, turnIds }: Job, onUndo?: OnUndo): Promise<Restored> {
  const restored = await undoTurn(jobId, onUndo);
  await ifPossible(async () => noteRestore(await workspaceRoot(cwd), restored, turnIds.at(-1)));
  return restored;
}
