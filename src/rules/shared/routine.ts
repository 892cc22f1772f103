import { type Routine, routineFile } from '../../routines/store.ts';
import type { Fix } from '../rule.ts';

/** Tandem never saw the prompt, so the routine starts empty. */
export function blankRoutine(routine: Pick<Routine, 'name' | 'fingerprint' | 'tag'>): Fix {
  return {
    changes: [{ kind: 'routine', name: routine.name, from: null, to: { ...routine, promptTemplate: '' } }],
    step: `Write the prompt into "promptTemplate" in ${routineFile(routine.name)}.`,
  };
}
