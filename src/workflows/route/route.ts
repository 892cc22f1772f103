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
import { chooseRecipe, METHODS, type RecipeChoice, strictChainRecipe } from './recipes.ts';
import { readSignals, type Signals, type Task } from './signals.ts';

const PROBE_BELOW_CONFIDENCE = 0.7;
const PROBE_CHARS = 500;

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

async function probe(prompt: string, signal?: AbortSignal): Promise<TaskType> {
  const turn = await delegate(
    {
      caller: USER,
      prompt: `${PROBE_PROMPT}\n\n${truncate(prompt, PROBE_CHARS)}`,
      skill: 'codex-route',
      sandbox: 'read-only',
      effort: 'low',
      timeoutMs: 20 * SECOND_MS,
      outputSchema: outputSchemaOf(probeSchema),
    },
    { signal },
  );
  const { error } = turn;
  const answer = error
    ? undefined
    : finalAnswers(turn)
        .map((text) => readAnswer(probeSchema, text))
        .findLast(Boolean);
  if (!answer) throw new Error(error ?? 'Its answer names no known kind of task.');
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
