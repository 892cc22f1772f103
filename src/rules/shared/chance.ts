import { gammaln } from 'simple-statistics';

/** The rules that test a rate share one 5% risk of advising a healthy history. */
const RULES_THAT_TEST = 8;
const ALPHA = 0.05 / RULES_THAT_TEST;

/** The share of turns that may fail in any one way in a healthy history. */
export const HEALTHY_FAILURE_RATE = 0.01;

/** The chance of `hits` or more in `total` tries, each with the chance `rate`. */
export function binomialTail(hits: number, total: number, rate: number): number {
  if (hits <= 0) return 1;
  const logChoose = (k: number): number => gammaln(total + 1) - gammaln(k + 1) - gammaln(total - k + 1);
  let tail = 0;
  for (let k = hits; k <= total; k++) {
    const term = Math.exp(logChoose(k) + k * Math.log(rate) + (total - k) * Math.log1p(-rate));
    tail += term;
    if (k > total * rate && term <= tail * 1e-12) break;
  }
  return Math.min(tail, 1);
}

/** `tests` is how many looks the rule takes, such as one a skill. */
export function isBeyondChance(chance: number, tests = 1): boolean {
  return chance < ALPHA / tests;
}
