// A non-inferiority bound for paired successes: Nam and Blackwelder's score test for the ratio of two proportions,
// with a continuity correction. It is a fixed-sample test, so it is not made for stopping at a good result.

/** The normal quantile for a one-sided risk of 5%. */
const CRITICAL_SCORE = 1.645;
/** Without it, the bound is too tight where a few pairs all succeed. */
const CONTINUITY_CORRECTION = 0.5;

/** How many tasks each side solved. Those that neither solved say nothing of the ratio. */
export interface Successes {
  both: number;
  oldOnly: number;
  newOnly: number;
}

/** By how many standard errors the new side's successes exceed `ratio` times the old side's. */
function scoreAbove(ratio: number, { both, oldOnly, newOnly }: Successes): number {
  const [old, now] = [both + oldOnly, both + newOnly];
  // The variance comes from the maximum-likelihood counts of discordant pairs, given that the ratio is true.
  const root = Math.sqrt((now - ratio ** 2 * old) ** 2 + 4 * ratio ** 2 * oldOnly * newOnly);
  const fittedNewOnly = (root - now + ratio ** 2 * (old + 2 * newOnly)) / (2 * ratio * (ratio + 1));
  const fittedOldOnly = ratio * fittedNewOnly + (1 - ratio) * (old + newOnly);
  return (now - ratio * old - CONTINUITY_CORRECTION) / Math.sqrt(ratio * (fittedNewOnly + fittedOldOnly));
}

/** The upper 95% confidence bound on the share of the old side's successes that the new side loses, in whole percents. */
export function pairedLossBound(successes: Successes): number {
  let percent = 0;
  while (percent < 100 && !(scoreAbove(1 - percent / 100, successes) > CRITICAL_SCORE)) percent++;
  return percent / 100;
}
