// What `tandem compare` says before, during and after its turns.

import { sum } from 'simple-statistics';
import { type Change, describeChange } from '../config/change.ts';
import { hasQualityEvidence } from '../improve/measures/guards.ts';
import { MIN_BUGS_CAUGHT, pairedVerdict, possibleLoss } from '../improve/paired/judge.ts';
import { areCoding, type PairedComparison, type PairedTask } from '../improve/paired/record.ts';
import type { Arm } from '../improve/trials/trial.ts';
import type { Verdict, VerdictState } from '../improve/verdicts/verdict.ts';
import { windowName } from '../log/quota.ts';
import { count, roughly } from '../system/text.ts';
import { describeDropped } from '../workflows/compare/coding.ts';
import type { CostEstimate, Plan } from '../workflows/compare/plan.ts';
import type { CompareResult } from '../workflows/compare/run.ts';
import { changeLines } from './sections/candidates.ts';
import { verdictLines } from './sections/changes.ts';
import { asText } from './text.ts';

/** The result as `--format=json` gives it. */
export interface ComparisonOutcome extends Verdict {
  /** What `suggest --apply` takes. */
  id: string;
  changes: Change[];
  pairs: { done: number; planned: number; knownBugs: number };
  hasQualityEvidence: boolean;
  /** The largest share of today's solved tasks or caught bugs whose loss the pairs do not rule out, at 95% confidence. */
  possibleLoss?: number;
}

const doneOf = ({ tasks }: PairedComparison): PairedTask[] => tasks.filter(({ pair }) => pair);
const fixesIn = (tasks: PairedTask[]): number => tasks.filter(({ kind }) => kind === 'fix').length;

export function outcomeOf({ comparison, pause }: CompareResult): ComparisonOutcome {
  const { candidateId: id, changes, tasks } = comparison;
  const verdict = pairedVerdict(comparison);
  const done = doneOf(comparison);
  return {
    id,
    ...verdict,
    note: pause ? `Paused. ${pause} ${verdict.note}` : verdict.note,
    changes,
    pairs: { done: done.length, planned: tasks.length, knownBugs: fixesIn(done) },
    hasQualityEvidence: hasQualityEvidence(verdict.comparisons),
    possibleLoss: possibleLoss(tasks),
  };
}

function describeEstimate({ turns, basedOn, tokens, costUsd, quota }: CostEstimate, noun: string): string[] {
  const basis =
    basedOn > 0
      ? `going by your last ${count(basedOn, noun)}`
      : `at a usual size, since the log has none of your ${noun}s`;
  const shares = quota.map(
    ({ windowMinutes, usedPercent, takesPercent }) =>
      `That is about ${Math.ceil(takesPercent)}% of your ${windowName(windowMinutes)} quota, of which ${usedPercent}% is used.`,
  );
  return [
    `Estimated cost of ${count(turns, noun)}: about ${roughly(tokens)} tokens ($${costUsd.toFixed(2)} at API prices), ${basis}.`,
    ...(shares.length > 0
      ? shares
      : ['Its share of your quota is unknown, since the log has no recent reading to go by.']),
  ];
}

/** Said before the user pays for turns that can hardly confirm anything. */
function tooFewBugs(tasks: PairedTask[]): string[] {
  if ((areCoding(tasks) ? tasks.length : fixesIn(tasks)) >= MIN_BUGS_CAUGHT) return [];
  if (areCoding(tasks)) return [`These tasks cannot confirm the change: that takes ${MIN_BUGS_CAUGHT} solved ones.`];
  const odds = tasks.length < MIN_BUGS_CAUGHT ? 'cannot' : 'are unlikely to';
  return [
    `These tasks ${odds} confirm the change: that takes a bug caught in ${MIN_BUGS_CAUGHT} of them. Use more pairs, or a repository with more bug fixes.`,
  ];
}

export function describeComparisonPlan({ comparison, dropped = {} }: Plan, estimate: CostEstimate): string {
  const { changes, tasks, askedPairs, repository } = comparison;
  const [fixes, done] = [fixesIn(tasks), doneOf(comparison).length];
  const kinds = areCoding(tasks)
    ? `${count(tasks.length, 'commit')} whose tests fail without the change and pass with it`
    : `${count(fixes, 'bug fix', 'bug fixes')} turned backwards, and ${count(tasks.length - fixes, 'ordinary commit')}`;
  return [
    ...changes.map((change) => `Comparing ${describeChange(change)}`),
    ...(comparison.hasSettingsFile ? ["Comparing the file's settings with today's."] : []),
    `Tasks from ${repository}: ${kinds}.`,
    ...(Object.keys(dropped).length > 0 ? [`Dropped: ${describeDropped(dropped)}.`] : []),
    ...(tasks.length < askedPairs
      ? [`No more were found, so it runs ${count(tasks.length, 'pair')} in place of ${askedPairs}.`]
      : []),
    ...tooFewBugs(tasks),
    ...(done > 0 ? [`Resuming after ${count(done, 'pair')}.`] : []),
    ...describeEstimate(estimate, areCoding(tasks) ? 'coding turn' : 'review'),
  ].join('\n');
}

export function describeComparisonProgress(comparison: PairedComparison): string {
  const done = doneOf(comparison);
  const caught = (arm: Arm): number => sum(done.map(({ pair }) => pair?.[arm].caught ?? 0));
  const what = areCoding(done) ? 'Tasks solved' : 'Bugs caught';
  return `Pair ${done.length} of ${comparison.tasks.length}. ${what} so far: ${caught('old')} with today's settings, ${caught('new')} with the new.`;
}

function meaningOf({ state, possibleLoss, comparisons }: ComparisonOutcome): string[] {
  const what = comparisons.some(({ measure }) => measure === 'tasksSolved') ? 'tasks' : 'bugs';
  const meanings: Partial<Record<VerdictState, string>> = {
    confirmed: `The new settings cost less, and the pairs rule out that they miss half of the ${what}.`,
    'no-effect': 'The pairs show no saving.',
  };
  const loss = possibleLoss
    ? `The pairs cannot rule out a loss of ${Math.round(100 * possibleLoss)} in 100 ${what} that today's settings get right.`
    : [];
  return [meanings[state] ?? [], loss].flat();
}

export function describeComparisonOutcome(outcome: ComparisonOutcome): string {
  const { state, pairs, changes, command } = outcome;
  const lines = [...changeLines(changes), ...verdictLines({ ...outcome, measure: null }), ...meaningOf(outcome)];
  const title = `${state}, after ${pairs.done} of ${count(pairs.planned, 'pair')}`;
  return asText([{ kind: 'item', marker: 'Verdict:', title, lines, command }]);
}
