import { readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { expect, test } from 'vitest';
import { filesUnder, repoPath } from './support/scratch.ts';

const LAYERS = [
  ['system', 'stats'],
  ['config', 'log', 'threads', 'routines', 'watches', 'budgets', 'workspace'],
  ['decisions', 'jobs'],
  ['agents', 'rules'],
  ['turns', 'history', 'analyze', 'install'],
  ['improve', 'flows', 'companion', 'watch'],
  ['report'],
  ['hooks', 'mcp'],
  ['cli'],
];

const folderOf = (file) => relative(repoPath('src'), file).split(sep)[0];
const layerOf = (folder) => LAYERS.findIndex((folders) => folders.includes(folder));

test('a folder imports only from the layers before its own', () => {
  const faults = filesUnder(repoPath('src')).flatMap((file) => {
    const from = folderOf(file);
    if (layerOf(from) < 0) return [`${from} is in no layer`];
    return [...readFileSync(file, 'utf8').matchAll(/(?:from |import\()'(\.[^']+\.ts)'/g)]
      .map(([, path]) => folderOf(join(dirname(file), path)))
      .filter((to) => to !== from && layerOf(to) >= layerOf(from))
      .map((to) => `${relative(repoPath(), file)} imports from ${to}`);
  });
  expect(faults).toEqual([]);
});
