import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { REFERENCES, renderPage } from '../../scripts/reference/pages.ts';
import { repoPath } from '../support/scratch.ts';

test.each(Object.keys(REFERENCES))('docs/%s is what "npm run docs" generates', async (name) => {
  const { saved, fresh } = await renderPage(name);
  expect(saved).toBe(fresh);
});

const prose = (path) => readFileSync(path, 'utf8').replace(/^```.*?^```/gms, '');

const anchorsOf = (path) =>
  [...prose(path).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every link in the manual leads to a page and a heading that exist', () => {
  const manual = readdirSync(repoPath('docs'), { recursive: true }).map((name) => join('docs', name));
  const pages = ['README.md', 'CHANGELOG.md', 'CONTRIBUTING.md', ...manual].filter((name) => name.endsWith('.md'));
  const broken = pages.flatMap((page) =>
    [...prose(repoPath(page)).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, file, anchor]) => {
      const target = repoPath(file ? join(dirname(page), file) : page);
      return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});
