import * as z from 'zod/mini';
import { UserError } from '../system/errors.ts';
import { Store } from '../system/store.ts';
import { validate } from '../system/validate.ts';
import { SANDBOXES, skillNameSchema } from '../system/vocabulary.ts';

const routineSchema = z.looseObject({
  /** The routine's turns are logged with this name as their skill. */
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

export const routineStore = new Store(
  'routines',
  { test: (name) => skillNameSchema.safeParse(name).success },
  routineSchema,
);

export function writeRoutine(routine: Routine): void {
  routineStore.write(validate(skillNameSchema, routine.name, "The routine's name", 'Choose another.'), routine);
}

const VARIABLE = /\{\{\s*([\p{L}\p{N}_-]+)\s*\}\}/gu;

export function requireRoutine(name: string): Routine {
  return routineStore.require(name, 'routine', '"tandem routines list" shows the saved ones.');
}

export function variablesOf({ promptTemplate }: Routine): string[] {
  return [...new Set([...promptTemplate.matchAll(VARIABLE)].map(([, name = '']) => name))];
}

/** Fills in the template in one pass, so a value that itself contains `{{…}}` is not expanded. */
export function renderRoutine(routine: Routine, values = new Map<string, string>()): string {
  const { name, promptTemplate } = routine;
  if (promptTemplate.trim() === '') {
    throw new UserError(
      `The routine "${name}" has no text yet.`,
      `Run "tandem routines save ${name} --template TEXT".`,
    );
  }
  const variables = variablesOf(routine);
  const missing = variables.filter((variable) => !values.has(variable));
  if (missing.length > 0) {
    const flags = missing.map((variable) => `--var ${variable}=VALUE`).join(' ');
    throw new UserError(`The routine "${name}" needs ${missing.join(', ')}.`, `Add ${flags}.`);
  }
  const unknown = [...values.keys()].find((variable) => !variables.includes(variable));
  if (unknown !== undefined) {
    throw new UserError(
      `The routine "${name}" has no variable "${unknown}".`,
      `It takes ${variables.join(', ') || 'none'}.`,
    );
  }
  return promptTemplate.replace(VARIABLE, (_, variable: string) => values.get(variable) ?? '');
}
