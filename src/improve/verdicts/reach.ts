import { changesSetup, type SettingChange, settingOf, unreachedTurns } from '../../config/change.ts';
import type { Settings } from '../../config/settings.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import { reaches } from '../trials/arms.ts';

/** The turns that a change of settings can affect. */
export interface Reach {
  /** Absent for a global setting, which reaches every skill but those that have their own. */
  skill?: string;
  exceptSkills: string[];
  isCodexOnly: boolean;
  /** Set to take in all of this agent's turns, and not only delegations. */
  agent?: AgentName;
  /** The setting works through installed hooks or skills, so it also reaches turns that Tandem does not run. */
  isGated: boolean;
  unreachedTurns: number;
  /** The new model or effort, which only new threads get. Null where the setting was removed. */
  kept?: { effort?: string | null; model?: string | null };
}

/** An agent's own setting holds for every skill, whoever runs the turn, and in the user's own sessions too. */
export const wholeAgent = (agent?: AgentName): Reach => ({
  exceptSkills: [],
  isCodexOnly: false,
  isGated: true,
  unreachedTurns: 0,
  agent,
});

export function reachOf(changes: SettingChange[], { skills }: Settings): Reach {
  const settings = changes.map((change) => ({ ...settingOf(change), to: change.to }));
  const [skill, ...otherSkills] = new Set(settings.map((setting) => setting.skill));
  const kept = settings.flatMap(({ keptAs, to }) => (keptAs ? [[keptAs, to]] : []));
  const hasOwn = (own: Record<string, unknown>): boolean =>
    settings.every(({ skill, perSkill }) => skill === undefined && perSkill && own[perSkill.name] !== undefined);
  return {
    skill: otherSkills.length === 0 ? skill : undefined,
    exceptSkills: Object.entries(skills).flatMap(([name, own]) => (hasOwn(own) ? name : [])),
    isCodexOnly: settings.every(({ agent }) => agent === 'codex'),
    isGated: changes.some(changesSetup),
    unreachedTurns: unreachedTurns(changes),
    kept: kept.length > 0 ? Object.fromEntries(kept) : undefined,
  };
}

export function overlap(a: Pick<Reach, 'skill' | 'exceptSkills'>, b: Pick<Reach, 'skill' | 'exceptSkills'>): boolean {
  if (a.skill !== undefined) return reaches(b, a.skill);
  return b.skill === undefined || reaches(a, b.skill);
}
