// The files that decide what a check says. They always come from the commit, so that editing them wins nothing.

import { posix } from 'node:path';
import * as z from 'zod/mini';
import { readGit } from '../../improve/quality/repository.ts';
import { parseJsonAs } from '../../system/validate.ts';
import { isTest } from './tasks.ts';

const CONFIGURATION = [
  /(^|\/)(\.|node_modules\/|vendor\/|__mocks__\/|(CLAUDE|AGENTS)\.[^/]*$)/,
  /(^|\/)(package\.json|[jt]sconfig[^/]*\.json|(deno|turbo|nx|biome)\.jsonc?|bunfig\.toml|pnpm-[^/]*|[^/]*[.-]lock(\.json)?)$/,
  /(^|\/)((jest|vite|vitest|babel|karma|ava|playwright|eslint|webpack)[.-][^/]*|setupTests\.\w+|gulpfile\.\w+)$/,
  /(^|\/)((conftest|setup|noxfile|manage|(site|user)customize)\.py|(pyproject|pytest|tox|setup|uv)\.(toml|ini|cfg)|requirements[^/]*\.txt)$/,
  /\.(pth|pyc|(dist|egg)-info\/.*)$/,
  /(^|\/)(go\.(mod|sum|work)|Cargo\.toml|build\.rs|rust-toolchain[^/]*)$/,
  /(^|\/)((GNUm|[Mm])akefile|[Jj]ustfile|Rakefile|Gemfile|CMakeLists\.txt|pom\.xml|[^/]*\.gradle(\.kts)?|phpunit\.xml[^/]*)$/,
];

const packageSchema = z.object({ scripts: z.record(z.string(), z.string()) });

const wordsOf = (text: string): string[] => (text.match(/[\p{L}\p{N}_.:/@-]+/gu) ?? []).map(posix.normalize);

/** Tests, the tools' configuration, and what the check names, itself or through package scripts and shell scripts. */
export async function judgeFiles(root: string, commit: string, check: string): Promise<(path: string) => boolean> {
  const tracked = new Set((await readGit(root, ['ls-tree', '-r', '-z', '--name-only', commit])).split('\0'));
  const read = async (path: string): Promise<string> =>
    tracked.has(path) ? readGit(root, ['cat-file', 'blob', `${commit}:${path}`]) : '';
  const scripts = new Map(Object.entries(parseJsonAs(packageSchema, await read('package.json'))?.scripts ?? {}));
  const words = new Set(wordsOf(check));
  // The loop also visits the words that it adds.
  for (const word of words) {
    const called = ['pre', '', 'post'].map((when) => scripts.get(when + word) ?? '');
    if (/(^|\/)[^./]+(\.(ba)?sh)?$/.test(word)) called.push(await read(word));
    for (const next of wordsOf(called.join(' '))) words.add(next);
  }
  const topOf = (path: string): string => path.replace(/[./].*/s, '');
  const tops = new Set([...tracked].map(topOf));
  // A new pytest.py would stand in for the runner of `python -m pytest`.
  const shadowsTool = (path: string): boolean => words.has(topOf(path)) && !tops.has(topOf(path));
  return (path) =>
    isTest(path) || words.has(path) || shadowsTool(path) || CONFIGURATION.some((name) => name.test(path));
}
