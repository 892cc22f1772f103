import { type Choices, skillSettings } from '../../config/choices.ts';
import { renderAsset, type TemplateValues } from './template.ts';

/** What things are called, which differs between an install and the plugin. */
export interface Naming {
  /** The shell word that starts Tandem. */
  tandem: string;
  toolPrefix: string;
  subagentPrefix: string;
}

export interface NamedText {
  name: string;
  content: string;
}

/** Its text is `assets/skills/<name>.md`. */
interface Skill {
  name: string;
  isWanted: (choices: Choices) => boolean;
  /** The bridge's tools and Tandem's commands that the skill may use without asking. */
  tools?: string[];
  commands: string[];
}

const hasPattern = (pattern: Choices['patterns'][number]) => (choices: Choices) => choices.patterns.includes(pattern);
const hasCerberus = ({ cerberus }: Choices): boolean => cerberus === 'on';
const hasLoop = ({ improvementLoop }: Choices): boolean => improvementLoop !== 'off';

const SKILLS: Skill[] = [
  {
    name: 'codex-review',
    isWanted: hasPattern('review'),
    tools: ['codex-review', 'codex', 'codex-wait'],
    commands: ['rate', 'route'],
  },
  {
    name: 'codex-followup',
    isWanted: hasPattern('followup'),
    tools: ['codex-reply', 'codex-wait'],
    commands: ['rate', 'threads latest'],
  },
  {
    name: 'codex-resume',
    isWanted: hasPattern('followup'),
    tools: ['codex-reply', 'codex', 'codex-wait'],
    commands: ['rate', 'threads list', 'threads search', 'threads show'],
  },
  { name: 'codex-fix', isWanted: hasPattern('fix'), tools: ['codex', 'codex-reply', 'codex-wait'], commands: ['rate'] },
  {
    name: 'codex-routine',
    isWanted: hasPattern('routine'),
    tools: ['codex', 'codex-wait'],
    commands: ['rate', 'routines list', 'routines show', 'routines render'],
  },
  { name: 'codex-collab', isWanted: hasPattern('collab'), tools: ['codex-collab'], commands: ['collab'] },
  {
    name: 'codex-supervise',
    isWanted: hasPattern('supervise'),
    tools: ['codex-supervise', 'codex-watch'],
    commands: ['watch wait'],
  },
  { name: 'cerberus', isWanted: hasCerberus, tools: ['codex', 'codex-wait'], commands: ['consensus'] },
  { name: 'codex-analyze', isWanted: hasLoop, commands: ['analyze', 'quota'] },
  { name: 'codex-improve', isWanted: hasLoop, commands: ['suggest'] },
  { name: 'codex-log', isWanted: hasLoop, commands: ['log', 'rate'] },
  { name: 'codex-threads', isWanted: ({ threads }) => threads !== 'off', commands: ['threads'] },
];

const routedSkills = ({ skills }: Choices): string[] => Object.keys(skills).filter((name) => skills[name]?.viaAgent);

function sharedValues(choices: Choices, { tandem, toolPrefix, subagentPrefix }: Naming): TemplateValues {
  const { usageMode, threads } = choices;
  return {
    tandem,
    mcp: toolPrefix,
    reviewer: `${subagentPrefix}codex-reviewer`,
    cerberus: `${subagentPrefix}cerberus`,
    modeNone: usageMode === 'none',
    modeSynergy: usageMode === 'synergy',
    modeAuto: usageMode === 'auto',
    modeMax: usageMode === 'max',
    catalog: threads !== 'off',
    notes: threads === 'full',
    routedRoutines: routedSkills(choices)
      .filter((name) => !SKILLS.some((skill) => skill.name === name))
      .join(', '),
  };
}

/** A skill's own `viaAgent` wins over the context policy. */
function policyOf(skill: string, choices: Choices): Choices['contextPolicy'] {
  const { viaAgent } = skillSettings(choices, skill);
  if (viaAgent === undefined) return choices.contextPolicy;
  return viaAgent ? 'summarize' : 'direct';
}

export function skillTexts(choices: Choices, naming: Naming): NamedText[] {
  return SKILLS.filter(({ isWanted }) => isWanted(choices)).map(({ name, tools = [], commands }) => {
    const allowed = [
      ...tools.map((tool) => naming.toolPrefix + tool),
      ...commands.map((command) => `Bash(${naming.tandem} ${command}:*)`),
    ];
    const values = { ...sharedValues(choices, naming), [policyOf(name, choices)]: true };
    return { name, content: renderAsset(`skills/${name}.md`, { ...values, allowedTools: JSON.stringify(allowed) }) };
  });
}

function reviewerTexts(choices: Choices, naming: Naming): NamedText[] {
  if (choices.contextPolicy === 'direct' && routedSkills(choices).length === 0) return [];
  return (['primary', 'fallback'] as const).map((role) => {
    const { id, reasoning } = choices.model.reviewer[role];
    const name = role === 'primary' ? 'codex-reviewer' : 'codex-reviewer-fallback';
    const values = { name, isFallback: role === 'fallback', model: id && JSON.stringify(id), effort: reasoning };
    return { name, content: renderAsset('agents/codex-reviewer.md', { ...sharedValues(choices, naming), ...values }) };
  });
}

function cerberusTexts(choices: Choices, naming: Naming): NamedText[] {
  const heads = [
    { name: 'cerberus-h1', claudeThinks: true },
    { name: 'cerberus-h2', asksCodex: true },
    { name: 'cerberus-h3', claudeThinks: true, asksCodex: true, both: true },
  ];
  return (hasCerberus(choices) ? heads : []).map((head) => ({
    name: head.name,
    content: renderAsset('agents/cerberus-head.md', { ...sharedValues(choices, naming), ...head }),
  }));
}

export function subagentTexts(choices: Choices, naming: Naming): NamedText[] {
  return [...reviewerTexts(choices, naming), ...cerberusTexts(choices, naming)];
}
