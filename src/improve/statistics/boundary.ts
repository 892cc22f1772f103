// How many standard errors an interval must reach, if it is to hold however often anyone looks at it.
import { bisect, errorFunction } from 'simple-statistics';

const normalBelow = (z: number): number => (1 + errorFunction(z / Math.SQRT2)) / 2;

/** The chance that a random walk ever crosses the line `height * (1 + time / 2)` by time 1 (Bachelier and Lévy). */
const crossingChance = (height: number): number =>
  normalBelow(-1.5 * height) + Math.exp(-(height ** 2)) * normalBelow(-height / 2);

const heights = new Map<number, number>();

/**
 * `risk` is the chance that this end of the interval is wrong at any time up to the planned size. `progress` is the
 * share of the planned information that is in, and `freedom` the degrees of freedom of the standard error.
 */
export function criticalValue(risk: number, progress: number, freedom: number): number {
  const height = heights.get(risk) ?? bisect((guess) => crossingChance(guess) - risk, 0.1, 5, 100, 1e-7);
  heights.set(risk, height);
  const z = (height * (1 + progress / 2)) / Math.sqrt(progress);
  // Student's t for the same tail, by Gleason's approximation.
  return Math.sqrt(freedom * Math.expm1((z ** 2 * (freedom - 1.5)) / (freedom - 1) ** 2));
}
