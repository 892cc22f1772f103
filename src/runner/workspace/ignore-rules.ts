// What git ignores at one moment, as a single list of patterns that later edits of the ignore files cannot change.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { readText } from '../../system/files.ts';
import { type Entry, folderOf, toText } from './entry.ts';

/** The text of an ignore file, one character for each byte, and the folder that it speaks of. */
export type RuleFile = [folder: Entry, text: string];

export const isIgnoreFile = (entry: Entry): boolean => entry === '.gitignore' || entry.endsWith('/.gitignore');

export const readRules = (path: string): string =>
  existsSync(path) && statSync(path).isFile() ? readFileSync(path, 'latin1') : '';

export function ignoreFile(entry: Entry, content: Iterable<Buffer>): RuleFile {
  return [folderOf(entry), Buffer.concat([...content]).toString('latin1')];
}

/** The `info/exclude` of a nested repository. In a submodule, `.git` is a file that names the real folder. */
export function excludeFile(root: string, folder: Entry): RuleFile {
  const [top, link] = [join(root, toText(folder)), join(root, toText(folder), '.git')];
  const named = existsSync(link) && statSync(link).isFile() ? readText(link)?.match(/^gitdir: (.+)/)?.[1] : undefined;
  return [folder, readRules(resolve(top, named ?? link, 'info', 'exclude'))];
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
