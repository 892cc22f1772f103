// For a session that runs without the project's settings: the project's deny rules, which it must still be given, and
// the instruction files that lead out of the workspace, which it must not load.

import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { repositoryOf } from '../../log/project.ts';
import { readSettings, valueIn } from '../../system/documents/settings-document.ts';
import { orUndefined } from '../../system/errors.ts';
import { isInside } from '../../system/files.ts';
import { READING_TOOLS, WRITING_TOOLS } from './guard.ts';

const PATH_RULE = new RegExp(`^(${[...READING_TOOLS, ...WRITING_TOOLS].join('|')})\\((.+)\\)$`, 's');

/** The rules of one file, as they hold for a session that starts in `folder`. */
interface RuleSet {
  folder: string;
  rules: string[];
}

function rulesIn(folder: string, name: string): string[] {
  const file = join(folder, '.claude', name);
  // A link to a device or a pipe would be read for ever.
  const isFile = orUndefined(() => statSync(file).isFile());
  const rules = isFile && valueIn(readSettings(file, 'json'), ['permissions', 'deny']);
  return Array.isArray(rules) ? rules.filter((rule) => typeof rule === 'string') : [];
}

/** Wherever a session starts, Claude Code also reads the local file of the workspace and of its main checkout. */
function ruleSets(folders: string[]): RuleSet[] {
  const [workspace = '', cwd = workspace] = [folders[0], folders.at(-1)];
  return [...new Set([cwd, ...folders])].flatMap((folder) => {
    const locals = new Set([folder, workspace, repositoryOf(workspace) ?? workspace]);
    const files = [rulesIn(folder, 'settings.json'), ...[...locals].map((at) => rulesIn(at, 'settings.local.json'))];
    return files.map((rules) => ({ folder, rules }));
  });
}

/** As a rule spells it: `//c/work` for `C:\work`, escaped once for the pattern and once for the rule's brackets. */
function absolutePattern(folder: string): string {
  const path =
    process.platform === 'win32'
      ? folder.replaceAll('\\', '/').replace(/^(\w):/, (_, drive) => `/${drive.toLowerCase()}`)
      : folder;
  return `/${path.replace(/\/$/, '')}`.replace(/[[\]*\\]/g, '\\$&').replace(/[()\\]/g, '\\$&');
}

const patternOf = (rule: string): string => rule.match(PATH_RULE)?.[2] ?? '';
const isException = (rule: string): boolean => /^(\.\/)?!/.test(patternOf(rule));

/** As in a `.gitignore`, a pattern with no slash before its end matches at any depth. Here `name/**` does too. */
function anchored(rule: string, folder: string): string {
  const [, tool, pattern] = rule.match(PATH_RULE) ?? [];
  if (!pattern || /^(\/\/|~\/|\*$)/.test(pattern)) return rule;
  const path = pattern.replace(/^\.\//, '');
  const depth = path.replace(/\/(\*\*)?$/, '').includes('/') ? '' : '**/';
  return `${tool}(${absolutePattern(folder)}/${depth}${path.replace(/^\//, '')})`;
}

/** `folders` lead from the top of the workspace down to the session's own. */
export function projectDenyRules(folders: string[]): string[] {
  const sets = ruleSets(folders);
  // An exception (`!name`) lifts only relative rules, and must not lift another file's. So just one file's stay relative.
  const relative = sets.find(({ folder, rules }) => folder === folders.at(-1) && rules.some(isException));
  const absolute = sets
    .filter((set) => set !== relative)
    .flatMap(({ folder, rules }) => rules.filter((rule) => !isException(rule)).map((rule) => anchored(rule, folder)));
  // On the command line, `/name` does not start at the project.
  const kept = relative?.rules.map((rule) =>
    patternOf(rule).startsWith('/') ? anchored(rule, relative.folder) : rule,
  );
  return [...(kept ?? []), ...new Set(absolute)];
}

const FILES = ['CLAUDE.md', 'CLAUDE.local.md', 'AGENTS.md'].flatMap((name) => [name, join('.claude', name)]);
const RULES = join('.claude', 'rules');
/** A larger file is left out unread, since its imports are unknown. */
const MAX_BYTES = 4 * 2 ** 20;

/** Every path that an `@` could import. Markdown can end one at any punctuation, so each such prefix counts. */
function importsIn(text: string): string[] {
  const withAndWithoutComments = `${text}\n${text.replace(/<!--.*?-->/gs, '')}`;
  return [...withAndWithoutComments.matchAll(/@(?=((?:\\ |\S){1,4096}))/g)].flatMap(([, word = '']) => {
    const path = word.replaceAll('\\ ', ' ');
    return [...path.matchAll(/[^a-zA-Z0-9]|$/g)].map(({ index }) => path.slice(0, index));
  });
}

/**
 * The instruction files that lead out of the workspace, each by its given and its real path. A path that ends in `**`
 * stands for a whole folder. Claude Code loads these files with no tool call that the guard could refuse.
 */
export function outsideInstructions(folders: string[], workspace: string): string[] {
  const [seen, outside] = [new Set<string>(), new Set<string>()];
  // `ancestors` is given only among the rules, where folders are entered. It stops a link that leads in a circle.
  const visit = (path: string, ancestors?: string[]): void => {
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats || seen.has(path)) return;
      if (stats.isFile()) seen.add(path);
      const real = realpathSync.native(path);
      const isOutside = !isInside(real, workspace);
      if (stats.isFile() && (isOutside || stats.size > MAX_BYTES)) outside.add(path).add(real);
      else if (stats.isFile()) visitImports(readFileSync(real, 'utf8'), [dirname(path), dirname(real)]);
      else if (!ancestors || ancestors.includes(real) || !stats.isDirectory()) return;
      else if (isOutside) outside.add(join(path, '**')).add(join(real, '**'));
      else for (const name of readdirSync(path)) visit(join(path, name), [...ancestors, real]);
    } catch {
      // Claude Code cannot read it either.
    }
  };
  const visitImports = (text: string, bases: string[]): void => {
    for (const name of importsIn(text))
      for (const base of bases) visit(name.startsWith('~/') ? join(homedir(), name.slice(2)) : resolve(base, name));
  };
  for (const folder of folders) visit(join(folder, RULES), []);
  for (const folder of folders) for (const name of FILES) visit(join(folder, name));
  return [...outside];
}

/** For `claudeMdExcludes`, which takes globs. It has no escape, so `?` stands for each character that could be special. */
export function asExcludes(paths: string[]): string[] {
  const spellings = new Set(paths.flatMap((path) => [path, path.normalize('NFC')]));
  return [...spellings].map((path) =>
    path.replaceAll('\\', '/').replace(/(\/\*\*$)|[^\w/.:-]/g, (_, all) => all ?? '?'),
  );
}
