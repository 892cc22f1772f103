// The verdict on a paired comparison: is the new setting cheaper, and does it still catch the bugs or solve the tasks?

import { sum } from 'simple-statistics';
import { changeTarget, isAgentChange, keyPathOf, settingChanges } from '../../config/change.ts';
import { BYTES_PER_TOKEN } from '../../rules/replay/assumptions.ts';
import { mechanicOf } from '../../rules/replay/settings.ts';
import type { MeasureName } from '../../rules/rule.ts';
import { collect } from '../../system/files.ts';
import { count, shellQuote } from '../../system/text.ts';
import { isoTime } from '../../system/time.ts';
import { refuseUnlisted } from '../agent-settings/allowed.ts';
import type { DecisionResult } from '../decisions/decide.ts';
import { costMeasure } from '../measures/guards.ts';
import { unitOf } from '../measures/measures.ts';
import type { MeasuredTurn } from '../measures/threads.ts';
import type { Design, Unit } from '../statistics/interval.ts';
import { pairedLossBound } from '../statistics/paired-loss.ts';
import { MARGIN, type Observations, type Weighing, weigh, weighAll } from '../statistics/weigh.ts';
import { type ExperimentEnd, isOvertaken, keepCommand } from '../trials/experiment.ts';
import { bareVerdict, endedVerdict, type Verdict } from '../verdicts/verdict.ts';
import type { Pair, PairedComparison, PairedTask, PairedTurn } from './record.ts';
import { areCoding, comparisonStore, findUnfinished, whileNoneRuns } from './record.ts';

/** If today's setting caught fewer bugs or solved fewer tasks than this, there is too little to lose for a loss to show. */
export const MIN_BUGS_CAUGHT = 5;
/** A limit acts before it is reached: Claude Code compacts 33,000 tokens short of a window of at least 100,000. */
const REACHED_FROM = 0.6;

const asTurn = (review: PairedTurn): MeasuredTurn => ({
  ...review,
  threadId: '',
  startMs: 0,
  endMs: review.elapsedMs,
});

/** A pair counts for a measure only if both of its turns recorded it. */
function observe(measure: MeasureName, pairs: Pair[]): Observations {
  const unit = ({ bugs, old }: Pair, review: PairedTurn): Unit | undefined => {
    if (measure !== 'bugsCaught' && measure !== 'tasksSolved')
      return unitOf(measure, { turns: [asTurn(review)], repeated: new Set() });
    // A failed turn on the new side counts as a miss. A pair whose old side failed is left out, as it would favour the new.
    return bugs > 0 && old.outcome === 'ok' ? { total: review.caught, size: bugs } : undefined;
  };
  const both = pairs.flatMap((pair) => {
    const [before, after] = [unit(pair, pair.old), unit(pair, pair.new)];
    return before && after ? { before, after } : [];
  });
  return { measure, before: both.map(({ before }) => before), after: both.map(({ after }) => after) };
}

const pairsOf = (tasks: PairedTask[]): Pair[] => tasks.flatMap(({ pair }) => pair ?? []);

const designOf = (tasks: PairedTask[]): Design => ({ progress: pairsOf(tasks).length / tasks.length, isPaired: true });

/**
 * Only harm ends a comparison early, so a loss need not be ruled out by a confidence sequence, which pays for looks that
 * cannot confirm. A coding task has one outcome a side, which allows a fixed-sample test. A commit can hold several bugs.
 */
function quality(tasks: PairedTask[]): Observations {
  if (!areCoding(tasks)) return observe('bugsCaught', pairsOf(tasks));
  const solved = observe('tasksSolved', pairsOf(tasks));
  const pairsWith = (old: number, now: number): number =>
    solved.before.filter(({ total }, index) => total === old && solved.after[index]?.total === now).length;
  const harmBound = pairedLossBound({ both: pairsWith(1, 1), oldOnly: pairsWith(1, 0), newOnly: pairsWith(0, 1) });
  return { ...solved, harmBound };
}

