// Edits one key of a settings file. An edit counts only if a parser agrees that it changed that key and nothing else.

import { isDeepStrictEqual } from 'node:util';
import { orUndefined, UserError } from '../errors.ts';
import { JsonDocument } from './json-document.ts';
import { isSameValue, isTree, parseSettings, type SettingsDocument, valueIn } from './settings-document.ts';
import { possibleResults, type TextEdit } from './text-edit.ts';
import {
  inlineTableAround,
  lineEndOf,
  literalAt,
  tomlLiteral,
  withKey,
  withLiteral,
  withoutKey,
  withoutListedTable,
  withoutTable,
  withTable,
} from './toml.ts';

/** Leaves out the key, and the tables above it if they hold nothing else. */
function restOf(tree: unknown, [key, ...deeper]: string[]): unknown {
  if (key === undefined) return undefined;
  if (!isTree(tree)) return tree;
  const entries = Object.entries(tree).map(([name, value]) => [name, name === key ? restOf(value, deeper) : value]);
  const kept = entries.filter(([, value]) => value !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** The first candidate text that parses, gives the key a value that `fits`, and leaves every other key as it was. */
function firstVerified(
  document: SettingsDocument,
  path: string[],
  fits: (value: unknown) => boolean,
  texts: string[],
): string | undefined {
  const rest = restOf(parseSettings(document), path);
  return texts.find((text) => {
    const tree = orUndefined(() => parseSettings({ ...document, text }));
    return tree && fits(valueIn(tree, path)) && isDeepStrictEqual(restOf(tree, path), rest);
  });
}

function refuse({ file, syntax, text = '' }: SettingsDocument, path: string[]): never {
  const inline = syntax === 'toml' && inlineTableAround(text, path)?.join('.');
  if (inline) {
    throw new UserError(
      `${file} defines ${inline} as an inline table, which Tandem does not edit.`,
      `Nothing was changed; write it as a table, [${path.slice(0, -1).join('.')}], or make the change by hand.`,
    );
  }
  throw new UserError(
    `Tandem cannot edit ${path.join('.')} in ${file} without changing something else.`,
    'Nothing was changed; make the change by hand.',
  );
}

/** `kept` are the objects and lists that stay although an edit leaves them empty. */
const jsonOf = (text: string, kept: string[][]): JsonDocument =>
  new JsonDocument(
    text.trim() ? text : '{}\n',
    kept.map((path) => JSON.stringify(path)),
  );

function editedJson(text: string, path: string[], value: unknown, keepsParent: boolean): string {
  const document = jsonOf(text, keepsParent ? [path.slice(0, -1)] : []);
  if (value === null) document.remove(path);
  else if (document.textAt(path) === undefined) document.add(path, value);
  else document.replace(path, value);
  return document.text;
}

function edited({ syntax, text = '' }: SettingsDocument, path: string[], value: unknown, keepsParent: boolean): string {
  if (syntax === 'json') return editedJson(text, path, value, keepsParent);
  return value === null ? withoutKey(text, path) : withKey(text, path, value);
}

const replayed = ({ text = '' }: SettingsDocument, edit?: TextEdit): string[] =>
  edit ? possibleResults(text, edit) : [];

/**
 * The text with the key set, or unset if `value` is null. `preferred` is a recorded edit, such as an undo, which is
 * replayed if it has that effect, so that the user's spelling comes back.
 */
export function withSetting(
  document: SettingsDocument,
  path: string[],
  value: unknown,
  preferred?: TextEdit,
  keepsParent = false,
): string {
  const fits = (found: unknown): boolean => isDeepStrictEqual(found, value);
  return (
    firstVerified(document, path, fits, replayed(document, preferred)) ??
    firstVerified(document, path, fits, [edited(document, path, value, keepsParent)]) ??
    refuse(document, path)
  );
}

/** The TOML text with this table in place of the present one, or with none. Undefined where that is written inline. */
export function withWholeTable(document: SettingsDocument, path: string[], table?: object): string | undefined {
  const cleared = withoutTable(document.text ?? '', path);
  const fits = (found: unknown): boolean => isSameValue(found, table ?? null);
  return firstVerified(document, path, fits, [table ? withTable(cleared, path, table) : cleared]);
}

/** Adds `to` to a list, or takes `from` out of it. The rest is as for `withSetting`. */
interface ElementEdit {
  from: unknown;
  to: unknown;
  textEdit?: TextEdit;
  keepsParent?: boolean;
  keepsList?: boolean;
}

function editedList({ syntax, text = '' }: SettingsDocument, path: string[], at: number, edit: ElementEdit): string {
  const { to, keepsParent, keepsList } = edit;
  if (syntax === 'toml') return to === null ? withoutListedTable(text, path, at) : withTable(text, path, [to]);
  const json = jsonOf(text, [...(keepsParent ? [path.slice(0, -1)] : []), ...(keepsList ? [path] : [])]);
  if (to === null) json.remove([...path, at]);
  else json.add([...path, at], to);
  return json.text;
}

/** The other elements keep their place and spelling, and of equal ones only the last is taken out. */
export function withElement(document: SettingsDocument, path: string[], edit: ElementEdit): string {
  const { from, to, textEdit, keepsList } = edit;
  const list = valueIn(parseSettings(document), path) ?? [];
  if (!Array.isArray(list)) refuse(document, path);
  const at = to === null ? list.findLastIndex((element) => isSameValue(element, from)) : list.length;
  const wanted = to === null ? list.filter((_, index) => index !== at) : [...list, to];
  const fits = (found: unknown): boolean => isSameValue(found, wanted.length > 0 || keepsList ? wanted : null);
  const texts = [...replayed(document, textEdit), editedList(document, path, at, edit)];
  return firstVerified(document, path, fits, texts) ?? refuse(document, path);
}

function proseAt(document: SettingsDocument, path: string[]): string {
  const value = valueIn(parseSettings(document), path) ?? '';
  return typeof value === 'string' ? value : refuse(document, path);
}

const readsAs =
  (prose: string) =>
  (found: unknown): boolean => {
    const words = (text: string): string => text.replace(/\s+/g, ' ').trim();
    return words(String(found ?? '')) === words(prose);
  };

/** Adds a sentence to a TOML string just before its closing quote, so that the user's own words keep their spelling. */
export function withSentence(document: SettingsDocument, path: string[], sentence: string): string {
  const { text = '', file } = document;
  const [own, literal] = [proseAt(document, path), literalAt(text, path)];
  if (literal === undefined) return withSetting(document, path, sentence);
  const [quote = '"'] = literal.match(/^("""|'''|"|')/) ?? [];
  if (quote === "'" && sentence.includes("'")) {
    throw new UserError(
      `${path.join('.')} in ${file} is in single quotes, which cannot hold the apostrophe in the new sentence.`,
      "Nothing was changed; put it in three single quotes (''') and try again.",
    );
  }
  const gap = own === '' ? '' : quote === "'" ? ' ' : quote === '"' ? '\\n\\n' : lineEndOf(text).repeat(2);
  const spelled = quote.startsWith('"') ? tomlLiteral(sentence).slice(1, -1) : sentence;
  const longer = withLiteral(text, path, literal.slice(0, -quote.length) + gap + spelled + quote);
  return firstVerified(document, path, readsAs(`${own} ${sentence}`), [longer]) ?? refuse(document, path);
}

/** Takes the sentence out of the string, and the key out of the file if that leaves nothing. */
export function withoutSentence(
  document: SettingsDocument,
  path: string[],
  sentence: string,
  preferred?: TextEdit,
): string {
  const own = proseAt(document, path);
  const at = own.lastIndexOf(sentence);
  const rest = own.slice(0, at).replace(/(\r?\n){2}$| $/, '') + own.slice(at + sentence.length);
  return (
    firstVerified(document, path, readsAs(rest), replayed(document, preferred)) ??
    withSetting(document, path, rest || null)
  );
}
