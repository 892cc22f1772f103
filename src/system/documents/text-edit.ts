// A patch of one hunk: what is left of two texts without their common prefix and suffix. It lets an undo restore
// spelling and layout, and not only a value.

import * as z from 'zod/mini';

/** Each place is tried with a parser, so a short text that occurs all over a file is not looked for everywhere. */
const MAX_PLACES = 50;

export const textEditSchema = z.object({
  /** How many characters stand before the edit, and how many after it. */
  head: z.int(),
  tail: z.int(),
  from: z.string(),
  to: z.string(),
});

export type TextEdit = z.infer<typeof textEditSchema>;

export function editBetween(before: string, after: string): TextEdit {
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  return { head, tail, from: before.slice(head, before.length - tail), to: after.slice(head, after.length - tail) };
}

/** The text with the edit made at each place that it may have moved to, the likeliest first. */
export function possibleResults(text: string, { head, tail, from, to }: TextEdit): string[] {
  const found: number[] = [];
  for (let at = from ? text.indexOf(from) : -1; at >= 0; at = text.indexOf(from, at + 1)) found.push(at);
  found.sort((a, b) => Math.abs(a - head) - Math.abs(b - head));
  return [...new Set([head, text.length - tail - from.length, ...found])]
    .filter((at) => at >= 0 && at <= text.length && text.startsWith(from, at))
    .slice(0, MAX_PLACES)
    .map((at) => text.slice(0, at) + to + text.slice(at + from.length));
}
