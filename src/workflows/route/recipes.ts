import type { UsageMode } from '../../system/vocabulary.ts';
import type { Signals } from './signals.ts';

/** What the caller is to do. The ids are codex-on-claude's. */
export const METHODS = {
  block: 'Do not call Codex.',
  alpha: 'Do it yourself, without Codex.',
  R1: 'Ask Codex to hunt for defects in behaviour, and name the classes of bug to look for.',
  R2: 'Write a draft, have Codex review it, revise it, and ask for a second look on the same thread.',
  R3: 'Ask Codex at high effort to list the constraints, solve the problem, and check each constraint.',
  R4: 'Give the whole task to one read-only Codex turn, and pass its answer on unchanged.',
  R5: 'Do it yourself, then ask Codex once for defects. Keep only findings that name a place in the source.',
  R6: 'Ask Codex for prose only, and put that into the required format yourself.',
} as const;

export interface RecipeChoice {
  recipe: keyof typeof METHODS;
  /** A fixed weight of the rule that matched, from 0 to 1. It is no measured probability. */
  confidence: number;
  reason: string;
}

export const strictChainRecipe = (mode: UsageMode): RecipeChoice['recipe'] => (mode === 'max' ? 'R4' : 'R6');

/** The first rule that matches decides. */
export function chooseRecipe(signals: Signals, mode: UsageMode): RecipeChoice {
  const isMax = mode === 'max';
  const rules: [matches: boolean, RecipeChoice['recipe'], confidence: number, reason: string][] = [
    [mode === 'none', 'block', 1, 'the usage mode is "none"'],
    [signals.claudeAtCeiling && !signals.defectHunt, 'alpha', 0.9, 'Claude alone nearly always succeeds at this'],
    [
      signals.chain && signals.strictOutput,
      strictChainRecipe(mode),
      isMax ? 0.95 : 0.9,
      'several steps end in a strict format',
    ],
    [signals.defectHunt, 'R1', 0.85, 'the task is a hunt for defects'],
    [signals.hardReasoning, 'R3', 0.75, 'the task needs hard reasoning'],
    [signals.testDriven, 'R3', 0.7, 'tests can check the answer'],
    [isMax && signals.review, 'R1', 0.7, 'in mode "max" every review goes to Codex'],
    [isMax, 'R5', 0.6, 'in mode "max" every task gets a second opinion'],
  ];
  const [, recipe = 'alpha', confidence = mode === 'auto' ? 0.5 : 0.8, reason = 'nothing in the task calls for Codex'] =
    rules.find(([matches]) => matches) ?? [];
  return { recipe, confidence, reason };
}
