// Weighs the evidence on one change: whether its aim was met, and whether any guard speaks against it.
import { mean } from 'simple-statistics';
import type { MeasureName } from '../../rules/rule.ts';
import type { Measure } from '../measures/measures.ts';
import { MEASURES } from '../measures/measures.ts';
import type { Comparison } from './comparison.ts';
import { type Design, estimate, type Levels, type Unit } from './interval.ts';

/** With fewer units on a side, their spread says too little. */
export const MIN_UNITS = 5;

/** Each interval misses 5% of the time. Many measures can show harm, so each gets only a small part of that for it. */
const RISK = 0.05;
const USUAL_HARM_RISK = 0.005;
/** A guard is in doubt when it has moved the wrong way by this many standard errors: fewer if the harm could be large. */
const DOUBT_SCORE = { cleared: 1.645, uncleared: 1 };
/** The harm that a guard must rule out to be cleared: a rise of 15 points, or the loss of half of something good. */
const TOLERATED = { rise: 0.15, keptShare: 0.5 };

/** One measure's units on each side. */
export interface Observations {
  measure: MeasureName;
  before: Unit[];
  after: Unit[];
}

export interface Weighed {
  comparison: Comparison;
  /** `better` and `worse` mean that the comparison's interval excludes zero. */
  finding: 'better' | 'worse' | 'doubtful' | 'unclear';
  /** The interval rules out a large harm. */
  isCleared: boolean;
}

/** Undefined when a side has too few units that recorded the measure. */
export function weigh({ measure, before, after }: Observations, design: Design): Weighed | undefined {
  if (Math.min(before.length, after.length) < MIN_UNITS) return undefined;
  const { scale, isGood, harmRisk = USUAL_HARM_RISK }: Measure = MEASURES[measure];
  const { levels, score, end } = estimate(scale, before, after, design);
  const changeAt = ([old, now]: Levels): number => (scale === 'amount' ? now / old - 1 : now - old);
  const harm = isGood ? -1 : 1;
  const [best, worst] = [end(isGood ? 1 : -1, harmRisk), end(harm, RISK - harmRisk)];
  // The interval is made to hold the plain estimate too, which the nudge near zero could leave just outside it.
  const ends = [best, levels, worst].map((at) => Math.min(changeAt(at), Number.MAX_SAFE_INTEGER));
  const harms = ends.map((change) => harm * change);
  const [from = 0, to = 0] = levels.map((level) => (scale === 'amount' && level >= 100 ? Math.round(level) : level));
  const isCleared = isGood ? from === 0 || worst[1] > TOLERATED.keptShare * worst[0] : changeAt(worst) < TOLERATED.rise;
  const unsure =
    harm * score > DOUBT_SCORE[isCleared ? 'cleared' : 'uncleared'] && harm * changeAt(levels) > 0
      ? 'doubtful'
      : 'unclear';
  return {
    comparison: {
      measure,
      before: from,
      after: to,
      change: changeAt(levels),
      interval: [Math.min(...ends), Math.max(...ends)],
      threads: { before: before.length, after: after.length },
    },
    finding: Math.min(...harms) > 0 ? 'worse' : Math.max(...harms) < 0 ? 'better' : unsure,
    isCleared,
  };
}

/** The interval follows the usual turn, so a few very large ones can raise the total without moving it. */
function hasTotalRisen({ before, after }: Observations): boolean {
  const level = (units: Unit[]): number => mean(units.map((unit) => unit.mean ?? 0));
  return level(after) > level(before);
}

export interface Weighing {
  /** `doubt` means that the aim was met, but that its total rose or a guard may have got worse. `unknown` means too little data on it. */
  kind: 'harm' | 'benefit' | 'doubt' | 'nothing' | 'unknown';
  /** The measures that got worse, or that are in doubt. */
  against: MeasureName[];
  /** The guards that could still hide a large harm. */
  uncleared: MeasureName[];
  /** The aim first, then what is only shown, then the guards. */
  comparisons: Comparison[];
}

export function weighAll(
  { aim, shown, guards }: { aim: Observations; shown: Observations[]; guards: Observations[] },
  design: Design,
): Weighing {
  const weighEach = (list: Observations[]): Weighed[] => list.flatMap((one) => weigh(one, design) ?? []);
  const names = (list: Weighed[]): MeasureName[] => list.map(({ comparison }) => comparison.measure);
  const [aimed, guarded] = [weighEach([aim]), weighEach(guards)];
  const harmed = names([...aimed, ...guarded].filter(({ finding }) => finding === 'worse'));
  const doubtful = names(guarded.filter(({ finding }) => finding === 'doubtful'));
  const figures = {
    uncleared: names(guarded.filter(({ isCleared }) => !isCleared)),
    comparisons: [...aimed, ...weighEach(shown), ...guarded].map(({ comparison }) => comparison),
  };
  if (harmed.length > 0) return { kind: 'harm', against: harmed, ...figures };
  if (aimed[0]?.finding !== 'better') return { kind: aimed[0] ? 'nothing' : 'unknown', against: [], ...figures };
  if (hasTotalRisen(aim)) doubtful.unshift(aim.measure);
  return { kind: doubtful.length > 0 ? 'doubt' : 'benefit', against: doubtful, ...figures };
}
