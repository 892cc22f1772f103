// Every setting. To add one, add an entry to SETTINGS and run `npm run docs`.
import { isAbsolute } from 'node:path';
import * as z from 'zod/mini';
import { HOUR_MS, MINUTE_MS } from '../system/time.ts';
import { EFFORTS, modelNameSchema, POLICIES, SANDBOXES, toolRuleSchema } from '../system/vocabulary.ts';
import { LOGGING } from './for-hooks.ts';
import type { SettingsTable } from './table.ts';

export const WORKFLOWS = ['codex-leads', 'claude-leads'] as const;
export const MAX_TIMEOUT_MS = 2 * HOUR_MS;
export const DEFAULT_COST_CAP_TOKENS = 50_000;
export const timeoutSchema = z.int().check(z.positive(), z.maximum(MAX_TIMEOUT_MS));

const ASK = ['always', 'on_important', 'never'] as const;
const model = z.optional(modelNameSchema);
const effort = z.optional(z.enum(EFFORTS));
const amount = z.number().check(z.nonnegative());
const share = z.number().check(z.minimum(0), z.maximum(1));
const multiplier = z.number().check(z.minimum(1));
const rounds = z.int().check(z.positive(), z.maximum(20));
const or = z._default;
const flag = (fallback: boolean) => or(z.boolean(), fallback);
const paths = (isValid: (path: string) => boolean) =>
  or(z.array(z.string().check(z.refine(isValid, 'expected an absolute path'))), []);
const folders = paths((path) => isAbsolute(path) || path.startsWith('~/'));
const oneOf = <const Value extends string>(values: readonly Value[], fallback: NoInfer<Value>) =>
  or(z.enum(values), fallback as never);

