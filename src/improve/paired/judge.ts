// The verdict on a paired comparison: is the new setting cheaper, and does it still catch the bugs or solve the tasks?

import { sum } from 'simple-statistics';
import { changeTarget, isAgentChange, keyPathOf, settingChanges } from '../../config/change.ts';
import { BYTES_PER_TOKEN } from '../../rules/replay/assumptions.ts';
import { mechanicOf } from '../../rules/replay/settings.ts';
import type { MeasureName } from '../../rules/rule.ts';
import { collect } from '../../system/files.ts';
import { count, shellQuote } from '../../system/text.ts';
import { refuseUnlisted } from '../agent-settings/allowed.ts';
import { costMeasure } from '../measures/guards.ts';
import { unitOf } from '../measures/measures.ts';
import type { MeasuredTurn } from '../measures/threads.ts';
import type { Unit } from '../statistics/interval.ts';
import type { Observations, Weighing } from '../statistics/weigh.ts';
import { weigh, weighAll } from '../statistics/weigh.ts';
import type { ExperimentEnd } from '../trials/experiment.ts';
import { isOvertaken, keepCommand } from '../trials/experiment.ts';
import type { Verdict } from '../verdicts/verdict.ts';
import { bareVerdict, endedVerdict } from '../verdicts/verdict.ts';
import type { Pair, PairedComparison, PairedTask, PairedTurn } from './record.ts';
import { areCoding } from './record.ts';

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
    // A failed turn on the new side has missed its bugs. One on the old side would only flatter the new.
    return bugs > 0 && old.outcome === 'ok' ? { total: review.caught, size: bugs } : undefined;
  };
  const both = pairs.flatMap((pair) => {
    const [before, after] = [unit(pair, pair.old), unit(pair, pair.new)];
    return before && after ? { before, after } : [];
  });
  return { measure, before: both.map(({ before }) => before), after: both.map(({ after }) => after) };
}

const pairsOf = (tasks: PairedTask[]): Pair[] => tasks.flatMap(({ pair }) => pair ?? []);

const qualityOf = (tasks: PairedTask[]): MeasureName => (areCoding(tasks) ? 'tasksSolved' : 'bugsCaught');

/** All that a side spent, over the tasks that it solved. Each unit is its task's term in the delta method for that ratio. */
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
  const guards = [observe(qualityOf(tasks), pairs), observe('failures', pairs)];
  const design = { progress: pairs.length / tasks.length, isPaired: true };
  const shown = [...(areCoding(tasks) ? [perSolved(pairs)] : []), observe('time', pairs)];
  return weighAll({ aim: observe(cost, pairs), shown, guards }, design);
}

/** In an ordinary commit nobody knows the bugs, so a reviewer that invents some must not earn credit for them. */
function withoutUnvouched({ pair, kind }: PairedTask): Pair[] {
  if (!pair || kind === 'fix') return pair ? [pair] : [];
  return [{ ...pair, bugs: pair.old.caught, new: { ...pair.new, caught: pair.caughtByBoth } }];
}

/** Why the pairs cannot vouch for the new setting's reviews. Undefined if they can. */
function doubtOnBugs(tasks: PairedTask[], { uncleared }: Weighing): string | undefined {
  const vouched = observe('bugsCaught', tasks.flatMap(withoutUnvouched));
  const caughtByOld = sum(vouched.before.map(({ total }) => total));
  const weighed = weigh(vouched, { progress: 1, isPaired: true });
  if (caughtByOld < MIN_BUGS_CAUGHT || !weighed) {
    return `The tasks held too few bugs to judge: today's settings caught ${count(caughtByOld, 'bug')}, and it takes ${MIN_BUGS_CAUGHT} in as many tasks.`;
  }
  const isCleared = weighed.isCleared && !uncleared.includes('bugsCaught');
  return isCleared
    ? undefined
    : "The pairs do not rule out that the new settings miss half of the bugs that today's catch.";
}

/** Why the pairs cannot vouch for the new setting's code. Undefined if they can. */
function doubtOnTasks(tasks: PairedTask[], { uncleared, comparisons }: Weighing): string | undefined {
  const solved = sum(pairsOf(tasks).map(({ old }) => old.caught));
  if (solved < MIN_BUGS_CAUGHT)
    return `Today's settings solved ${count(solved, 'task')}, and it takes ${MIN_BUGS_CAUGHT} to judge.`;
  if (uncleared.includes('tasksSolved'))
    return "The pairs do not rule out that the new settings solve only half as many tasks as today's.";
  const isDearer = comparisons.some(({ measure, change }) => measure === 'costPerSolved' && change >= 0);
  return isDearer ? 'A solved task costs no less than today.' : undefined;
}

/** Undefined while more pairs are needed. Only harm ends a comparison early, since the guard needs every pair. */
export function judgePairs(tasks: PairedTask[]): Omit<ExperimentEnd, 'ts'> | undefined {
  const weighing = weighPairs(tasks);
  const { kind, against, comparisons } = weighing;
  if (kind === 'harm') return { state: 'worse', against, comparisons };
  if (tasks.some(({ pair }) => !pair)) return undefined;
  const doubt = (areCoding(tasks) ? doubtOnTasks : doubtOnBugs)(tasks, weighing);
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
