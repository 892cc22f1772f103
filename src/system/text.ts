import { stripVTControlCharacters } from 'node:util';

/** `grouped(12345)` is "12,345". */
export function grouped(amount: number): string {
  return String(Math.round(amount)).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** Two figures, which is all that an estimate deserves: "870", "41k", "1.2M". */
export function roughly(amount: number, figures = 2): string {
  const rounded = Number(amount.toPrecision(figures));
  if (rounded >= 1e9) return `${rounded / 1e9}B`;
  if (rounded >= 1e6) return `${rounded / 1e6}M`;
  return rounded >= 1e3 ? `${rounded / 1e3}k` : String(Math.round(rounded));
}

export function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

/** Keeps stored or foreign text from steering the terminal. Line breaks and tabs stay. */
export function printable(text: string): string {
  return stripVTControlCharacters(text)
    .replaceAll('\r\n', '\n')
    .replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, ' ');
}

/** Orders dates and ids. The first `localeCompare` takes a twentieth of a daily command. */
export const compareText = (a: string, b: string): number => Number(a > b) - Number(a < b);

export function oneLine(text: string): string {
  return printable(text).replace(/\s+/g, ' ').trim();
}

export function truncate(text: string, maxLength: number): string {
  return text.length <= maxLength ? text : `${pageOf(text, 0, maxLength - 1)}…`;
}

/** Up to `length` characters from `offset`. A page that another follows never ends in half a character. */
export function pageOf(text: string, offset: number, length: number): string {
  const page = text.slice(offset, offset + length);
  return offset + length < text.length ? page.replace(/[\ud800-\udbff]$/, '') : page;
}

/** `count(3, 'turn')` is "3 turns". */
export function count(amount: number, singular: string, plural = `${singular}s`): string {
  return `${String(amount).replace(/\B(?=(\d{3})+$)/g, ',')} ${amount === 1 ? singular : plural}`;
}

/** One argument of a POSIX shell command. */
export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
