// A review task: the agent reviews the copy's last commit, and its findings are matched with the bugs.

import type { PairedTask } from '../../improve/paired/record.ts';
import type { FileDiff } from '../../improve/quality/diff.ts';
import { parseDiff } from '../../improve/quality/diff.ts';
import { PLAIN_PATCH, readGit } from '../../improve/quality/repository.ts';
import type { FindingPlace } from '../../improve/quality/trace.ts';
import { readReview } from '../review/findings.ts';
import { blockingPlaces } from '../review/places.ts';
import { reviewRequest } from '../review/request.ts';
import type { Copy } from './copy.ts';
import type { TaskKind } from './score.ts';
import { scoreByAgreement, scoreKnownBug } from './score.ts';
import { isSource } from './tasks.ts';

/** The lines that the change under review touches. In a fix that was turned backwards, they are the bug. */
export async function changedLines(folder: string): Promise<FileDiff[]> {
  return parseDiff(await readGit(folder, ['diff', ...PLAIN_PATCH, 'HEAD^', 'HEAD']));
}

export const reviewTasks = (copy: Copy): TaskKind<FindingPlace[]> => ({
  // A fix is reviewed backwards, from the fixed code to its parent. Its tests and notes are in neither commit, or their
  // removal would give the bug away.
  async pose({ commit, kind }: PairedTask) {
    const [before, after] = kind === 'fix' ? [commit, `${commit}^`] : [`${commit}^`, commit];
    const change = await copy.stage(after, { hasLinks: false });
    const start = await copy.stageChange(after, before, (path) => kind !== 'fix' || isSource(path));
    await copy.checkOut([start, change]);
    return reviewRequest(copy.folder, { commit: 'HEAD' });
  },
  collect: async (_task, result) => (result.error ? [] : blockingPlaces(readReview(result), copy.folder)),
  score: async ({ kind }, findings) =>
    kind === 'fix' ? scoreKnownBug(await changedLines(copy.folder), findings) : scoreByAgreement(findings),
});
