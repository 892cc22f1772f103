import { type Settings, skillSettings } from '../../config/settings.ts';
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

const hasPattern = (pattern: Settings['patterns'][number]) => (settings: Settings) =>
  settings.patterns.includes(pattern);
const hasCerberus = ({ cerberus }: Settings): boolean => cerberus === 'on';
const hasLoop = ({ improvementLoop }: Settings): boolean => improvementLoop !== 'off';

/** When each skill is installed. Its text is `assets/skills/<name>.md`. */
const SKILLS: Record<string, (settings: Settings) => boolean> = {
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

const routedSkills = ({ skills }: Settings): string[] => Object.keys(skills).filter((name) => skills[name]?.viaAgent);

function sharedValues(settings: Settings, { tandem, toolPrefix, subagentPrefix }: Naming): TemplateValues {
  const { usageMode, threads } = settings;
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
    routedRoutines: routedSkills(settings)
      .filter((name) => !Object.hasOwn(SKILLS, name))
      .join(', '),
  };
}

/** A skill's own `viaAgent` wins over the context policy. */
function policyOf(skill: string, settings: Settings): Settings['contextPolicy'] {
  const { viaAgent } = skillSettings(settings, skill);
  if (viaAgent === undefined) return settings.contextPolicy;
  return viaAgent ? 'summarize' : 'direct';
}

export function skillTexts(settings: Settings, naming: Naming): NamedText[] {
  return Object.entries(SKILLS).flatMap(([name, isWanted]) => {
    const values = { ...sharedValues(settings, naming), [policyOf(name, settings)]: true };
    return isWanted(settings) ? { name, content: renderAsset(`skills/${name}.md`, values) } : [];
  });
}

function reviewerTexts(settings: Settings, naming: Naming): NamedText[] {
  if (settings.contextPolicy === 'direct' && routedSkills(settings).length === 0) return [];
  return (['primary', 'fallback'] as const).map((role) => {
    const { id, reasoning } = settings.model.reviewer[role];
    const name = role === 'primary' ? 'codex-reviewer' : 'codex-reviewer-fallback';
    const values = { name, isFallback: role === 'fallback', model: id && JSON.stringify(id), effort: reasoning };
    return { name, content: renderAsset('agents/codex-reviewer.md', { ...sharedValues(settings, naming), ...values }) };
  });
}

function cerberusTexts(settings: Settings, naming: Naming): NamedText[] {
  const heads = [
    { name: 'cerberus-h1', claudeThinks: true },
    { name: 'cerberus-h2', asksCodex: true },
    { name: 'cerberus-h3', claudeThinks: true, asksCodex: true, both: true },
  ];
  return (hasCerberus(settings) ? heads : []).map((head) => ({
    name: head.name,
    content: renderAsset('agents/cerberus-head.md', { ...sharedValues(settings, naming), ...head }),
  }));
}

export function subagentTexts(settings: Settings, naming: Naming): NamedText[] {
  return [...reviewerTexts(settings, naming), ...cerberusTexts(settings, naming)];
}
