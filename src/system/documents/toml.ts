// Edits valid TOML as text, so that every other byte stays, comments included. The libraries that patch TOML do not
// keep them: on removing an entry they also drop blank lines or the comment above it.

import { parse, stringify } from 'smol-toml';

export const parseToml = (text: string): Record<string, unknown> => parse(text.replace(/^\ufeff/, ''));

export const lineEndOf = (text: string): string => (text.includes('\r\n') ? '\r\n' : '\n');

/** The path of the one empty table that the line defines. The parser takes care of quoted and dotted keys. */
function keysOf(line: string): string[] {
  const keys: string[] = [];
  for (let [entry] = Object.entries(parseToml(line)); entry; [entry] = Object.entries(entry[1] as object)) {
    keys.push(entry[0]);
  }
  return keys;
}

const STRING = String.raw`"""(?:\\[^]|[^\\])*?"{3,5}|'''[^]*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'`;
const TOKEN = new RegExp(String.raw`${STRING}|#[^\r\n]*|[\w-]+|[^]`, 'g');

/** A table's header, or a key with its value. */
interface Statement {
  /** The table that it stands in, or that it opens. */
  table: string[];
  /** Its whole path, the table included. */
  path: string[];
  start: number;
  /** Absent for a header. */
  valueStart?: number;
  end: number;
}

