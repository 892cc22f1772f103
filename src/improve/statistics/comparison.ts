import { mean } from 'simple-statistics';
import * as z from 'zod/mini';
import type { MeasureName } from '../../rules/rule.ts';
import { MEASURE_NAMES } from '../../rules/rule.ts';
import { grouped, percent } from '../../system/text.ts';
import { meanDifferenceInterval, shareDifferenceInterval } from './interval.ts';
import { MEASURES, type MeasuredThread, threadValues } from './measures.ts';

export const MIN_THREADS = 2;

export const comparisonSchema = z.object({
  measure: z.enum(MEASURE_NAMES),
  /** The geometric mean of an amount, or a share between 0 and 1. In a trial, the old arm and the new. */
  before: z.number(),
  after: z.number(),
  /** Relative for an amount (-0.5 is a halving), and the difference for a share. */
  change: z.number(),
  /** The 95% interval of `change`. */
  interval: z.tuple([z.number(), z.number()]),
  threads: z.object({ before: z.int(), after: z.int() }),
});

export type Comparison = z.infer<typeof comparisonSchema>;

export interface Sides {
  before: MeasuredThread[];
  after: MeasuredThread[];
}

/** Undefined when a side has too few threads that recorded the measure. */
export function valuesOf(measure: MeasureName, sides: Sides): [before: number[], after: number[]] | undefined {
  const [before, after] = [threadValues(measure, sides.before), threadValues(measure, sides.after)];
  return Math.min(before.length, after.length) < MIN_THREADS ? undefined : [before, after];
}

export function compare(measure: MeasureName, sides: Sides): Comparison | undefined {
  const values = valuesOf(measure, sides);
  if (!values) return undefined;
  const [before, after] = [mean(values[0]), mean(values[1])];
  const threads = { before: values[0].length, after: values[1].length };
  if (MEASURES[measure].scale === 'share') {
    return { measure, before, after, change: after - before, interval: shareDifferenceInterval(...values), threads };
  }
  const [low, high] = meanDifferenceInterval(...values);
  return {
    measure,
    before: Math.round(Math.exp(before)),
    after: Math.round(Math.exp(after)),
    change: Math.expm1(after - before),
    interval: [Math.expm1(low), Math.expm1(high)],
    threads,
  };
}

function signedPercent(share: number): string {
  const points = Math.round(share * 100);
  return `${points > 0 ? '+' : ''}${points}`;
}

/** "failures 3% → 25% (+22 points, 95% interval +9 to +32; 50 and 100 threads)" */
export function describeComparison({ measure, before, after, change, interval, threads }: Comparison): string {
  const { label, scale } = MEASURES[measure];
  const isShare = scale === 'share';
  const value = (level: number): string => (isShare ? percent(level) : grouped(level));
  const [low, high] = interval.map((end) => `${signedPercent(end)}${isShare ? '' : '%'}`);
  const size = `${signedPercent(change)}${isShare ? ' points' : '%'}, 95% interval ${low} to ${high}`;
  return `${label} ${value(before)} → ${value(after)} (${size}; ${threads.before} and ${threads.after} threads)`;
}
