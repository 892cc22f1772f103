// The interval behind every comparison. Each side's level goes through a variance-stabilising transform, the interval
// is drawn on that scale with cluster-robust errors, and its ends are mapped back. It is a confidence sequence: it
// holds however often it is looked at, up to the planned sample size.
import { bisect, errorFunction, sum, sumSimple } from 'simple-statistics';

/** One cluster, such as a thread: `total` events in `size` observations. For an amount, `total` is a logarithm. */
export interface Unit {
  total: number;
  size: number;
  /** For an amount, the arithmetic mean of its turns. */
  mean?: number;
}

/** An amount is compared by its logarithm. A share is a binomial proportion, and a count a Poisson rate. */
export type Scale = 'amount' | 'share' | 'count';

export interface Design {
  /** The information fraction: how much of the planned sample is in, from 0 to 1. */
  progress: number;
  /** The sides are from different weeks, so the work itself may have drifted between them. */
  isObservational?: boolean;
  /** The units of the two sides are the same tasks, in the same order. */
  isPaired?: boolean;
}

/** The logarithm, the arcsine and the square root, and their inverses. */
const FORWARD = { amount: Math.log, share: (level: number) => Math.asin(Math.sqrt(level)), count: Math.sqrt };
const BACK: Record<Scale, (value: number) => number> = {
  amount: Math.exp,
  share: (angle) => Math.sin(Math.min(Math.max(angle, 0), Math.PI / 2)) ** 2,
  count: (root) => Math.max(root, 0) ** 2,
};

/**
 * Measured: a week's cost per turn drifts by 40% in published histories, so two periods differ by about 30%. More threads
 * do not average that out, so it is a bias, and each end of an interval moves out by its 95th percentile.
 */
const AMOUNT_BIAS = 1.645 * 0.3;

/** Assumed: the standard deviation of a rate's drift between two periods, as 30% of the rate or its odds. */
const RATE_DRIFT: Record<Scale, (level: number) => number> = {
  amount: () => 0,
  share: (level) => (0.3 * Math.sqrt(level * (1 - level))) / 2,
  count: (level) => (0.3 * Math.sqrt(level)) / 2,
};

const normalBelow = (z: number): number => (1 + errorFunction(z / Math.SQRT2)) / 2;

/** The chance that Brownian motion crosses the line `height * (1 + time / 2)` by time 1 (Bachelier and Lévy). */
const crossingChance = (height: number): number =>
  normalBelow(-1.5 * height) + Math.exp(-(height ** 2)) * normalBelow(-height / 2);

const heights = new Map<number, number>();

/** The sequential boundary in standard errors, for a one-sided `risk` over all looks, with `freedom` degrees of freedom. */
export function criticalValue(risk: number, progress: number, freedom: number): number {
  const height = heights.get(risk) ?? bisect((guess) => crossingChance(guess) - risk, 0.1, 5, 100, 1e-7);
  heights.set(risk, height);
  const z = (height * (1 + progress / 2)) / Math.sqrt(progress);
  // Student's t for the same tail, by Gleason's approximation.
  return Math.sqrt(freedom * Math.expm1((z ** 2 * (freedom - 1.5)) / (freedom - 1) ** 2));
}

const squares = (values: number[]): number => sumSimple(values.map((value) => value ** 2));

/** The ratio estimate of one side's rate. */
interface Side {
  size: number;
  rate: number;
  residuals: number[];
  /** The cluster-robust variance of the side's total. */
  variance: number;
  /** The binomial or Poisson variance that the total would have without clustering. */
  independentVariance: number;
  /** The size-weighted mean cluster size less one. The design effect is 1 plus this times the intra-cluster correlation. */
  neighbours: number;
}

function sideOf(scale: Scale, units: Unit[]): Side {
  const size = sumSimple(units.map((unit) => unit.size));
  const rate = sum(units.map(({ total }) => total)) / size;
  const residuals = units.map((unit) => unit.total - rate * unit.size);
  return {
    size,
    rate,
    residuals,
    variance: (squares(residuals) * units.length) / (units.length - 1),
    independentVariance: size * rate * (scale === 'share' ? 1 - rate : 1),
    neighbours: squares(units.map((unit) => unit.size)) / size - 1,
  };
}

