import { UserError } from '../system/errors.ts';
import { OLDER_THREAD_LIST } from '../system/older-spellings.ts';
import { truncate } from '../system/text.ts';

export function isUuid(text: string): boolean {
  return /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(text);
}

/** An id is a file name, so it has no separator. */
export function isThreadId(text: string): boolean {
  return /^(?!\.+$)[\w.-]{1,128}$/.test(text) && text.toLowerCase() !== OLDER_THREAD_LIST;
}

/** The id as it is stored. The agents take a UUID in either case and report it in lower case. */
export function canonicalThreadId(text: string): string {
  if (isThreadId(text)) return isUuid(text) ? text.toLowerCase() : text;
  throw new UserError(
    `"${truncate(text, 60)}" is not a thread id.`,
    'An id has up to 128 letters, digits and _ . - ; "tandem threads list" shows the known ones.',
  );
}
