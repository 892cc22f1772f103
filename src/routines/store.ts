import { rmSync } from 'node:fs';
import * as z from 'zod/mini';
import { type Collection, collect, listFolder, readJson, writeJson } from '../system/files.ts';
import { tandemPath } from '../system/paths.ts';
import { validate } from '../system/validate.ts';
import { SANDBOXES, skillNameSchema } from '../system/vocabulary.ts';

const routineSchema = z.looseObject({
  /** Also the skill that its turns are logged under. */
  name: skillNameSchema,
  /** The prompt, with `{{variable}}` placeholders. Empty until the user fills it in. */
  promptTemplate: z._default(z.string(), ''),
  sandbox: z.optional(z.enum(SANDBOXES)),
  createdAt: z.optional(z.string()),
  /** The repeated prompt or the tag that a rule made this routine for. */
  fingerprint: z.optional(z.string()),
  tag: z.optional(z.string()),
});

export type Routine = z.infer<typeof routineSchema>;

export function routineFile(name: string): string {
  validate(skillNameSchema, name, "The routine's name", 'Choose another.');
  return tandemPath('routines', `${name}.json`);
}

export function readRoutine(name: string): Routine | undefined {
  return readJson(routineFile(name), routineSchema);
}

export function readRoutines(): Collection<Routine> {
  const files = listFolder(tandemPath('routines')).filter((name) => name.endsWith('.json'));
  return collect(files, (name) => readJson(tandemPath('routines', name), routineSchema));
}

export function writeRoutine(routine: Routine): void {
  writeJson(routineFile(routine.name), routine);
}

export function removeRoutine(name: string): void {
  rmSync(routineFile(name), { force: true });
}
