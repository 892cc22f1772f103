// Adds and removes one table of a TOML file as text, so that every other byte stays, comments included.
// The libraries that patch TOML do not: on removing an entry they also drop blank lines or the comment above it.
import { parse, stringify } from 'smol-toml';

export const parseToml = (text: string): Record<string, unknown> => parse(text.replace(/^\ufeff/, ''));

export const lineEndOf = (text: string): string => (text.includes('\r\n') ? '\r\n' : '\n');

export function withTable(text: string, path: string[], table: object): string {
  const nested = path.reduceRight((inner: object, key) => ({ [key]: inner }), table);
  const block = `${text === '' ? '' : '\n'}${stringify(nested).trim()}\n`;
  return text + block.replaceAll('\n', lineEndOf(text));
}

function parses(text: string): boolean {
  try {
    return parseToml(text) !== undefined;
  } catch {
    return false;
  }
}

/** The path of the one empty table that the line defines. */
export function keysOf(line: string): string[] {
  const keys: string[] = [];
  for (let [entry] = Object.entries(parseToml(line)); entry; [entry] = Object.entries(entry[1] as object)) {
    keys.push(entry[0]);
  }
  return keys;
}

/** The keys in a line that is a table's header. */
const headerKeys = (line: string): string[] | undefined =>
  /^\s*\[/.test(line) && parses(line) ? keysOf(line) : undefined;

/** Takes out the table and those below it. Comments that follow one belong to whatever comes next, and stay. */
export function withoutTable(text: string, path: string[]): string {
  const bom = text.startsWith('\ufeff') ? '\ufeff' : '';
  const lines = text.slice(bom.length).split(/(?<=\n)/);
  const kept: string[] = [];
  let between: string[] = [];
  let isInside = false;
  let wasAppended = false;
  for (const [index, line] of lines.entries()) {
    const keys = headerKeys(line);
    const isOurs = keys !== undefined && path.every((key, depth) => keys[depth] === key);
    // A line of a long string or array can look like a header, but the text before it is then unfinished.
    if (keys && isOurs !== isInside && parses(lines.slice(0, index).join(''))) {
      // The next table takes this one's place, so that its own removal can restore a missing final line break.
      if (!isOurs && !(wasAppended && between.join('').match(/^\r?\n$/))) kept.push(...between);
      wasAppended = isOurs && kept.at(-1)?.trim() !== '';
      if (isOurs && !wasAppended) kept.pop();
      isInside = isOurs;
      between = [];
    }
    if (!isInside) kept.push(line);
    else between = /^\s*(#|$)/.test(line) ? [...between, line] : [];
  }
  const rest = bom + [...kept, ...between].join('');
  // A file with no final line break got one before the table.
  return isInside && wasAppended && between.length === 0 ? rest.replace(/\r?\n$/, '') : rest;
}
