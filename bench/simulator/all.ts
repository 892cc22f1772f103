import { BEFORE_AFTER } from './before-after.ts';
import { COMPARISONS } from './comparisons.ts';
import type { Experiment } from './experiment.ts';
import { ADVICE } from './rules.ts';
import { SAVINGS } from './savings.ts';
import { TRIALS } from './trials.ts';

export const EXPERIMENTS: Experiment[] = [...ADVICE, ...SAVINGS, ...TRIALS, ...BEFORE_AFTER, ...COMPARISONS];
