// Claude Code reads instruction files by itself, with no tool call that the guard could refuse.
// This finds the ones that lead out of the workspace, so that they can be left out.

import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { isInside } from '../../system/files.ts';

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

/** The paths, as they are named and as they really are. One that ends in `**` stands for all in a folder. */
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
