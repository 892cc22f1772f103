// A project's deny rules, for a session that does not load the files in which they stand.

import { statSync } from 'node:fs';
import { join } from 'node:path';
import { repositoryOf } from '../../log/project.ts';
import { readSettings, valueIn } from '../../system/documents/settings-document.ts';
import { collect } from '../../system/files.ts';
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
  const [isFile] = collect([file], () => statSync(file, { throwIfNoEntry: false })?.isFile()).items;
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
