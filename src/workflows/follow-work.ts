// Leaves a trace of each review and write turn, from which Tandem later learns what became of the work.

/** A review of an older commit names that commit's lines, which are the work tree's only where the file is the same. */
async function stillAsReviewed(root: string, places: Place[], commit?: string): Promise<Place[]> {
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
    if (readConfig().choices.improvementLoop === 'off') return;
    const root = await workspaceRoot(cwd);
    await settleTraces(root);
    const places = kind === 'review' ? blockingPlaces(readReview(result), root, cwd) : [];
    const marks =
      kind === 'write' ? marksOfEdits(root, diff) : marksOfFindings(root, await stillAsReviewed(root, places, request.reviewedCommit));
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
