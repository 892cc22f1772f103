// Reads a settings file, in either syntax.

import { isDeepStrictEqual } from 'node:util';
import { TomlError } from 'smol-toml';
import { orUndefined, UserError } from '../errors.ts';
import { readText } from '../files.ts';
import { parseToml } from './toml.ts';

export interface SettingsDocument {
  file: string;
  syntax: 'toml' | 'json';
  /** Undefined for a file that does not exist. */
  text: string | undefined;
}

type Tree = Record<string, unknown>;

export const isTree = (value: unknown): value is Tree =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The TOML parser's tables have no prototype, which a copy gives them. */
export const isSameValue = (a: unknown, b: unknown): boolean =>
  isDeepStrictEqual(structuredClone(a), structuredClone(b));

/** Null for a key that is not set. */
export function valueIn(tree: unknown, path: string[]): unknown {
  return path.reduce((node, key) => (isTree(node) && Object.hasOwn(node, key) ? node[key] : null), tree) ?? null;
}

export function parseSettings({ file, syntax, text = '' }: SettingsDocument): Tree {
  let place = '';
  try {
    const tree: unknown = syntax === 'toml' ? parseToml(text) : JSON.parse(text.trim() || '{}');
    if (isTree(tree)) return tree;
  } catch (error) {
    // The parser's own message quotes the file, which can hold keys.
    if (error instanceof TomlError) place = ` at line ${error.line}`;
  }
  const what = syntax === 'toml' ? 'valid TOML' : 'a valid JSON object';
  throw new UserError(`${file} is not ${what}${place}.`, 'Nothing was changed; repair it first.');
}

/** Undefined for a file that is missing, unreadable or damaged. */
export function readSettings(file: string, syntax: SettingsDocument['syntax']): Tree | undefined {
  const text = orUndefined(() => readText(file));
  return text === undefined ? undefined : orUndefined(() => parseSettings({ file, syntax, text }));
}
