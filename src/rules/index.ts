import * as listed from './list.ts';
import type { Rule } from './rule.ts';

export const RULES: Rule[] = Object.values(listed).sort((a, b) => (a.id < b.id ? -1 : 1));

/** The rules that test rates share a 5% risk of giving advice on a healthy history. */
export const RISK_PER_RULE = 0.05 / RULES.filter(({ testsRates }) => testsRates).length;
