// A review task: the agent reviews the copy's last commit, and its blocking findings are matched with the bugs.

import type { PairedTask } from '../../improve/paired/record.ts';
import { type FileDiff, parseDiff } from '../../improve/quality/diff.ts';
import { PLAIN_PATCH, readGit } from '../../improve/quality/repository.ts';
import type { FindingPlace } from '../../improve/quality/trace.ts';
import type { Arm } from '../../improve/trials/trial.ts';
import { groupBy } from '../../system/groups.ts';
import { blockingPlaces, readReview } from '../review/findings.ts';
import { reviewRequest } from '../review/request.ts';
import type { Copy } from './copy.ts';
import { isSource, type Score, scoreSides, type TaskKind } from './tasks.ts';

/** Two reviewers seldom name the same line for one bug. */
const NEAR_LINES = 3;

type Findings = Record<Arm, FindingPlace[]>;

/** A fix has one bug, however many lines it took. */
export function scoreKnownBug(faulty: FileDiff[], findings: Findings): Score {
  const isOnBug = ({ path, line }: FindingPlace): boolean =>
    line > 0 &&
    faulty.some(
      (file) =>
        file.path === path &&
        file.spans.some(([first, last]) => line >= first - NEAR_LINES && line <= last + NEAR_LINES),
    );
  return scoreSides({ old: findings.old.some(isOnBug), new: findings.new.some(isOnBug) });
}

/** Findings that lie close together are one bug, whichever side made them. */
export function scoreByAgreement(findings: Findings): Score {
  const all = (['old', 'new'] as const).flatMap((arm) => findings[arm].map((place) => ({ ...place, arm })));
  const bugs = [...groupBy(all, ({ path }) => path).values()].flatMap((inFile) => {
    const groups: { line: number; arms: Set<Arm> }[] = [];
    for (const { line, arm } of inFile.sort((a, b) => a.line - b.line)) {
      const last = groups.at(-1);
      if (last && line - last.line <= NEAR_LINES) Object.assign(last, { line }).arms.add(arm);
      else groups.push({ line, arms: new Set([arm]) });
    }
    return groups.map(({ arms }) => arms);
  });
  const caughtBy = (...arms: Arm[]): number => bugs.filter((bug) => arms.every((arm) => bug.has(arm))).length;
  return { bugs: bugs.length, old: caughtBy('old'), new: caughtBy('new'), both: caughtBy('old', 'new') };
}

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