/** The tokens of each statement, without spaces and comments. */
function tokenGroups(text: string): RegExpExecArray[][] {
  const groups: RegExpExecArray[][] = [[]];
  let depth = 0;
  for (const token of text.matchAll(TOKEN)) {
    const [word] = token;
    if (word === '[' || word === '{') depth++;
    if (word === ']' || word === '}') depth--;
    if (word === '\n' && depth === 0) groups.push([]);
    else if (!/^[\s#]/.test(word)) groups.at(-1)?.push(token);
  }
  return groups;
}

function statementsOf(text: string): Statement[] {
  let table: string[] = [];
  return tokenGroups(text).flatMap((tokens): Statement[] => {
    const [first, last] = [tokens[0], tokens.at(-1)];
    if (!first || !last) return [];
    const [start, end] = [first.index, last.index + last[0].length];
    if (first[0] === '[') {
      table = keysOf(text.slice(start, end).replace(/^\[\[(.*)\]\]$/, '[$1]'));
      return [{ table, path: table, start, end }];
    }
    const valueStart = tokens[tokens.findIndex(([word]) => word === '=') + 1]?.index;
    return [{ table, path: [...table, ...keysOf(`${text.slice(start, valueStart)}{}`)], start, valueStart, end }];
  });
}

const startsWith = (path: string[], prefix: string[]): boolean => prefix.every((key, depth) => path[depth] === key);
const isSame = (a: string[], b: string[]): boolean => a.length === b.length && startsWith(a, b);

const statementAt = (text: string, path: string[]): Statement | undefined =>
  statementsOf(text).find((statement) => statement.valueStart !== undefined && isSame(statement.path, path));

/** The inline table that holds the key or would hold it, if there is one. */
export function inlineTableAround(text: string, path: string[]): string[] | undefined {
  return statementsOf(text).find(
    (statement) =>
      text[statement.valueStart ?? -1] === '{' &&
      statement.path.length < path.length &&
      startsWith(path, statement.path),
  )?.path;
}

export const tomlLiteral = (value: unknown): string => stringify({ value }).slice('value = '.length).trim();

/** The key's value as it is spelled in the file. */
export function literalAt(text: string, path: string[]): string | undefined {
  const statement = statementAt(text, path);
  return statement && text.slice(statement.valueStart, statement.end);
}

export function withLiteral(text: string, path: string[], literal: string): string {
  const statement = statementAt(text, path);
  return statement ? text.slice(0, statement.valueStart) + literal + text.slice(statement.end) : text;
}

const endOfLine = (text: string, from: number): number => from + text.slice(from).search(/\r?\n|$/);

export function withKey(text: string, path: string[], value: unknown): string {
  if (statementAt(text, path)) return withLiteral(text, path, tomlLiteral(value));
  const parent = path.slice(0, -1);
  const lineIn = (table: string[]): string => {
    const keys = path.slice(table.length).map((key) => (/^[\w-]+$/.test(key) ? key : tomlLiteral(key)));
    return `${keys.join('.')} = ${tomlLiteral(value)}`;
  };
  const sibling = statementsOf(text).findLast(
    ({ table, path }) => startsWith(parent, table) && startsWith(path, parent),
  );
  if (sibling) {
    const at = endOfLine(text, sibling.end);
    return text.slice(0, at) + lineEndOf(text) + lineIn(sibling.table) + text.slice(at);
  }
  if (parent.length > 0) return withTable(text, parent, { [path.at(-1) ?? '']: value });
  // Editors look for a directive such as "#:schema" on the first line.
  const [head = ''] = text.match(/^\ufeff?(#:[^\n]*\n)*/) ?? [];
  return head + lineIn([]) + lineEndOf(text) + text.slice(head.length);
}

/** A comment on the key's line stays. */
export function withoutKey(text: string, path: string[]): string {
  const statement = statementAt(text, path);
  if (!statement) return text;
  const [before, after] = [text.slice(0, statement.start), text.slice(statement.end)];
  if (/^[ \t]*#/.test(after)) return before + after.trimStart();
  const isLastLine = !after.includes('\n');
  return isLastLine
    ? before.replace(/(\r?\n)?[ \t]*$/, '')
    : before.replace(/[ \t]*$/, '') + after.replace(/^.*\r?\n/, '');
}

export function withTable(text: string, path: string[], table: object): string {
  const nested = path.reduceRight((inner: object, key) => ({ [key]: inner }), table);
  const block = `${text === '' ? '' : '\n'}${stringify(nested).trim()}\n`;
  return text + block.replaceAll('\n', lineEndOf(text));
}

/** Takes out the table and those below it. Comments that follow one belong to whatever comes next, and stay. */
export function withoutTable(text: string, path: string[]): string {
  const statements = statementsOf(text);
  const header = statements.find(({ table }) => startsWith(table, path));
  if (!header) return text;
  const next = statements.find(({ start, table }) => start > header.start && !startsWith(table, path));
  const { end } = statements.findLast(({ start }) => start < (next?.start ?? text.length)) ?? header;
  const before = text.slice(0, header.start).replace(/[ \t]*$/, '');
  return withoutTable(closeGap(before, text.slice(end).replace(/^[^\n]*\n?/, '')), path);
}

/** Joins the text around a removed table, without the line break that `withTable` put before it. */
function closeGap(before: string, after: string): string {
  const blankLine = /(?<=^\ufeff?|\n)[ \t]*\r?\n$/;
  if (blankLine.test(before)) return before.replace(blankLine, '') + after;
  // With no blank line above the table, it was added to a file that had no final line break.
  if (after === '') return before.replace(/\r?\n$/, '');
  // The next table takes this one's place, so that its own removal restores that.
  return before + after.replace(/^\r?\n(?=[ \t]*\[)/, '');
}

/** Takes one `[[table]]` out of a list of them, with the blank line above it. */
export function withoutListedTable(text: string, path: string[], index: number): string {
  const statements = statementsOf(text);
  const headers = statements.filter(({ valueStart }) => valueStart === undefined);
  const header = headers.filter((other) => isSame(other.path, path))[index];
  if (!header) return text;
  const next = headers[headers.indexOf(header) + 1]?.start ?? text.length;
  const { end } = statements.findLast(({ start }) => start < next) ?? header;
  return text.slice(0, header.start).replace(/(?<=^|\n)\r?\n$/, '') + text.slice(end).replace(/^\r?\n/, '');
}
