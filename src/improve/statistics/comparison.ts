import * as z from 'zod/mini';
import { MEASURE_NAMES, type MeasureName } from '../../rules/rule.ts';
import { grouped, percent } from '../../system/text.ts';
import { MEASURES, type Measure } from '../measures/measures.ts';

export const comparisonSchema = z.object({
  measure: z.enum(MEASURE_NAMES),
  /** The geometric mean of an amount, or a rate. In a trial, the old arm and the new. */
  before: z.number(),
  after: z.number(),
  /** Relative for an amount (-0.5 is a halving), and the difference for a rate. */
  change: z.number(),
  /** The 95% interval of `change`, which holds however often it is looked at. */
  interval: z.tuple([z.number(), z.number()]),
  threads: z.object({ before: z.int(), after: z.int() }),
});

export type Comparison = z.infer<typeof comparisonSchema>;

/** A level of the measure, in its own unit. */
export function describeLevel(measure: MeasureName, level: number): string {
  const { scale, format }: Measure = MEASURES[measure];
  return (format ?? { amount: grouped, share: percent, count: (rate: number) => rate.toFixed(2) }[scale])(level);
}

/** "failures 3% → 25% (+22 points, 95% interval +9 to +32; 50 and 100 threads)" */
export function describeComparison(comparison: Comparison, isPaired = false): string {
  const { measure, before, after, change, interval, threads } = comparison;
  const { label, scale } = MEASURES[measure];
  const signed = (value: number): string => {
    const shown = scale === 'count' ? Number(value.toFixed(2)) : Math.round(value * 100);
    return scale === 'amount' && value > 10
      ? 'over +1000%'
      : `${shown > 0 ? '+' : ''}${shown}${scale === 'amount' ? '%' : ''}`;
  };
  const size = `${signed(change)}${scale === 'share' ? ' points' : ''}, 95% interval ${interval.map(signed).join(' to ')}`;
  const sample = isPaired ? `${threads.before} pairs` : `${threads.before} and ${threads.after} threads`;
  return `${label} ${describeLevel(measure, before)} → ${describeLevel(measure, after)} (${size}; ${sample})`;
}
