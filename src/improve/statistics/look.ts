import type { MeasureName } from '../../rules/rule.ts';
import { type Comparison, compare, type Sides, valuesOf } from './comparison.ts';
import { MEASURES } from './measures.ts';
import { meanTails, shareTails, type Tails } from './permutation.ts';

/**
 * One test of a change, at a size fixed in advance. Evidence is weighed only at looks, so the chance of a false
 * verdict is bounded by the sum of their levels, however often anyone asks.
 */
export interface Look {
  threads: number;
  /** The one-sided level for a fall in the change's own measure. */
  benefit: number;
  /** The level for a rise in any measure: half of it goes to failures, and the others share the rest. */
  harm: number;
  /** A relative change in an amount that counts for nothing, in either direction. */
  margin?: number;
}

export interface LookResult {
  /** `doubt` means that the measure fell, but that failures, retries or bad ratings may have risen. */
  kind: 'harm' | 'benefit' | 'doubt' | 'nothing';
  /** The measures that rose, for `harm` and `doubt`. */
  against: MeasureName[];
}

/** The measures of quality that every change is also checked against. */
const GUARDS: MeasureName[] = ['failures', 'retries', 'badRatings'];
const DOUBT_LEVEL = 0.05;

const withGuards = (measure: MeasureName): MeasureName[] => [...new Set([measure, ...GUARDS])];

function tailsOf(measure: MeasureName, sides: Sides, margin: number): Tails {
  const values = valuesOf(measure, sides);
  if (!values) return { lower: 1, higher: 1 };
  if (MEASURES[measure].scale === 'share') return shareTails(...values);
  const [before, after] = values;
  const against = (factor: number): Tails =>
    meanTails(
      before.map((value) => value + Math.log(factor)),
      after,
    );
  return { lower: against(1 - margin).lower, higher: against(1 / (1 - margin)).higher };
}

export function takeLook(
  measure: MeasureName,
  sides: Sides,
  { benefit, harm, margin = 0 }: Omit<Look, 'threads'>,
): LookResult {
  const tests = withGuards(measure).map((name) => ({ name, ...tailsOf(name, sides, margin) }));
  const risen = (level: (name: MeasureName) => number): MeasureName[] =>
    tests.filter(({ name, higher }) => higher < level(name)).map(({ name }) => name);

  const harmed = risen((name) => harm / 2 / (name === 'failures' ? 1 : tests.length - 1));
  if (harmed.length > 0) return { kind: 'harm', against: harmed };
  if (!tests.some(({ name, lower }) => name === measure && lower < benefit)) return { kind: 'nothing', against: [] };
  const doubtful = risen(() => DOUBT_LEVEL);
  return { kind: doubtful.length > 0 ? 'doubt' : 'benefit', against: doubtful };
}

/** The change's own measure first, then the guards; each only if both sides recorded it. */
export function compareAll(measure: MeasureName, sides: Sides): Comparison[] {
  return withGuards(measure).flatMap((name) => compare(name, sides) ?? []);
}