/** A side's total cost divided by its solved tasks. The delta method linearises that ratio's logarithm, one term a task. */
function perSolved(pairs: Pair[]): Observations {
  const spentBy = ({ costUsd = 0 }: PairedTurn): number => costUsd;
  const units = (turns: PairedTurn[]): Unit[] => {
    const [spent, solved] = [sum(turns.map(spentBy)), sum(turns.map(({ caught }) => caught))];
    const term = (turn: PairedTurn): number => turns.length * (spentBy(turn) / spent - turn.caught / solved);
    return spent > 0 && solved > 0
      ? turns.map((turn) => ({ total: Math.log(spent / solved) + term(turn), size: 1 }))
      : [];
  };
  const [before, after] = [units(pairs.map((pair) => pair.old)), units(pairs.map((pair) => pair.new))];
  return { measure: 'costPerSolved', before, after };
}

function weighPairs(tasks: PairedTask[]): Weighing {
  const pairs = pairsOf(tasks);
  const cost = costMeasure(pairs.flatMap((pair) => [asTurn(pair.old), asTurn(pair.new)]));
  const guards = [quality(tasks), observe('failures', pairs)];
  const shown = [...(areCoding(tasks) ? [perSolved(pairs)] : []), observe('time', pairs)];
  return weighAll({ aim: observe(cost, pairs), shown, guards }, designOf(tasks));
}

/** In an ordinary commit nobody knows the bugs, so the new side gets credit only for those that the old side reports too. */
function withoutUnverified({ pair, kind }: PairedTask): Pair[] {
  if (!pair || kind === 'fix') return pair ? [pair] : [];
  return [{ ...pair, bugs: pair.old.caught, new: { ...pair.new, caught: pair.caughtByBoth } }];
}

const verifiedBugs = (tasks: PairedTask[]): Observations => observe('bugsCaught', tasks.flatMap(withoutUnverified));

/** The largest share of today's solved tasks or caught bugs whose loss is not ruled out. Undefined with too few pairs. */
export function possibleLoss(tasks: PairedTask[]): number | undefined {
  const views = [quality(tasks), ...(areCoding(tasks) ? [] : [verifiedBugs(tasks)])];
  const bounds = views.flatMap((view) => weigh(view, designOf(tasks))?.harmBound ?? []);
  return bounds.length === views.length ? Math.max(...bounds) : undefined;
}

/** Why the pairs do not show that the new setting's reviews are good enough. Undefined if they do. */
function doubtOnBugs(tasks: PairedTask[]): string | undefined {
  const caughtByOld = sum(verifiedBugs(tasks).before.map(({ total }) => total));
  const loss = possibleLoss(tasks);
  if (caughtByOld < MIN_BUGS_CAUGHT || loss === undefined) {
    return `The tasks held too few bugs to judge: today's settings caught ${count(caughtByOld, 'bug')}, and it takes ${MIN_BUGS_CAUGHT} in as many tasks.`;
  }
  return loss > MARGIN.loss
    ? "The pairs do not rule out that the new settings miss half of the bugs that today's catch."
    : undefined;
}

/** Why the pairs do not show that the new setting's code is good enough. Undefined if they do. */
function doubtOnTasks(tasks: PairedTask[], { comparisons }: Weighing): string | undefined {
  const solved = sum(pairsOf(tasks).map(({ old }) => old.caught));
  if (solved < MIN_BUGS_CAUGHT)
    return `Today's settings solved ${count(solved, 'task')}, and it takes ${MIN_BUGS_CAUGHT} to judge.`;
  if ((possibleLoss(tasks) ?? 1) > MARGIN.loss)
    return "The pairs do not rule out that the new settings solve only half as many tasks as today's.";
  const isDearer = comparisons.some(({ measure, change }) => measure === 'costPerSolved' && change >= 0);
  return isDearer ? 'A solved task costs no less than today.' : undefined;
}

