import { expect, test } from 'vitest';
import { section } from '../../src/report/html/blocks.ts';

test("an item's label stands before its title, and its date after", () => {
  const heading = (marker) =>
    JSON.stringify(section([{ kind: 'item', marker, title: 'Title', lines: [] }])).match(/<h3>(.*)<\/h3>/)[1];
  expect(heading('Note:')).toBe('Note: Title');
  expect(heading('2026-05-20')).toBe('Title <time>2026-05-20</time>');
});
