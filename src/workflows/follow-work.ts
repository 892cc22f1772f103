// Leaves a trace of each review and write turn, from which Tandem later learns what became of the work.

import { readConfig } from '../config/store.ts';
import { currentBranch, readGit } from '../improve/quality/repository.ts';
import { ifPossible, noteRestore, settleTraces } from '../improve/quality/settle.ts';
import { type FindingPlace, marksOfEdits, marksOfFindings, saveTrace } from '../improve/quality/trace.ts';
import { keyedHash } from '../log/fingerprint.ts';
import type { Job } from '../runner/job.ts';
import type { TurnRequest } from '../runner/request.ts';
import type { TurnResult } from '../runner/result.ts';
import { workspaceRoot } from '../runner/workspace/git.ts';
import { type Restored, type RestoreOptions, restoreCheckpoint, undoTurn } from '../runner/workspace/restore.ts';
import { describeCheckpoint } from '../runner/workspace/snapshot.ts';
import { isDead } from '../system/process.ts';
import { MAX_OUTLIVING_MS } from '../system/process-group.ts';
import { pollUntil } from '../system/time.ts';
import { blockingPlaces, REVIEW_SCHEMA, readReview } from './review/findings.ts';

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
export async function restoreAndNote(id: string, options?: RestoreOptions): Promise<Restored> {
  const { root } = describeCheckpoint(id);
  const restored = await restoreCheckpoint(id, options);
  await noteRestore(root, restored);
  return restored;
}

/** Takes back a job's changes, and counts that. */
export async function undoAndNote(job: Job, options: RestoreOptions): Promise<Restored> {
  const { jobId, cwd, turnIds, outcome, agentPid } = job;
  // An agent whose owner was killed runs on for a moment, and could overwrite what the undo has just put back.
  if (outcome === 'lost' && agentPid) await pollUntil(() => isDead({ pid: agentPid }), MAX_OUTLIVING_MS);
  const restored = await undoTurn(jobId, options);
  if (options.dryRun || restored.fileCount === 0) return restored;
  await ifPossible(async () => noteRestore(await workspaceRoot(cwd), restored, turnIds.at(-1)));
  return restored;
}
