import { count, grouped } from '../../system/text.ts';
import type { Finding, Toll } from '../rule.ts';
import { binomialTail, isBeyondChance } from './chance.ts';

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

export function isExcessive({ turns, total }: Tally, { floor, healthyRate }: Threshold, tests = 1): boolean {
  return turns >= floor && isBeyondChance(binomialTail(turns, total, healthyRate), tests);
}

export function sumOf(tallies: Tally[]): Tally {
  const sum = (field: keyof Tally): number => tallies.reduce((total, tally) => total + (tally[field] ?? 0), 0);
  const tokens = tallies.some((tally) => tally.tokens !== null) ? sum('tokens') : null;
  return { total: sum('total'), turns: sum('turns'), foreignTurns: sum('foreignTurns'), tokens };
}

export type Excess<T> = SkillTally & { parts: T[] };

/** The skills whose rate is too high alone, and then the rest together, as the skill null. */
export function excessBySkill<T extends SkillTally>(tallies: T[], threshold: Threshold): Excess<T>[] {
  const tests = tallies.length === 1 ? 1 : tallies.length + 1;
  const pool = (skill: string | null, parts: T[]): Excess<T> => ({ skill, parts, ...sumOf(parts) });
  const isOver = (tally: Tally): boolean => isExcessive(tally, threshold, tests);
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

/** The parts of a finding that follow from its tally. */
export function measuredBy({ total, turns, foreignTurns, tokens }: Tally): Pick<Finding, 'sample' | 'toll'> {
  return { sample: { size: total, unit: 'turn' }, toll: { turns, foreignTurns, tokens } };
}
