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

const hasPattern = (pattern: Choices['patterns'][number]) => (choices: Choices) => choices.patterns.includes(pattern);
const hasCerberus = ({ cerberus }: Choices): boolean => cerberus === 'on';
const hasLoop = ({ improvementLoop }: Choices): boolean => improvementLoop !== 'off';

/** When each skill is installed. Its text is `assets/skills/<name>.md`. */
const SKILLS: Record<string, (choices: Choices) => boolean> = {
  'codex-review': hasPattern('review'),
  'codex-followup': hasPattern('followup'),
  'codex-resume': hasPattern('followup'),
  'codex-fix': hasPattern('fix'),
  'codex-routine': hasPattern('routine'),
  'codex-collab': hasPattern('collab'),
  'codex-supervise': hasPattern('supervise'),
  cerberus: hasCerberus,
  'codex-analyze': hasLoop,
  'codex-improve': hasLoop,
  'codex-log': hasLoop,
  'codex-threads': ({ threads }) => threads !== 'off',
};

const routedSkills = ({ skills }: Choices): string[] => Object.keys(skills).filter((name) => skills[name]?.viaAgent);

function sharedValues(choices: Choices, { tandem, toolPrefix, subagentPrefix }: Naming): TemplateValues {
  const { usageMode, threads } = choices;
  return {
    tandem,
    tandemInJson: JSON.stringify(tandem).slice(1, -1),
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
      .filter((name) => !Object.hasOwn(SKILLS, name))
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
  return Object.entries(SKILLS).flatMap(([name, isWanted]) => {
    const values = { ...sharedValues(choices, naming), [policyOf(name, choices)]: true };
    return isWanted(choices) ? { name, content: renderAsset(`skills/${name}.md`, values) } : [];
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
