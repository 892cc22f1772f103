import { isAbsolute } from 'node:path';
import * as z from 'zod/mini';
import { HOUR_MS, MINUTE_MS } from '../system/time.ts';
import {
  EFFORTS,
  modelNameSchema,
  POLICIES,
  SANDBOXES,
  skillNameSchema,
  toolRuleSchema,
  USAGE_MODES,
} from '../system/vocabulary.ts';

export const PATTERNS = ['review', 'followup', 'fix', 'routine', 'collab', 'supervise'] as const;
export const CONTEXT_POLICIES = ['direct', 'summarize', 'mixed'] as const;
export const IMPROVEMENT_LOOPS = ['off', 'manual', 'auto-on-skill', 'periodic'] as const;
export const THREAD_MODES = ['off', 'basic', 'full'] as const;
export const CLAUDE_PLANS = ['free', 'pro', 'max', 'team', 'enterprise'] as const;
export const CODEX_PLANS = ['free', 'plus', 'pro', 'team'] as const;
export const WORKFLOWS = ['codex-leads', 'claude-leads'] as const;
export const TARGETS = ['claude', 'codex', 'both'] as const;
export const MAX_TIMEOUT_MS = 2 * HOUR_MS;
export const DEFAULT_COST_CAP_TOKENS = 50_000;

export const timeoutSchema = z.int().check(z.positive(), z.maximum(MAX_TIMEOUT_MS));

/** A group of settings that may be left out as a whole. Keys that we do not know are kept. */
function group<Shape extends z.core.$ZodLooseShape>(shape: Shape) {
  const schema = z.looseObject(shape);
  return z.prefault(schema, {} as z.input<typeof schema>);
}

const modelChoice = group({ id: z.optional(modelNameSchema), reasoning: z.optional(z.enum(EFFORTS)) });
const modelPair = group({ primary: modelChoice, fallback: modelChoice });
const turnCount = z.optional(z.int().check(z.positive()));
const price = z.optional(z.number().check(z.nonnegative()));

const skillSettingsSchema = z.looseObject({
  model: z.optional(modelNameSchema),
  effort: z.optional(z.enum(EFFORTS)),
  maxSandbox: z.optional(z.enum(SANDBOXES)),
  timeoutMs: z.optional(timeoutSchema),
  /** Send this skill's work through the reviewer subagent, which returns only a summary. */
  viaAgent: z.optional(z.boolean()),
  freshThreadAfterTurns: turnCount,
});

const weight = (fallback: number) => z._default(z.number().check(z.nonnegative()), fallback);
const share = (fallback: number) => z._default(z.number().check(z.minimum(0), z.maximum(1)), fallback);
const multiplier = (fallback: number) => z._default(z.number().check(z.minimum(1)), fallback);

const cerberusSettings = group({
  headWeights: group({ h1: weight(1), h2: weight(1), h3: weight(1.5) }),
  jaccardGroupThreshold: share(0.6),
  bodyMergeThreshold: share(0.8),
  decisionMultiplier: multiplier(1.5),
  decisionPartialMultiplier: multiplier(1.2),
  /** 0 stands for the default, as in codex-on-claude. */
  costCapTokens: weight(DEFAULT_COST_CAP_TOKENS),
});

const rounds = (fallback: number) => z._default(z.int().check(z.positive(), z.maximum(20)), fallback);
const askSchema = z.enum(['always', 'on_important', 'never']);

export const collabSettingsSchema = group({
  workflow: z._default(z.enum(WORKFLOWS), 'codex-leads'),
  model: z.optional(modelNameSchema),
  maxPlanRounds: rounds(3),
  maxReviewRounds: rounds(5),
  maxClaudeReviewRounds: rounds(3),
  confirmPlan: z._default(z.boolean(), true),
  askOnQuestions: z._default(askSchema, 'on_important'),
  askOnFixes: z._default(askSchema, 'never'),
  planSandbox: z._default(z.enum(SANDBOXES), 'read-only'),
  /** These three apply when Claude leads. */
  implementSandbox: z._default(z.enum(SANDBOXES), 'workspace-write'),
  consult: z._default(z.boolean(), true),
  checkpoint: z._default(z.boolean(), true),
});

