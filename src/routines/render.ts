import { UserError } from '../system/errors.ts';
import { type Routine, readRoutine } from './store.ts';

const VARIABLE = /\{\{\s*([\p{L}\p{N}_-]+)\s*\}\}/gu;

export function requireRoutine(name: string): Routine {
  const routine = readRoutine(name);
  if (routine) return routine;
  throw new UserError(`There is no routine "${name}".`, '"tandem routines list" shows the saved ones.');
}

export function variablesOf({ promptTemplate }: Routine): string[] {
  return [...new Set([...promptTemplate.matchAll(VARIABLE)].map(([, name = '']) => name))];
}

/** Values are put in once, so one that looks like a variable stays as it is. */
export function renderRoutine(routine: Routine, values: Map<string, string>): string {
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