export const SETTINGS = {
  figuresOnly: {
    schema: flag(false),
    help: 'Installs [no skills and no bridge](install.md#only-the-figures)',
    hints: {
      off: 'the agents can hand work to each other',
      on: 'no skills and no bridge, so nothing is added to your requests',
    },
  },
  statusLine: {
    schema: flag(true),
    help: 'Adds [the status line](status-line.md) to Claude Code',
    hints: { off: "Claude Code's line is left as it is", on: 'cost, context and limits, after any line of your own' },
  },
  target: {
    schema: oneOf(['claude', 'codex', 'both'], 'claude'),
    help: "The agent that leads, and so gets the other's tools",
    hints: {
      claude: 'Claude Code leads, and hands work to Codex',
      codex: 'Codex leads, with Claude Code as its companion',
      both: 'either can lead',
    },
  },
  patterns: {
    schema: or(z.array(z.enum(['review', 'followup', 'fix', 'routine', 'collab', 'supervise'])), [
      'review',
      'followup',
      'fix',
      'routine',
      'supervise',
    ]),
    help: 'The [skills](install.md#skills) to install',
    hints: {
      review: 'read-only reviews',
      followup: 'continue and resume threads',
      fix: 'edits within a list of files',
      routine: 'saved prompts',
      collab: 'plan, implement and review to a verdict',
      supervise: 'follow a long task until its goal is met',
    },
  },
  contextPolicy: {
    schema: oneOf(['direct', 'summarize', 'mixed'], 'mixed'),
    help: "Whether the reviewer subagent sums up Codex's answers",
    hints: {
      direct: "Codex's whole answer enters the conversation",
      summarize: 'a subagent always sums it up',
      mixed: 'a subagent sums up long answers',
    },
    perSkill: { name: 'viaAgent', schema: z.boolean() },
    isInstalled: true,
  },
  improvementLoop: {
    schema: LOGGING.improvementLoop,
    help: 'What is logged besides [the import](import.md), which runs unless this is `off`',
    hints: {
      off: 'log nothing',
      manual: 'log only the turns that Tandem runs',
      'auto-on-skill': 'log every delegation, without its text',
      periodic: 'log every delegation; mention new advice weekly',
    },
  },
  threads: {
    schema: LOGGING.threads,
    help: 'What [the catalog](threads.md) keeps',
    hints: { off: 'keep nothing', basic: 'ids, titles and tags', full: 'ids, titles, tags, notes and incidents' },
  },
  usageMode: {
    schema: LOGGING.usageMode,
    help: '[How much work goes to Codex](usage-modes.md)',
    hints: {
      none: 'block Codex',
      synergy: 'Codex when you ask, and for defect hunts',
      auto: 'signals in the task decide',
      max: 'Codex reviews every substantial change',
    },
    isInstalled: true,
  },
  allowRules: {
    schema: flag(true),
    help: 'Adds [allow rules](install.md#permission-prompts) for the tools that start no turn and write no workspace file',
    hints: {
      off: 'Claude Code also asks before it checks on work',
      on: 'no prompt to check on work or to rate it',
    },
  },
  holdPolls: {
    schema: flag(false),
    help: 'Adds a hook to Codex that [holds a request after an empty poll](install.md#holding-codexs-polls)',
    hints: {
      off: 'Codex polls a silent command as often as it likes',
      on: 'a hook in Codex waits up to 30 s after an empty poll',
    },
    isInstalled: true,
  },
  'subscription.claude': {
    schema: z.optional(z.enum(['free', 'pro', 'max', 'team', 'enterprise'])),
    help: "Your Claude plan, from which the installer suggests the reviewer's effort",
    unset: 'not given',
  },
  'subscription.codex': {
    schema: z.optional(z.enum(['free', 'plus', 'pro', 'team'])),
    help: "Your ChatGPT plan, from which the installer suggests Codex's effort",
    unset: 'not given',
  },
  'subscription.claudePrice': {
    schema: z.optional(z.number().check(z.positive())),
    help: "What your Claude plan costs a month, in dollars, to compare with a month's use",
    unset: 'the lowest list price of the plan',
  },
  'subscription.codexPrice': {
    schema: z.optional(z.number().check(z.positive())),
    help: 'The same for your ChatGPT plan',
    unset: 'the list price of the plan',
  },

  'model.codex.primary.id': {
    schema: model,
    help: 'The model of a new thread',
    unset: "Codex's default",
    perSkill: { name: 'model' },
    agent: 'codex',
    keptAs: 'model',
    trial: { unless: 'model' },
  },
  'model.codex.primary.reasoning': {
    schema: effort,
    help: 'The effort of a new thread',
    unset: "Codex's default",
    perSkill: { name: 'effort' },
    agent: 'codex',
    keptAs: 'effort',
    trial: { unless: 'effort' },
  },
  'model.codex.fallback.id': {
    schema: model,
    help: 'The model of the [retry after a limit](bridge.md#limits-and-fallback)',
    unset: "from Codex's catalog",
    agent: 'codex',
  },
  'model.codex.fallback.reasoning': {
    schema: effort,
    help: 'The effort of that retry',
    unset: "from Codex's catalog",
    agent: 'codex',
  },
  'model.reviewer.primary.id': { schema: model, help: "The reviewer subagent's model", unset: "the conversation's" },
  'model.reviewer.primary.reasoning': { schema: effort, help: 'Its effort', unset: "the conversation's" },
  'model.reviewer.fallback.id': { schema: model, help: "The fallback reviewer's model", unset: "the conversation's" },
  'model.reviewer.fallback.reasoning': { schema: effort, help: 'Its effort', unset: "the conversation's" },
  autoTier2LLMProbe: {
    schema: flag(false),
    help: 'A paid probe for [routing](usage-modes.md#routing) in the mode `auto`',
    hints: { on: 'a short Codex turn decides when the signals are unsure' },
  },

  cerberus: {
    schema: oneOf(['off', 'on'], 'off'),
    help: 'Installs [Cerberus](workflows.md#cerberus)',
    hints: { on: 'three planners and a merged plan' },
  },
  'cerberusConfig.headWeights.h1': { schema: or(amount, 1), help: "The weight of Claude's plan" },
  'cerberusConfig.headWeights.h2': { schema: or(amount, 1), help: "The weight of Codex's plan" },
  'cerberusConfig.headWeights.h3': { schema: or(amount, 1.5), help: 'The weight of their joint plan' },
  'cerberusConfig.jaccardGroupThreshold': {
    schema: or(share, 0.6),
    help: 'The share of shared words that makes a group',
  },
  'cerberusConfig.bodyMergeThreshold': { schema: or(share, 0.8), help: 'The share that counts as saying the same' },
  'cerberusConfig.decisionMultiplier': { schema: or(multiplier, 1.5), help: 'The gain when all heads decide the same' },
  'cerberusConfig.decisionPartialMultiplier': { schema: or(multiplier, 1.2), help: 'The gain when they nearly agree' },
  'cerberusConfig.costCapTokens': {
    schema: or(amount, DEFAULT_COST_CAP_TOKENS),
    help: "The most tokens for a run's Codex turns; 0 stands for the default",
  },

  'collab.workflow': { schema: oneOf(WORKFLOWS, 'codex-leads'), help: 'Who leads a [workflow](workflows.md)' },
  'collab.model': { schema: model, help: "Codex's model in a workflow", unset: 'the usual one' },
  'collab.maxPlanRounds': { schema: or(rounds, 3), help: 'The most rounds of planning' },
  'collab.maxReviewRounds': { schema: or(rounds, 5), help: 'The most reviews when Codex leads' },
  'collab.maxClaudeReviewRounds': { schema: or(rounds, 3), help: 'The most reviews when Claude leads' },
  'collab.confirmPlan': { schema: flag(true), help: 'Ask you before the work begins' },
  'collab.askOnQuestions': { schema: oneOf(ASK, 'on_important'), help: "When Codex's questions come to you" },
  'collab.askOnFixes': { schema: oneOf(ASK, 'never'), help: "When to ask you before fixing a review's findings" },
  'collab.planSandbox': { schema: oneOf(SANDBOXES, 'read-only'), help: "The sandbox of Codex's plans" },
  'collab.implementSandbox': { schema: oneOf(SANDBOXES, 'workspace-write'), help: "Codex's sandbox when Claude leads" },
  'collab.consult': { schema: flag(true), help: "When Claude leads, Codex comments on Claude's plan" },
  'collab.checkpoint': { schema: flag(true), help: 'When Claude leads, take a checkpoint before Codex writes' },

  'companion.model': {
    schema: model,
    help: 'The model of a new [companion](companion.md) thread',
    unset: "Claude Code's",
  },
  'companion.effort': { schema: effort, help: 'Its effort', unset: "Claude Code's" },
  'companion.policy': { schema: oneOf(POLICIES, 'balanced'), help: 'The policy of a write turn that names none' },
  'companion.maxPolicy': { schema: oneOf(POLICIES, 'balanced'), help: 'The widest policy that a turn may name' },
  'companion.allowedTools': {
    schema: or(z.array(toolRuleSchema), []),
    help: 'The tools that `strict` allows besides reading, and that `balanced` allows besides its own',
  },
  'companion.allowRawInput': { schema: flag(false), help: 'A model may type into the pane, and so run any command' },

  'guardrails.maxFollowUps': {
    schema: or(z.int().check(z.nonnegative()), 10),
    help: 'The most replies in a row that a model may send to one thread; 0 is no cap',
  },
  maxSandbox: {
    schema: oneOf(SANDBOXES, 'workspace-write'),
    help: 'Caps every turn of either agent',
    perSkill: { name: 'maxSandbox' },
  },
  lockSandbox: { schema: flag(false), help: 'No turn gets more rights than its thread began with' },
  bridgeOnly: {
    schema: flag(false),
    help: '[The gate](usage-modes.md#the-gate) denies delegations by shell or plugin',
    isInstalled: true,
  },
  freshThreadAfterTurns: {
    schema: z.optional(z.int().check(z.positive())),
    help: '[Renew a thread](threads.md#resuming) that has this many turns',
    perSkill: { name: 'freshThreadAfterTurns' },
    sparesFirstTurns: true,
    trial: {},
  },
  watcherAutostart: {
    schema: flag(false),
    help: 'Starts [the watcher](supervision.md#the-watcher) at login',
  },
  writableRoots: {
    schema: paths(isAbsolute),
    help: 'Folders outside the project in which a model may ask for a write turn',
  },
  timeoutMs: {
    schema: or(timeoutSchema, 30 * MINUTE_MS),
    help: 'The [time limit](bridge.md#time-limits) of a turn',
    isDuration: true,
    perSkill: { name: 'timeoutMs' },
    trial: { unless: 'timeoutMs' },
  },
  startupTimeoutMs: { schema: or(timeoutSchema, MINUTE_MS), help: 'The time to start a turn', isDuration: true },
  stallTimeoutMs: { schema: or(timeoutSchema, 15 * MINUTE_MS), help: 'The longest silence in one', isDuration: true },

  'history.claudeDirs': { schema: folders, help: 'More folders like `~/.claude` to [import](import.md#more-folders)' },
  'history.codexDirs': { schema: folders, help: 'More folders like `~/.codex`' },

  'prices.*.input': {
    schema: z.optional(amount),
    help: 'The price of a million input tokens',
    unset: 'the list price',
  },
  'prices.*.cachedInput': { schema: z.optional(amount), help: 'The same for cached input', unset: 'the list price' },
  'prices.*.output': { schema: z.optional(amount), help: 'The same for output', unset: 'the list price' },
} as const satisfies SettingsTable;

export type SettingKey = keyof typeof SETTINGS;
