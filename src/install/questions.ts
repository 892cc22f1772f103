import type { CodexModel } from '../agents/codex/models.ts';
import {
  type Choices,
  CLAUDE_PLANS,
  CODEX_PLANS,
  CONTEXT_POLICIES,
  IMPROVEMENT_LOOPS,
  PATTERNS,
  TARGETS,
  THREAD_MODES,
} from '../config/choices.ts';
import { EFFORTS, USAGE_MODES } from '../system/vocabulary.ts';

export const ROLES = ['primary', 'fallback'] as const;
export type Role = (typeof ROLES)[number];

/** One choice of the set-up: a question in the wizard, a flag, and a line on the review screen. */
export interface Question {
  /** The setting, as `tandem config` names it. */
  key: string;
  flag: string;
  title: string;
  /** A `model` is free text where no catalog lists the models. */
  kind: 'one' | 'many' | 'switch' | 'model';
  values: readonly string[];
  hints?: Record<string, string>;
  /** Narrows `values` to what this Codex offers. */
  offered?: (choices: Choices, catalog: CodexModel[]) => string[] | undefined;
  /** What it means to leave the setting out, where that is an answer. */
  unset?: string;
  isRelevant?: (choices: Choices) => boolean;
}

const REVIEWER_EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'];
const hasReviewer = ({ contextPolicy }: Choices): boolean => contextPolicy !== 'direct';

/** A fallback with no model of its own runs on the primary's. The catalog lists Codex's default first. */
export function effortsFor(role: Role, { model }: Choices, catalog: CodexModel[]): string[] | undefined {
  const wanted = model.codex[role].id ?? model.codex.primary.id;
  return catalog.find(({ id }) => wanted === undefined || id === wanted)?.efforts;
}

function codexQuestions(role: Role): Question[] {
  const title = role === 'primary' ? 'Codex' : 'Codex fallback';
  const unset = role === 'primary' ? "Codex's default" : 'none';
  return [
    {
      key: `model.codex.${role}.id`,
      flag: `codex-model-${role}`,
      title: `${title} model`,
      kind: 'model',
      values: [],
      offered: (_, catalog) => catalog.map(({ id }) => id),
      unset,
    },
    {
      key: `model.codex.${role}.reasoning`,
      flag: `codex-reasoning-${role}`,
      title: `${title} effort`,
      kind: 'one',
      values: EFFORTS,
      offered: (choices, catalog) => effortsFor(role, choices, catalog),
      unset: role === 'primary' ? unset : 'not set',
    },
  ];
}

function reviewerQuestions(role: Role): Question[] {
  const title = role === 'primary' ? 'Reviewer' : 'Reviewer fallback';
  const shared = { unset: "the conversation's", isRelevant: hasReviewer };
  return [
    {
      key: `model.reviewer.${role}.id`,
      flag: `reviewer-model-${role}`,
      title: `${title} model`,
      kind: 'model',
      values: [],
      ...shared,
    },
    {
      key: `model.reviewer.${role}.reasoning`,
      flag: `reviewer-reasoning-${role}`,
      title: `${title} effort`,
      kind: 'one',
      values: REVIEWER_EFFORTS,
      ...shared,
    },
  ];
}

export const QUESTIONS: Question[] = [
  {
    key: 'target',
    flag: 'target',
    title: 'Install into',
    kind: 'one',
    values: TARGETS,
    hints: {
      claude: 'Claude Code leads, and hands work to Codex',
      codex: 'Codex leads, with Claude Code as its companion',
      both: 'either can lead',
    },
  },
  {
    key: 'patterns',
    flag: 'patterns',
    title: 'Skills',
    kind: 'many',
    values: PATTERNS,
    hints: {
      review: 'read-only reviews',
      followup: 'continue and resume threads',
      fix: 'edits within a list of files',
      routine: 'saved prompts',
      collab: 'plan, implement and review to a verdict',
      supervise: 'follow a long task until its goal is met',
    },
  },
  {
    key: 'usageMode',
    flag: 'usage-mode',
    title: 'Usage mode',
    kind: 'one',
    values: USAGE_MODES,
    hints: {
      none: 'block Codex',
      synergy: 'Codex when you ask, and for defect hunts',
      auto: 'signals in the task decide',
      max: 'Codex reviews every substantial change',
    },
  },
  {
    key: 'autoTier2LLMProbe',
    flag: 'auto-tier2-llm-probe',
    title: 'Paid routing probe',
    kind: 'switch',
    values: ['off', 'on'],
    hints: { on: 'a short Codex turn decides when the signals are unsure' },
    isRelevant: ({ usageMode }) => usageMode === 'auto',
  },
  {
    key: 'contextPolicy',
    flag: 'context-policy',
    title: 'Context policy',
    kind: 'one',
    values: CONTEXT_POLICIES,
    hints: {
      direct: "Codex's whole answer enters the conversation",
      summarize: 'a subagent always sums it up',
      mixed: 'a subagent sums up long answers',
    },
  },
  {
    key: 'improvementLoop',
    flag: 'improvement-loop',
    title: 'Improvement loop',
    kind: 'one',
    values: IMPROVEMENT_LOOPS,
    hints: {
      off: 'log nothing',
      manual: 'log only the turns that Tandem runs',
      'auto-on-skill': 'log every delegation, without its text',
      periodic: 'also mention new advice, at most once a week',
    },
  },
  {
    key: 'threads',
    flag: 'threads',
    title: 'Thread catalog',
    kind: 'one',
    values: THREAD_MODES,
    hints: { basic: 'ids, titles and tags', full: 'also notes and incidents' },
  },
  {
    key: 'subscription.codex',
    flag: 'subscription-codex',
    title: 'ChatGPT plan',
    kind: 'one',
    values: CODEX_PLANS,
    unset: 'not given',
  },
  ...ROLES.flatMap(codexQuestions),
  {
    key: 'subscription.claude',
    flag: 'subscription-claude',
    title: 'Claude plan',
    kind: 'one',
    values: CLAUDE_PLANS,
    unset: 'not given',
    isRelevant: hasReviewer,
  },
  ...ROLES.flatMap(reviewerQuestions),
  {
    key: 'cerberus',
    flag: 'cerberus',
    title: 'Cerberus',
    kind: 'switch',
    values: ['off', 'on'],
    hints: { on: 'three planners and a merged plan' },
  },
];
