// The one method behind every verdict. Each side's level is put on a scale where its error is close to normal, the
// interval is drawn there, and its ends are mapped back. A change counts exactly when that interval excludes zero.
import { sum, sumSimple } from 'simple-statistics';
import { criticalValue } from './boundary.ts';

/** One cluster of turns, such as a thread or a session: `total` events, or summed logarithms, over `size` chances. */
export interface Unit {
  total: number;
  size: number;
  /** For an amount, the plain mean of its turns, in which a large one counts in full. */
  mean?: number;
}

/** An amount is compared by its logarithm. A share has at most one event for each chance, and a count any number. */
export type Scale = 'amount' | 'share' | 'count';

export interface Design {
  /** How much of the planned information is in, from 0 to 1. */
  progress: number;
  /** The sides are from different weeks, so the work itself may have moved between them. */
  isObservational?: boolean;
  /** The units of the two sides are the same tasks, in the same order. */
  isPaired?: boolean;
}

/** How far the work itself is assumed to wander between two periods: by 10% in an amount, and by 30% in a rate or its odds. */
const DRIFT: Record<Scale, (level: number) => number> = {
  amount: () => 0.1,
  share: (level) => (0.3 * Math.sqrt(level * (1 - level))) / 2,
  count: (level) => (0.3 * Math.sqrt(level)) / 2,
};

const FORWARD = { amount: Math.log, share: (level: number) => Math.asin(Math.sqrt(level)), count: Math.sqrt };
const BACK: Record<Scale, (value: number) => number> = {
  amount: Math.exp,
  share: (angle) => Math.sin(Math.min(Math.max(angle, 0), Math.PI / 2)) ** 2,
  count: (root) => Math.max(root, 0) ** 2,
};

const squares = (values: number[]): number => sumSimple(values.map((value) => value ** 2));

/** One side's ratio of totals, and how its units scatter around that. */
interface Tally {
  size: number;
  rate: number;
  residuals: number[];
  scatter: number;
  /** The scatter that a rate would have if each chance were independent. */
  expected: number;
  /** How many others share a unit with the usual chance. */
  neighbours: number;
}

function tally(scale: Scale, units: Unit[]): Tally {
  const size = sumSimple(units.map((unit) => unit.size));
  const rate = sum(units.map(({ total }) => total)) / size;
  const residuals = units.map((unit) => unit.total - rate * unit.size);
  return {
    size,
    rate,
    residuals,
    scatter: (squares(residuals) * units.length) / (units.length - 1),
    expected: size * rate * (scale === 'share' ? 1 - rate : 1),
    neighbours: squares(units.map((unit) => unit.size)) / size - 1,
  };
}

/** How far an event spreads through its unit, from 0 to 1. With no event to go by, it is taken to fill the unit. */
function spreadOf(sides: Tally[]): number {
  const total = (part: (side: Tally) => number): number => sumSimple(sides.map(part));
  const imagined = total(({ neighbours }) => neighbours) / sides.length;
  const seen = total(({ scatter, expected }) => Math.max(0, scatter - expected));
  return Math.min(1, (seen + imagined) / (total(({ expected, neighbours }) => expected * neighbours) + imagined) || 0);
}

/** The side's level, and its place and variance on the normal scale. */
function placed(scale: Scale, side: Tally, spread: number): Record<'level' | 'centre' | 'variance', number> {
  const { size, rate, scatter, expected, neighbours } = side;
  if (scale === 'amount') return { level: Math.exp(rate), centre: rate, variance: scatter / size ** 2 };
  // A side with few events cannot show how they cluster, so it is given one more that spreads as those of both sides do.
  const chances = (size * (expected + 1)) / (scatter + 1 + neighbours * spread);
  // Anscombe's 3/8 keeps the error normal near zero.
  const nudged = (rate * chances + 3 / 8) / (chances + (scale === 'share' ? 3 / 4 : 0));
  return { level: rate, centre: FORWARD[scale](nudged), variance: 1 / (4 * chances) };
}

function correlation(scale: Scale, first: number[], second: number[]): number {
  const products = sumSimple(first.map((value, index) => value * (second[index] ?? 0)));
  const found = products / Math.sqrt(squares(first) * squares(second)) || 0;
  // A few events can agree by luck, so for a rate the pairing may only widen the interval.
  return scale === 'amount' ? found : Math.min(found, 0);
}

type Sizes = Record<'before' | 'after', number>;

/** The `progress` of a design that has these units on each side, of those that it will have at its end. */
export function progressOf(units: Sizes, planned: Sizes): number {
  const information = ({ before, after }: Sizes): number => 1 / (1 / before + 1 / after);
  return Math.min(1, information(units) / information(planned));
}

/** A level for each side. */
export type Levels = [before: number, after: number];

export interface Estimate {
  levels: Levels;
  /** The rise, in standard errors. */
  score: number;
  /** The levels at one end of the interval, which is wrong at any time with at most this chance. */
  end: (direction: 1 | -1, risk: number) => Levels;
}

export function estimate(scale: Scale, before: Unit[], after: Unit[], design: Design): Estimate {
  const [first, second] = [tally(scale, before), tally(scale, after)];
  const spread = spreadOf([first, second]);
  const [old, now] = [placed(scale, first, spread), placed(scale, second, spread)];
  const drift = design.isObservational ? DRIFT[scale](old.level) ** 2 : 0;
  const shared = design.isPaired ? correlation(scale, first.residuals, second.residuals) : 0;
  const apart = old.variance + drift + now.variance;
  // The floor keeps rounding from passing for a difference between equal values.
  const error = Math.sqrt(Math.max(apart - 2 * shared * Math.sqrt(old.variance * now.variance), 1e-18));
  const welch = apart ** 2 / (old.variance ** 2 / (before.length - 1) + now.variance ** 2 / (after.length - 1));
  const freedom = design.isPaired && scale === 'amount' ? before.length - 1 : Math.min(welch || 1e4, 1e4);
  const movedByNew = apart > 0 ? now.variance / apart : 1;
  return {
    levels: [old.level, now.level],
    score: (now.centre - old.centre) / error,
    end(direction, risk) {
      const reach = direction * error * criticalValue(risk, design.progress, freedom);
      return [BACK[scale](old.centre - reach * (1 - movedByNew)), BACK[scale](now.centre + reach * movedByNew)];
    },
  };
}
