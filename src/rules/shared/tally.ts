import { gammaln } from 'simple-statistics';
import { count, grouped } from '../../system/text.ts';
import type { Diagnosis, Toll } from '../rule.ts';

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

/** How often something happened: in `turns` of `total`. */
export interface Tally extends Toll {
  total: number;
}

export interface SkillTally extends Tally {
  skill: string | null;
}

export interface Threshold {
  /** The fewest turns that are worth advice. */
  floor: number;
  healthyRate: number;
}

/** The SQL columns of a `Tally` of the turns for which `condition` holds. */
export function tallyOf(condition: string, tokens = 'inputTokens + outputTokens'): string {
  return `count(*) AS total, count(*) FILTER (${condition}) AS turns,
    count(*) FILTER ((${condition}) AND origin <> 'tandem') AS foreignTurns,
    sum(${tokens}) FILTER (${condition}) AS tokens`;
}

/** True when chance alone would give so many turns less often than `risk`. */
export function isExcessive({ turns, total }: Tally, { floor, healthyRate }: Threshold, risk: number): boolean {
  return turns >= floor && binomialTail(turns, total, healthyRate) < risk;
}

export function sumOf(tallies: Tally[]): Tally {
  const sum = (field: keyof Tally): number => tallies.reduce((total, tally) => total + (tally[field] ?? 0), 0);
  const tokens = tallies.some((tally) => tally.tokens !== null) ? sum('tokens') : null;
  return { total: sum('total'), turns: sum('turns'), foreignTurns: sum('foreignTurns'), tokens };
}

export type Excess<T> = SkillTally & { parts: T[] };

/** Each skill whose own rate is too high. The other skills are then tested together, and given the skill null. */
export function excessBySkill<T extends SkillTally>(tallies: T[], threshold: Threshold, risk: number): Excess<T>[] {
  const tests = tallies.length === 1 ? 1 : tallies.length + 1;
  const pool = (skill: string | null, parts: T[]): Excess<T> => ({ skill, parts, ...sumOf(parts) });
  const isOver = (tally: Tally): boolean => isExcessive(tally, threshold, risk / tests);
  const named = tallies.filter((tally) => tally.skill !== null && isOver(tally));
  const rest = tallies.filter((tally) => !named.includes(tally));
  const unnamed = rest.filter(({ skill }) => skill === null);
  const general = [pool(null, rest), pool(null, unnamed)].find(isOver);
  return [...named.map((tally) => pool(tally.skill, [tally])), ...(general ? [general] : [])];
}

/** "6 of 80 turns". */
export function share({ turns, total }: Tally, singular = 'turn', plural?: string): string {
  return `${grouped(turns)} of ${count(total, singular, plural)}`;
}

/** The parts of a diagnosis that follow from its tally. */
export function measuredBy({ total, turns, foreignTurns, tokens }: Tally): Pick<Diagnosis, 'sample' | 'toll'> {
  return { sample: { size: total, unit: 'turn' }, toll: { turns, foreignTurns, tokens } };
}
