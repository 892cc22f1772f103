// The structure that docs/architecture.md describes.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { expect, test } from 'vitest';
import { filesUnder, repoPath } from './support/scratch.ts';

const nameOf = (file) => relative(repoPath('src'), file).replaceAll(sep, '/');
const folderOf = (name) => name.split('/')[0];

/** Each import between two files of `src/`, of types too. */
const imports = filesUnder(repoPath('src')).flatMap((file) =>
  [...readFileSync(file, 'utf8').matchAll(/(from |import\()'(\.[^']+\.tsx?)'/g)].map(([, , path]) => ({
    from: nameOf(file),
    to: nameOf(join(dirname(file), path)),
  })),
);

/** The first circle among the arrows, if there is one. */
function circleIn(arrows) {
  const done = new Set();
  const visit = (path) => {
    const node = path.at(-1);
    if (path.indexOf(node) < path.length - 1) return path.slice(path.indexOf(node)).join(' → ');
    if (done.has(node)) return undefined;
    for (const [from, to] of arrows) {
      const circle = from === node && to !== node && visit([...path, to]);
      if (circle) return circle;
    }
    done.add(node);
  };
  return arrows.map(([from]) => visit([from])).find(Boolean);
}

test('no folders import each other in a circle', () => {
  expect(circleIn(imports.map(({ from, to }) => [folderOf(from), folderOf(to)]))).toBeUndefined();
});

test('no files import each other in a circle', () => {
  expect(circleIn(imports.map(({ from, to }) => [from, to]))).toBeUndefined();
});

test("only agents, install and hooks import one agent's own modules", () => {
  const naming = imports.filter(
    ({ from, to }) => /^agents\/(codex|claude)\//.test(to) && !/^(agents|install|hooks)\//.test(from),
  );
  expect(naming.map(({ from }) => from)).toEqual([]);
});

test('a turn is run only through delegate, which gives it its trial and its verdict', () => {
  const callers = filesUnder(repoPath('src')).filter((file) =>
    /(?<!function )\brunTurn\(/.test(readFileSync(file, 'utf8')),
  );
  expect(callers.map(nameOf)).toEqual(['workflows/delegate.ts']);
});

test('the architecture page has each folder with its arrows, and test/ mirrors src/', () => {
  const folders = readdirSync(repoPath('src'));
  const page = readFileSync(repoPath('docs', 'architecture.md'), 'utf8');
  const described = [...page.matchAll(/^\| `(\w+)` \|[^|]+\|([^|]*)\|$/gm)].map(([, folder, used]) => [
    folder,
    (used.match(/\w+/g) ?? []).sort(),
  ]);
  const usedBy = (folder) =>
    [...new Set(imports.filter(({ from }) => folderOf(from) === folder).map(({ to }) => folderOf(to)))].filter(
      (to) => to !== folder && to !== 'system',
    );
  expect(Object.fromEntries(described)).toEqual(
    Object.fromEntries(folders.map((folder) => [folder, usedBy(folder).sort()])),
  );
  const tested = readdirSync(repoPath('test')).filter(
    (name) => !['e2e', 'support', 'hosts', 'mutation', 'layers.unit.test.ts'].includes(name),
  );
  expect(tested.filter((name) => !folders.includes(name))).toEqual([]);
});
