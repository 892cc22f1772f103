// Tests one change: whether its aim (the primary metric) improved, and whether a guard (a guardrail metric) got worse.
import { mean } from 'simple-statistics';
import type { MeasureName } from '../../rules/rule.ts';
import { MEASURES, type Measure } from '../measures/measures.ts';
import type { Comparison } from './comparison.ts';
import { type Design, estimate, type Levels, type Unit } from './interval.ts';

/** Fewer clusters on a side are too few to estimate a variance from. */
export const MIN_UNITS = 5;

/** Split unevenly between an interval's tails. Every measure is tested for harm, so that tail gets a Bonferroni share. */
const RISK = 0.05;
const USUAL_HARM_RISK = 0.005;
/** A guard is in doubt when it has moved the wrong way by this many standard errors: fewer if the harm could be large. */
const DOUBT_SCORE = { cleared: 1.645, uncleared: 1 };
/** Non-inferiority margins. A guard is cleared once it rules out a rise of 15 points, or the loss of half of something good. */
export const MARGIN = { rise: 0.15, loss: 0.5 };

/** One measure's units on each side. */
export interface Observations {
  measure: MeasureName;
  before: Unit[];
  after: Unit[];
  /** From a sharper test than the interval's, where there is one. */
  harmBound?: number;
  /** The one-sided risk of a false `better`, where it must be below the usual. */
  benefitRisk?: number;
}

export interface Weighed {
  comparison: Comparison;
  /** `better` and `worse` mean that the comparison's interval excludes zero. */
  finding: 'better' | 'worse' | 'doubtful' | 'unclear';
  /** The largest harm that is not ruled out: the share that is lost of something good, or else the rise. */
  harmBound: number;
  isCleared: boolean;
}

/** Undefined when a side has too few units that recorded the measure. */
export function weigh(observations: Observations, design: Design): Weighed | undefined {
  const { measure, before, after } = observations;
  if (Math.min(before.length, after.length) < MIN_UNITS) return undefined;
  const { scale, isGood, harmRisk = USUAL_HARM_RISK }: Measure = MEASURES[measure];
  const { levels, score, end } = estimate(scale, before, after, design);
  const changeAt = ([old, now]: Levels): number => (scale === 'amount' ? now / old - 1 : now - old);
  const harm = isGood ? -1 : 1;
  const { benefitRisk = RISK - harmRisk } = observations;
  const [best, worst] = [end(isGood ? 1 : -1, harmRisk), end(harm, benefitRisk)];
  // Anscombe's correction can leave the point estimate just outside the interval, which is widened to hold it.
  const ends = [best, levels, worst].map((at) => Math.min(changeAt(at), Number.MAX_SAFE_INTEGER));
  const harms = ends.map((change) => harm * change);
  const [from = 0, to = 0] = levels.map((level) => (scale === 'amount' && level >= 100 ? Math.round(level) : level));
  const lossAt = ([old, now]: Levels): number => (from === 0 ? 0 : Math.max(0, 1 - now / old));
  const { harmBound = isGood ? lossAt(worst) : changeAt(worst) } = observations;
  const isCleared = harmBound <= (isGood ? MARGIN.loss : MARGIN.rise);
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
    harmBound,
    isCleared,
  };
}

/** The interval is of the geometric mean, which can fall while a few very large turns raise the total. */
function hasTotalRisen({ before, after }: Observations): boolean {
  const level = (units: Unit[]): number => mean(units.map((unit) => unit.mean ?? 0));
  return level(after) > level(before);
}

export interface Weighing {
  /** `doubt`: the aim was met, but its total rose or a guard may have got worse. `unknown`: too little data on the aim. */
  kind: 'harm' | 'benefit' | 'doubt' | 'nothing' | 'unknown';
  /** The measures that got worse, or that are in doubt. */
  against: MeasureName[];
  /** The guards whose non-inferiority is not shown. */
  uncleared: MeasureName[];
  /** The aim first, then the measures that decide nothing, then the guards. */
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