/** Undefined while more pairs are needed. It stops early only for harm, since non-inferiority needs every pair. */
export function judgePairs(tasks: PairedTask[]): Omit<ExperimentEnd, 'ts'> | undefined {
  const weighing = weighPairs(tasks);
  const { kind, against, comparisons } = weighing;
  if (kind === 'harm') return { state: 'worse', against, comparisons };
  if (tasks.some(({ pair }) => !pair)) return undefined;
  const doubt = areCoding(tasks) ? doubtOnTasks(tasks, weighing) : doubtOnBugs(tasks);
  if (kind === 'nothing') return { state: 'no-effect', against, comparisons, note: doubt };

  const note = doubt ?? (kind === 'unknown' ? 'Too few pairs recorded their tokens to compare the cost.' : undefined);
  return { state: note || kind === 'doubt' ? 'inconclusive' : 'confirmed', against, comparisons, note };
}

/** The command that runs the same comparison, and so resumes it. Undefined where that takes options that are not stored. */
function compareCommand({ changes, candidateId, optionsHash }: PairedComparison): string | undefined {
  const isTyped = candidateId.startsWith('compare:') && !changes.some(isAgentChange);
  const words = isTyped ? settingChanges(changes).map(({ key, to }) => `${key}=${to}`) : [candidateId];
  return optionsHash ? undefined : `tandem compare ${words.map(shellQuote).join(' ')}`;
}

/** Says so if today's side never reached a limit that is compared, since both sides then ran alike. */
function unreachedLimits({ changes, tasks }: PairedComparison): string[] {
  return changes.filter(isAgentChange).flatMap((change) => {
    const name = mechanicOf(change.agent, keyPathOf(change));
    if (name !== 'compactAt' && name !== 'outputCap' && name !== 'readCap') return [];
    const peaks = pairsOf(tasks).flatMap(
      ({ old }) => (name === 'compactAt' ? old.peakContext : old.peakOutputBytes) ?? [],
    );
    // Only Claude Code's cap on commands is in characters.
    const bytesPerUnit =
      name === 'compactAt' || (name === 'outputCap' && change.agent === 'claude') ? 1 : BYTES_PER_TOKEN;
    const limit = Math.min(Number(change.to), Number(change.from ?? change.to));
    if (peaks.length === 0 || Math.max(...peaks) >= REACHED_FROM * limit * bytesPerUnit) return [];
    return `The tasks were too short to reach ${changeTarget(change)}, so they say nothing of it.`;
  });
}

const canApply = ({ changes, hasSettingsFile }: PairedComparison): boolean =>
  !hasSettingsFile &&
  collect(['changes'], () => changes.filter(isAgentChange).map(refuseUnlisted)).problems.length === 0;

/** The verdict on a comparison whose change has not been applied. */
export function pairedVerdict(comparison: PairedComparison): Verdict {
  const { end, tasks, repository } = comparison;
  const isCurrent = !isOvertaken(comparison);
  if (end) {
    const command =
      end.state === 'confirmed' && isCurrent && canApply(comparison) ? keepCommand(comparison) : undefined;
    const note = [end.note ?? [], unreachedLimits(comparison)].flat().join(' ') || undefined;
    return { ...endedVerdict(comparison, end), note, command };
  }
  const soFar = { basis: 'comparison', comparisons: weighPairs(tasks).comparisons } as const;
  if (!isCurrent) return { ...bareVerdict('undone', 'The setting was changed meanwhile.'), ...soFar };
  const note = `${pairsOf(tasks).length} of ${count(tasks.length, 'pair')} are done. The same command resumes it in ${repository}.`;
  return { ...bareVerdict('measuring', note), ...soFar, command: compareCommand(comparison) };
}

/** Ends an unfinished comparison, so that the report no longer offers to resume it. Undefined when there is none. */
export async function dropComparison(reference: string, dryRun = false): Promise<DecisionResult | undefined> {
  const unfinished = findUnfinished(reference);
  if (!unfinished) return undefined;
  const { id, candidateId, title, tasks } = unfinished;
  const { comparisons } = weighPairs(tasks);
  const end: ExperimentEnd = { ts: isoTime(), state: 'undone', against: [], comparisons };
  if (!dryRun) await whileNoneRuns(() => comparisonStore.update(id, (stored = unfinished) => ({ end, ...stored })));
  return { id: candidateId, decision: 'dropped', title, changes: [], steps: [], dryRun };
}
