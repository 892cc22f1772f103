import { mean, sampleVariance } from 'simple-statistics';

export type Interval = [low: number, high: number];

const Z_95 = 1.96;

/** Student's t for a 95% interval, by Fisher's expansion: within 1% from three degrees of freedom. */
const student95 = (freedom: number): number =>
  Z_95 + 2.372 / freedom + 2.823 / freedom ** 2 + 2.556 / freedom ** 3 + 1.59 / freedom ** 4;

/** Welch's 95% interval for the second mean less the first. */
export function meanDifferenceInterval(first: number[], second: number[]): Interval {
  const difference = mean(second) - mean(first);
  const [a, b] = [sampleVariance(first) / first.length, sampleVariance(second) / second.length];
  if (a + b === 0) return [difference, difference];
  const freedom = (a + b) ** 2 / (a ** 2 / (first.length - 1) + b ** 2 / (second.length - 1));
  const reach = student95(freedom) * Math.sqrt(a + b);
  return [difference - reach, difference + reach];
}

/** How far Wilson's interval reaches below and above the mean share. */
function wilsonReach(shares: number[]): { below: number; above: number } {
  const share = mean(shares);
  const weight = Z_95 ** 2 / shares.length;
  const centre = (share + weight / 2) / (1 + weight);
  const half = Math.sqrt(weight * (share * (1 - share) + weight / 4)) / (1 + weight);
  return { below: share - centre + half, above: centre + half - share };
}

/** Newcombe's 95% interval for the second mean share less the first. It stays wide when a side has no event. */
export function shareDifferenceInterval(first: number[], second: number[]): Interval {
  const difference = mean(second) - mean(first);
  const [a, b] = [wilsonReach(first), wilsonReach(second)];
  return [difference - Math.hypot(a.above, b.below), difference + Math.hypot(a.below, b.above)];
}