/** How alike the turns of one thread are, from 0 to 1, pooled over the sides. A prior of one event pulls it toward 1. */
function intraClusterCorrelation(sides: Side[]): number {
  const pooled = (part: (side: Side) => number): number => sumSimple(sides.map(part));
  const prior = pooled(({ neighbours }) => neighbours) / sides.length;
  const excess = pooled((side) => Math.max(0, side.variance - side.independentVariance));
  const largestExcess = pooled((side) => side.independentVariance * side.neighbours);
  return Math.min(1, (excess + prior) / (largestExcess + prior) || 0);
}

/** The side's level, and its estimate and variance on the transformed scale. */
function transformed(scale: Scale, side: Side, clustering: number): Record<'level' | 'centre' | 'variance', number> {
  const { size, rate, variance, independentVariance, neighbours } = side;
  if (scale === 'amount') return { level: Math.exp(rate), centre: rate, variance: variance / size ** 2 };
  // A few events say little of the design effect, so one is added that has the pooled intra-cluster correlation.
  const effectiveSize = (size * (independentVariance + 1)) / (variance + 1 + neighbours * clustering);
  // Anscombe's 3/8 keeps the error normal near zero.
  const corrected = (rate * effectiveSize + 3 / 8) / (effectiveSize + (scale === 'share' ? 3 / 4 : 0));
  return { level: rate, centre: FORWARD[scale](corrected), variance: 1 / (4 * effectiveSize) };
}

function correlation(scale: Scale, first: number[], second: number[]): number {
  const products = sumSimple(first.map((value, index) => value * (second[index] ?? 0)));
  const found = products / Math.sqrt(squares(first) * squares(second)) || 0;
  // A few events can agree by luck, so for a rate the pairing may only widen the interval.
  return scale === 'amount' ? found : Math.min(found, 0);
}

type Sizes = Record<'before' | 'after', number>;

/** The information fraction of a design that has these units on each side. */
export function progressOf(units: Sizes, planned: Sizes): number {
  const information = ({ before, after }: Sizes): number => 1 / (1 / before + 1 / after);
  return Math.min(1, information(units) / information(planned));
}

export type Levels = [before: number, after: number];

export interface Estimate {
  levels: Levels;
  /** The rise, in standard errors. */
  score: number;
  /** The levels at the upper (1) or lower (-1) confidence limit of the rise, with this one-sided risk. */
  end: (direction: 1 | -1, risk: number) => Levels;
}

export function estimate(scale: Scale, before: Unit[], after: Unit[], design: Design): Estimate {
  const [first, second] = [sideOf(scale, before), sideOf(scale, after)];
  const clustering = intraClusterCorrelation([first, second]);
  const [old, now] = [transformed(scale, first, clustering), transformed(scale, second, clustering)];
  const drift = design.isObservational ? RATE_DRIFT[scale](old.level) ** 2 : 0;
  const bias = design.isObservational && scale === 'amount' ? AMOUNT_BIAS : 0;
  const pairing = design.isPaired ? correlation(scale, first.residuals, second.residuals) : 0;
  const unpaired = old.variance + drift + now.variance;
  // The floor keeps rounding from passing for a difference between equal values.
  const error = Math.sqrt(Math.max(unpaired - 2 * pairing * Math.sqrt(old.variance * now.variance), 1e-18));
  const welch = unpaired ** 2 / (old.variance ** 2 / (before.length - 1) + now.variance ** 2 / (after.length - 1));
  const freedom = design.isPaired && scale === 'amount' ? before.length - 1 : Math.min(welch || 1e4, 1e4);
  // Mapping a limit back takes both levels, so each side moves by its share of the variance.
  const shareOfNew = unpaired > 0 ? now.variance / unpaired : 1;
  return {
    levels: [old.level, now.level],
    score: (now.centre - old.centre) / error,
    end(direction, risk) {
      const margin = direction * (error * criticalValue(risk, design.progress, freedom) + bias);
      return [BACK[scale](old.centre - margin * (1 - shareOfNew)), BACK[scale](now.centre + margin * shareOfNew)];
    },
  };
}
