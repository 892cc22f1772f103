// What git ignores at one moment, as a single list of patterns that later edits of the ignore files cannot change.

import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { linkedGitDir } from '../../log/project.ts';
import { type Entry, folderOf, toText } from './disk.ts';

/** The text of an ignore file, one character for each byte, and the folder that it speaks of. */
export type RuleFile = [folder: Entry, text: string];

export const isIgnoreFile = (entry: Entry): boolean => entry === '.gitignore' || entry.endsWith('/.gitignore');

export const readRules = (path: string): string =>
  existsSync(path) && statSync(path).isFile() ? readFileSync(path, 'latin1') : '';

export function ignoreFile(entry: Entry, content: Iterable<Buffer>): RuleFile {
  return [folderOf(entry), Buffer.concat([...content]).toString('latin1')];
}

/** The `info/exclude` of a nested repository or a submodule. */
export function excludeFile(root: string, folder: Entry): RuleFile {
  const top = join(root, toText(folder));
  return [folder, readRules(join(linkedGitDir(top) ?? join(top, '.git'), 'info', 'exclude'))];
}

function fromRoot(folder: Entry, line: string): string {
  const [, not = '', pattern = ''] = line.match(/^(!?)(.*)$/s) ?? [];
  const literal = folder.replace(/[\\*?[]/g, '\\$&').replaceAll('\n', '?');
  // A pattern with no slash before its end matches at any depth.
  const depth = /\/(?! *$)/.test(pattern) ? '' : '**/';
  return `${not}/${literal}${depth}${pattern.replace(/^\//, '')}`;
}

/** The last pattern that matches decides, so a deeper file goes later. Files of one folder keep their order. */
export function joinRules(files: RuleFile[]): string {
  return files
    .toSorted(([a], [b]) => a.length - b.length)
    .flatMap(([folder, text]) => {
      const lines = text.replace(/^\xef\xbb\xbf/, '').split(/\r?(?:\n|$)/);
      const patterns = lines.filter((line) => !/^(#|!?\/? *$)/.test(line));
      return patterns.map((line) => `${folder ? fromRoot(folder, line) : line}\n`);
    })
    .join('');
}
