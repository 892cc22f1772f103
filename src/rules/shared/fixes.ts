import type { Change } from '../../config/change.ts';
import { keyForSkill, valueAt } from '../../config/keys.ts';
import type { SettingKey } from '../../config/list.ts';
import { type Routine, routineStore } from '../../config/routines.ts';
import type { Config } from '../../config/store.ts';
import { WEIGHTS } from '../../log/weights.ts';
import { EFFORTS, type Effort, skillNameSchema } from '../../system/vocabulary.ts';
import type { Fix } from '../rule.ts';

export const PRIMARY_EFFORT = 'model.codex.primary.reasoning';
export const PRIMARY_MODEL = 'model.codex.primary.id';

/** The share of reasoning that one step of effort less is assumed to save. It affects only the estimated saving. */
export const SAVED_REASONING = 1 / 3;
/** Reasoning is charged as output. */
export const REASONING = { agent: 'codex', weight: WEIGHTS.codex.output } as const;

/**
 * A change of a skill's own setting, or of the global one when there is no skill. `from` is what config.json holds
 * rather than the default, so that an undo restores the file.
 */
export function setting({ stored }: Config, name: SettingKey, to: unknown, skill: string | null = null): Change {
  const key = keyForSkill(name, skill);
  return { kind: 'setting', key, from: valueAt(stored, key) ?? null, to };
}

/** A row can name any text as its skill, but only a valid name can be a key in config.json. */
export function canHaveSettings({ skill }: { skill: string | null }): boolean {
  return skill === null || skillNameSchema.safeParse(skill).success;
}

/** The next lower effort, but never one below `low`, because many models refuse those. */
export function oneStepDown(effort: string | null | undefined): Effort | undefined {
  const level = EFFORTS.indexOf(effort as Effort);
  return level > EFFORTS.indexOf('low') ? EFFORTS[level - 1] : undefined;
}

/** A fix that makes a routine with no text. Tandem stores no prompts, so the user has to write it. */
export function blankRoutine(routine: Pick<Routine, 'name' | 'fingerprint' | 'tag'>): Fix {
  return {
    changes: [{ kind: 'routine', name: routine.name, from: null, to: { ...routine, promptTemplate: '' } }],
    step: `Write the prompt into "promptTemplate" in ${routineStore.path(routine.name)}.`,
  };
}