/** For every turn that Claude Code runs. */
const companionSettings = group({
  model: z.optional(modelNameSchema),
  effort: z.optional(z.enum(EFFORTS)),
  /** The policy of a write turn that names none, and the widest that one may name. */
  policy: z._default(z.enum(POLICIES), 'balanced'),
  maxPolicy: z._default(z.enum(POLICIES), 'balanced'),
  /** All that `strict` allows besides reading, and what `balanced` allows on top of its own. */
  allowedTools: z._default(z.array(toolRuleSchema), []),
  /** A model may type anything into the visible pane, which gives it a shell. */
  allowRawInput: z._default(z.boolean(), false),
});

export const choicesSchema = z.looseObject({
  /** The agent that leads, and so gets the other's tools. */
  target: z._default(z.enum(TARGETS), 'claude'),
  patterns: z._default(z.array(z.enum(PATTERNS)), ['review', 'followup', 'fix', 'routine', 'supervise']),
  contextPolicy: z._default(z.enum(CONTEXT_POLICIES), 'mixed'),
  improvementLoop: z._default(
    z.pipe(
      // codex-on-claude's earlier name for `manual`.
      z.transform((value) => (value === 'on-demand' ? 'manual' : value)),
      z.enum(IMPROVEMENT_LOOPS),
    ),
    'auto-on-skill',
  ),
  threads: z._default(z.enum(THREAD_MODES), 'full'),
  usageMode: z._default(z.enum(USAGE_MODES), 'synergy'),
  subscription: group({ claude: z.optional(z.enum(CLAUDE_PLANS)), codex: z.optional(z.enum(CODEX_PLANS)) }),
  model: group({ codex: modelPair, reviewer: modelPair }),
  autoTier2LLMProbe: z._default(z.boolean(), false),
  cerberus: z._default(z.enum(['on', 'off']), 'off'),
  cerberusConfig: cerberusSettings,
  collab: collabSettingsSchema,
  companion: companionSettings,
  /** Follow-ups in a row that a model may send to one thread without an override. 0 is no cap. */
  guardrails: group({ maxFollowUps: z._default(z.int().check(z.nonnegative()), 10) }),
  maxSandbox: z._default(z.enum(SANDBOXES), 'workspace-write'),
  /** No turn may have more rights than its thread began with. */
  lockSandbox: z._default(z.boolean(), false),
  /** The gate denies delegations by shell or by OpenAI's plugin. */
  bridgeOnly: z._default(z.boolean(), false),
  /** A reply to a thread with this many turns starts a fresh thread with its notes. */
  freshThreadAfterTurns: turnCount,
  /** Folders outside the host's project in which a write turn may run over MCP. */
  writableRoots: z._default(z.array(z.string().check(z.refine(isAbsolute, 'expected an absolute path'))), []),
  timeoutMs: z._default(timeoutSchema, 30 * MINUTE_MS),
  startupTimeoutMs: z._default(timeoutSchema, MINUTE_MS),
  stallTimeoutMs: z._default(timeoutSchema, 15 * MINUTE_MS),
  skills: z._default(z.record(skillNameSchema, skillSettingsSchema), {}),
  /** By model, for a million tokens. */
  prices: z._default(z.record(modelNameSchema, z.looseObject({ input: price, cachedInput: price, output: price })), {}),
});

export type Choices = z.infer<typeof choicesSchema>;
export type SkillSettings = z.infer<typeof skillSettingsSchema>;

export function skillSettings({ skills }: Choices, skill: string | null | undefined): SkillSettings {
  return (skill && Object.hasOwn(skills, skill) && skills[skill]) || {};
}
