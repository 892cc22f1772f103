import * as z from 'zod/mini';
import english from 'zod/v4/locales/en.js';
import { orUndefined, UserError } from './errors.ts';

z.config(english());

/** Checks outside data. `what` names it in the error, and `hint` is the way out. */
export function validate<T>(schema: z.ZodMiniType<T>, value: unknown, what: string, hint: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const faults = result.error.issues.slice(0, 3).map(({ path, message }) => {
    const reason = message.replace(/^Invalid (input|option): /, '');
    return path.length > 0 ? `${path.join('.')}: ${reason}` : reason;
  });
  throw new UserError(`${what} is not valid (${faults.join('; ')}).`, hint);
}

/** For text from a program that we do not control, where a line of another shape is normal. */
export function parseJsonAs<T>(schema: z.ZodMiniType<T>, text: string): T | undefined {
  return orUndefined(() => schema.safeParse(JSON.parse(text)).data);
}

/** For what an agent writes or passes on unchecked: a field of the wrong type is as good as absent. */
export const lenient = <Schema extends z.ZodMiniType>(schema: Schema) => z.catch(z.optional(schema), undefined);

/** The type of a loose object without its index signature, so that a misspelt field does not compile. */
export type Declared<T> = { [Key in keyof T as string extends Key ? never : Key]: T[Key] };
