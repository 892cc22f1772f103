import { errorFunction, mean, sampleVariance, sum } from 'simple-statistics';

/** One-sided p-values: how often chance alone would put the second sample this low, or this high. */
export interface Tails {
  lower: number;
  higher: number;
}

const normalBelow = (z: number): number => (1 + errorFunction(z / Math.SQRT2)) / 2;

/** The permutation test of a difference in means, by its normal approximation. */
export function meanTails(first: number[], second: number[]): Tails {
  const spread = Math.sqrt(sampleVariance([...first, ...second]) * (1 / first.length + 1 / second.length));
  // Rounding can give equal values a tiny variance, which must count as none.
  if (spread < 1e-9) return { lower: 1, higher: 1 };
  const z = (mean(second) - mean(first)) / spread;
  return { lower: normalBelow(z), higher: normalBelow(-z) };
}

/** Shares are rounded up to twelfths, which keeps halves, thirds and quarters exact and the table below small. */
const score = (share: number): number => Math.ceil(share * 12 - 1e-9);

function choose(from: number, taken: number): number {
  let ways = taken > from ? 0 : 1;
  for (let index = 0; index < taken && ways > 0; index++) ways *= (from - index) / (index + 1);
  return ways;
}

/** For each possible total, the number of ways to draw `size` scores that add up to it. */
function waysByTotal(scores: number[], size: number): number[] {
  const positive = scores.filter((value) => value > 0);
  const width = sum(positive) + 1;
  const byCount = Array.from({ length: Math.min(size, positive.length) + 1 }, () => new Float64Array(width));
  (byCount[0] as Float64Array)[0] = 1;
  for (const [index, value] of positive.entries()) {
    for (let count = Math.min(index + 1, byCount.length - 1); count > 0; count--) {
      const [ways, fewer] = [byCount[count], byCount[count - 1]] as [Float64Array, Float64Array];
      for (let total = value; total < width; total++) ways[total] = (ways[total] ?? 0) + (fewer[total - value] ?? 0);
    }
  }
  const byTotal: number[] = Array(width).fill(0);
  for (const [count, ways] of byCount.entries()) {
    const withZeros = choose(scores.length - positive.length, size - count);
    for (let total = 0; total < width; total++) byTotal[total] = (byTotal[total] ?? 0) + (ways[total] ?? 0) * withZeros;
  }
  return byTotal;
}

/**
 * The exact permutation test for shares between 0 and 1; with only 0 and 1 it is Fisher's. A normal approximation
 * would overstate the evidence in a few failures among few threads.
 */
export function shareTails(first: number[], second: number[]): Tails {
  const ways = waysByTotal([...first, ...second].map(score), second.length);
  const seen = sum(second.map(score));
  return { lower: sum(ways.slice(0, seen + 1)) / sum(ways), higher: sum(ways.slice(seen)) / sum(ways) };
}
