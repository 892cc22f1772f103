import { UserError } from '../system/errors.ts';
import { count } from '../system/text.ts';

const MAX_NOTE_CHARS = 10_000;

/** For every text that a person or skill stores on purpose: a title, note, goal or reason. */
export function checkedNote(text: string): string {
  if (text.length <= MAX_NOTE_CHARS) return text;
  throw new UserError(
    `The text has ${count(text.length, 'character')}, over the limit of ${count(MAX_NOTE_CHARS, 'character')}.`,
    'Nothing was stored; shorten it.',
  );
}
