// Chooses a recipe for a task from keywords in its prompt, and asks Codex to classify one that they leave in doubt.

import * as z from 'zod/mini';
import { readConfig } from '../../config/store.ts';
import { USER } from '../../runner/request.ts';
import { describeError } from '../../system/errors.ts';
import { truncate } from '../../system/text.ts';
import { SECOND_MS } from '../../system/time.ts';
import type { UsageMode } from '../../system/vocabulary.ts';
import { PROBE_PROMPT } from '../../threads/framing.ts';
import { finalAnswers, outputSchemaOf, readAnswer } from '../answer.ts';
import { delegate } from '../delegate.ts';

const LONG_CONTEXT_CHARS = 20_000;
const CEILING = 0.95;

export interface Task {
  prompt: string;
  /** An example of the output that is wanted. */
  sample?: string;
  /** How often Claude alone is known to get such tasks right, from 0 to 1. */
  claudeSuccessRate?: number;
}

export interface Signals {
  chain: boolean;
  strictOutput: boolean;
  defectHunt: boolean;
  review: boolean;
  testDriven: boolean;
  hardReasoning: boolean;
  claudeAtCeiling: boolean;
  longContext: boolean;
  promptChars: number;
}

// Every repeat is bounded or cannot overlap itself, so a long prompt takes linear time.
const STEP_MARKER = /(?<!\S)(?:(?:\d{1,3}|[a-z])[.)] |(?:first|then|finally)[,:]|step ?\d)/gi;
const STRICT_OUTPUT = [
  /\b(?:valid json|json only|only json|no prose|schema|required fields|yaml|csv|fenced (?:code )?block)\b/i,
  /\b(?:as|return|emit|format|output)(?: [\w-]{1,20}){0,5} table\b/i,
  /\b(?:fields|keys|columns) ?:(?:[^,\n]{1,40},){3}/i,
];
const STRICT_SAMPLE = /```(?:json[c5]?|yaml|ts|typescript)\b/i;
const QUOTED_KEY = /"[\w -]{1,60}" ?:/g;
const DEFECT = 'bugs?|vulnerabilit(?:y|ies)|contradictions?|race conditions?|defects?|flaws?';
const HUNT = new RegExp(
  `\\b(?:find\\b[^.!?\\n]{0,40}\\b(?:${DEFECT}|issues?|edge cases?)|security (?:audit|bugs?|vulnerabilit(?:y|ies)|review)|` +
    'adversarial|race conditions?|injection|xss|xxe|toctt?ou|prototype pollution|ssrf|csrf|deserialization)\\b',
  'i',
);
/** "Find the open issues" and "dependency injection" are no hunt without one of these. */
const GRAVE_WORD = new RegExp(`\\b(?:${DEFECT}|security|races?)\\b`, 'i');
const TEST_DRIVEN = /\b(?:failing tests?|tdd|implement to pass|make the (?:failing )?tests? pass)\b/i;
const HARD_REASONING =
  /\b(?:np-hard|sat solver|puzzles?|prove that|algorithm correctness|formal verification|constraint satisfaction)\b/i;

const occurrences = (text: string, pattern: RegExp): number => text.match(pattern)?.length ?? 0;

/** Keywords, in English only. */
export function readSignals({ prompt, sample = '', claudeSuccessRate = 0 }: Task): Signals {
  const text = prompt.replace(/[^\S\n]+/g, ' ');
  return {
    chain: occurrences(text, STEP_MARKER) >= 2,
    strictOutput:
      STRICT_OUTPUT.some((pattern) => pattern.test(`${text}\n${sample}`)) ||
      STRICT_SAMPLE.test(sample) ||
      occurrences(sample, QUOTED_KEY) >= 4,
    defectHunt: HUNT.test(text) && GRAVE_WORD.test(text),
    review: /\b(?:review|audit)\b/i.test(text),
    testDriven: TEST_DRIVEN.test(text),
    hardReasoning: HARD_REASONING.test(text),
    claudeAtCeiling: claudeSuccessRate >= CEILING,
    longContext: prompt.length > LONG_CONTEXT_CHARS,
    promptChars: prompt.length,
  };
}

/** What the caller is to do. The ids are codex-on-claude's. */
const METHODS = {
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

const strictChainRecipe = (mode: UsageMode): RecipeChoice['recipe'] => (mode === 'max' ? 'R4' : 'R6');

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

const PROBE_BELOW_CONFIDENCE = 0.7;
const PROBE_CHARS = 500;
const PROBE_TURN = {
  caller: USER,
  skill: 'codex-route',
  sandbox: 'read-only',
  effort: 'low',
  timeoutMs: 20 * SECOND_MS,
} as const;

const probeSchema = z.object({
  taskType: z.enum(['chain-strict', 'adversarial-review', 'tdd', 'reasoning', 'doc-authoring', 'other']),
});
type TaskType = z.infer<typeof probeSchema>['taskType'];

export interface Route extends RecipeChoice {
  mode: UsageMode;
  method: string;
  signals: Signals;
  /** 2 when Codex's probe chose the recipe. */
  tier: 1 | 2;
  /** Why the probe gave no answer. */
  probeError?: string;
}

async function probe(task: string, signal?: AbortSignal): Promise<TaskType> {
  const prompt = `${PROBE_PROMPT}\n\n${truncate(task, PROBE_CHARS)}`;
  const turn = await delegate({ ...PROBE_TURN, prompt, outputSchema: outputSchemaOf(probeSchema) }, { signal });
  if (turn.error) throw new Error(turn.error);
  const answers = finalAnswers(turn).map((text) => readAnswer(probeSchema, text));
  const answer = answers.findLast(Boolean);
  if (!answer) throw new Error('Its answer names no known kind of task.');
  return answer.taskType;
}

function decisionFor(taskType: TaskType, mode: UsageMode): RecipeChoice | undefined {
  if (taskType === 'other') return undefined;
  const recipes: Record<typeof taskType, [RecipeChoice['recipe'], confidence: number]> = {
    'chain-strict': [strictChainRecipe(mode), 0.85],
    'adversarial-review': ['R1', 0.85],
    tdd: ['R3', 0.8],
    reasoning: ['R3', 0.8],
    'doc-authoring': ['R2', 0.75],
  };
  const [recipe, confidence] = recipes[taskType];
  return { recipe, confidence, reason: `Codex classed the task as ${taskType}` };
}

/** Says how to use Codex for a task. `askedMode` shows what another mode would say, but cannot lift `none`. */
export async function routeTask(task: Task, askedMode?: UsageMode, signal?: AbortSignal): Promise<Route> {
  const { usageMode, autoTier2LLMProbe } = readConfig().settings;
  const mode = usageMode === 'none' ? usageMode : (askedMode ?? usageMode);
  const signals = readSignals(task);
  const route = (decision: RecipeChoice, tier: Route['tier']): Route => ({
    mode,
    ...decision,
    method: METHODS[decision.recipe],
    tier,
    signals,
  });
  const first = route(chooseRecipe(signals, mode), 1);
  if (mode !== 'auto' || !autoTier2LLMProbe || first.confidence >= PROBE_BELOW_CONFIDENCE) return first;
  try {
    const second = decisionFor(await probe(task.prompt, signal), mode);
    return second ? route(second, 2) : first;
  } catch (error) {
    return { ...first, probeError: describeError(error) };
  }
}
