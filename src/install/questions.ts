import type * as z from 'zod/mini';
import type { CodexModel } from '../agents/codex/queries.ts';
import { SETTINGS, type SettingKey } from '../config/list.ts';
import type { Settings } from '../config/settings.ts';
import { baseSchema, type Setting } from '../config/table.ts';
import { lacksClaude } from './desired/launcher.ts';

export const ROLES = ['primary', 'fallback'] as const;
export type Role = (typeof ROLES)[number];

/** A setting that the installer offers: as a question in the wizard, a flag, and a line on the review screen. */
export interface Question {
  key: SettingKey;
  flag: string;
  title: string;
  /** A `model` is free text where no catalog lists the models. */
  kind: 'one' | 'many' | 'switch' | 'model';
  values: readonly string[];
  hints?: Record<string, string>;
  /** Narrows `values` to what this Codex offers. */
  offered?: (settings: Settings, catalog: CodexModel[]) => string[] | undefined;
  /** What it means to leave the setting out, where that is an answer. */
  unset?: string;
  isRelevant?: (settings: Settings) => boolean;
}

const REVIEWER_EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'];
const hasReviewer = ({ contextPolicy }: Settings): boolean => contextPolicy !== 'direct';

/** A fallback with no model of its own runs on the primary's. The catalog lists Codex's default first. */
export function effortsFor(role: Role, { model }: Settings, catalog: CodexModel[]): string[] | undefined {
  const wanted = model.codex[role].id ?? model.codex.primary.id;
  return catalog.find(({ id }) => wanted === undefined || id === wanted)?.efforts;
}

/** The kind, the values and the hints come from the table of settings, unless `own` gives others. */
function question(key: SettingKey, flag: string, title: string, own: Partial<Question> = {}): Question {
  const { schema, hints, unset }: Setting = SETTINGS[key];
  return { key, flag, title, hints, unset, ...answersTo(schema), ...own };
}

function answersTo(schema: z.core.$ZodType): Pick<Question, 'kind' | 'values'> {
  const { def } = baseSchema(schema)._zod;
  if (def.type === 'array') return { ...answersTo(def.element), kind: 'many' };
  if (def.type === 'boolean') return { kind: 'switch', values: ['off', 'on'] };
  return def.type === 'enum' ? { kind: 'one', values: Object.keys(def.entries) } : { kind: 'model', values: [] };
}

function codexQuestions(role: Role): Question[] {
  const title = role === 'primary' ? 'Codex' : 'Codex fallback';
  return [
    question(`model.codex.${role}.id`, `codex-model-${role}`, `${title} model`, {
      offered: (_, catalog) => catalog.map(({ id }) => id),
      ...(role === 'fallback' && { unset: 'none' }),
    }),
    question(`model.codex.${role}.reasoning`, `codex-reasoning-${role}`, `${title} effort`, {
      offered: (settings, catalog) => effortsFor(role, settings, catalog),
      ...(role === 'fallback' && { unset: 'not set' }),
    }),
  ];
}

function reviewerQuestions(role: Role): Question[] {
  const title = role === 'primary' ? 'Reviewer' : 'Reviewer fallback';
  return [
    question(`model.reviewer.${role}.id`, `reviewer-model-${role}`, `${title} model`, { isRelevant: hasReviewer }),
    question(`model.reviewer.${role}.reasoning`, `reviewer-reasoning-${role}`, `${title} effort`, {
      values: REVIEWER_EFFORTS,
      isRelevant: hasReviewer,
    }),
  ];
}

/** Those that a set-up for the figures alone has too. */
const GENERAL: Question[] = [
  question('figuresOnly', 'figures-only', 'Figures only'),
  question('statusLine', 'status-line', 'Status line', {
    isRelevant: ({ target, figuresOnly }) => target !== 'codex' && !(figuresOnly && lacksClaude()),
  }),
  question('improvementLoop', 'improvement-loop', 'Improvement loop'),
  question('holdPolls', 'hold-polls', "Hold Codex's polls"),
];

export const OF_BRIDGE: Question[] = [
  question('target', 'target', 'Install into'),
  question('patterns', 'patterns', 'Skills'),
  question('usageMode', 'usage-mode', 'Usage mode'),
  question('autoTier2LLMProbe', 'auto-tier2-llm-probe', 'Paid routing probe', {
    isRelevant: ({ usageMode }) => usageMode === 'auto',
  }),
  question('contextPolicy', 'context-policy', 'Context policy'),
  question('threads', 'threads', 'Thread catalog'),
  question('allowRules', 'allow-rules', 'Allow rules', {
    isRelevant: ({ target, usageMode }) => target !== 'codex' && usageMode !== 'none',
  }),
  question('subscription.codex', 'subscription-codex', 'ChatGPT plan'),
  ...ROLES.flatMap(codexQuestions),
  question('subscription.claude', 'subscription-claude', 'Claude plan', { isRelevant: hasReviewer }),
  ...ROLES.flatMap(reviewerQuestions),
  question('cerberus', 'cerberus', 'Cerberus', {
    kind: 'switch',
    hints: { off: 'no /cerberus skill, which merges three plans', on: '/cerberus merges three independent plans' },
  }),
];

/** The settings that the installer asks about, in the order in which it asks. */
export const QUESTIONS: Question[] = [
  ...GENERAL,
  ...OF_BRIDGE.map((asked) => ({
    ...asked,
    isRelevant: (settings: Settings) => !settings.figuresOnly && (asked.isRelevant?.(settings) ?? true),
  })),
];
