// Counts what each side got right in a task. In a review that is the bugs at which its blocking findings point.

import type { PairedTask } from '../../improve/paired/record.ts';
import type { FileDiff } from '../../improve/quality/diff.ts';
import type { FindingPlace } from '../../improve/quality/trace.ts';
import type { Arm } from '../../improve/trials/trial.ts';
import type { TurnRequest } from '../../runner/request.ts';
import type { TurnResult } from '../../runner/result.ts';
import { groupBy } from '../../system/groups.ts';

/** Two reviewers seldom name the same line for one bug. */
const NEAR_LINES = 3;

export interface Score {
  bugs: number;
  old: number;
  new: number;
  both: number;
}

/** What tells a review from a coding task. `Work` is what a side came up with, and is held in memory only. */
export interface TaskKind<Work> {
  /** For the agent's commands. */
  env?: Record<string, string>;
  /** Puts the task into the copy, whatever the last side left there. */
  pose(task: PairedTask): Promise<Omit<TurnRequest, 'caller'>>;
  collect(task: PairedTask, result: TurnResult): Promise<Work>;
  score(task: PairedTask, work: Record<Arm, Work>): Promise<Score>;
}

/** For a task with one thing to get right. */
export function scoreSides({ old, new: now }: Record<Arm, boolean>): Score {
  return { bugs: 1, old: Number(old), new: Number(now), both: Number(old && now) };
}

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
