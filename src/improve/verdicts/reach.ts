import { type Change, changesSetup, unreachedTurns } from '../../config/change.ts';
import type { Choices, SkillSettings } from '../../config/choices.ts';
import { findSetting } from '../../config/keys.ts';
import { collect } from '../../system/files.ts';
import { reaches } from '../trials/arms.ts';

/** The turns that a change of settings can affect. */
export interface Reach {
  /** Absent for a global setting, which reaches every skill but those that have their own. */
  skill?: string;
  exceptSkills: string[];
  isCodexOnly: boolean;
  /** The gate enforces the setting, so it also reaches turns that Tandem does not run. */
  isGated: boolean;
  unreachedTurns: number;
  /** The new values of what a thread keeps from its first turn; null where the choice went back to the agent. */
  kept?: { effort?: string | null; model?: string | null };
}

export type SettingChange = Extract<Change, { kind: 'setting' }>;

/** What a skill's settings call the global ones. */
const SKILL_NAMES: Record<string, keyof SkillSettings> = {
  'model.codex.primary.id': 'model',
  'model.codex.primary.reasoning': 'effort',
  contextPolicy: 'viaAgent',
};

/** Leaves out a key that is no setting, so that one edited decision cannot stop the report. */
export function settingChanges(changes: Change[]): SettingChange[] {
  const settings = changes.filter((change) => change.kind === 'setting');
  return settings.filter(({ key }) => collect([key], findSetting).items.length > 0);
}

export function reachOf(changes: SettingChange[], { skills }: Choices): Reach {
  const settings = changes.map(({ key, to }) => {
    const [group, skill, name] = findSetting(key).path;
    return group === 'skills' ? { skill, name: name ?? '', to } : { name: SKILL_NAMES[key] ?? key, to };
  });
  const [skill, ...otherSkills] = new Set(settings.map((setting) => setting.skill));
  const kept = settings.filter(({ name }) => name === 'effort' || name === 'model');
  const hasOwn = (own: SkillSettings): boolean =>
    settings.every((setting) => setting.skill === undefined && own[setting.name] !== undefined);
  return {
    skill: otherSkills.length === 0 ? skill : undefined,
    exceptSkills: Object.entries(skills).flatMap(([name, own]) => (hasOwn(own) ? name : [])),
    isCodexOnly: changes.every(({ key }) => key.startsWith('model.codex.')),
    isGated: changes.some(changesSetup),
    unreachedTurns: unreachedTurns(changes),
    kept: kept.length > 0 ? Object.fromEntries(kept.map(({ name, to }) => [name, to])) : undefined,
  };
}

export function overlap(a: Pick<Reach, 'skill' | 'exceptSkills'>, b: Pick<Reach, 'skill' | 'exceptSkills'>): boolean {
  if (a.skill !== undefined) return reaches(b, a.skill);
  return b.skill === undefined || reaches(a, b.skill);
}
