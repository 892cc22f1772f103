import type { Change } from '../../config/change.ts';
import { valueAt } from '../../config/keys.ts';
import type { Routine } from '../../config/routines.ts';
import { routineStore } from '../../config/routines.ts';
import type { Config } from '../../config/store.ts';
import { EFFORTS, type Effort, skillNameSchema } from '../../system/vocabulary.ts';
import type { Fix } from '../rule.ts';

export const PRIMARY_EFFORT = 'model.codex.primary.reasoning';
export const PRIMARY_MODEL = 'model.codex.primary.id';

/** `from` is what the file holds and not the default, so that an undo restores the file. */
export function setting({ stored }: Config, key: string, to: unknown): Change {
  return { kind: 'setting', key, from: valueAt(stored, key) ?? null, to };
}

/** The skill's own setting, or the global one for turns that have no skill. */
export function skillKey(skill: string | null, name: string, globalKey = name): string {
  return skill === null ? globalKey : `skills.${skill}.${name}`;
}

/** codex-on-claude logged any text as a skill, and only a proper name can have settings. */
export function canHaveSettings({ skill }: { skill: string | null }): boolean {
  return skill === null || skillNameSchema.safeParse(skill).success;
}

/** Stops at `low`: many models refuse the levels below it. */
export function oneStepDown(effort: string | null | undefined): Effort | undefined {
  const level = EFFORTS.indexOf(effort as Effort);
  return level > EFFORTS.indexOf('low') ? EFFORTS[level - 1] : undefined;
}

/** Tandem never saw the prompt, so the routine starts empty. */
export function blankRoutine(routine: Pick<Routine, 'name' | 'fingerprint' | 'tag'>): Fix {
  return {
    changes: [{ kind: 'routine', name: routine.name, from: null, to: { ...routine, promptTemplate: '' } }],
    step: `Write the prompt into "promptTemplate" in ${routineStore.path(routine.name)}.`,
  };
}
