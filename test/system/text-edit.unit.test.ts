import { expect, test } from 'vitest';
import { editBetween, possibleResults, textEditSchema } from '../../src/system/documents/text-edit.ts';

test.each([
  ['a = 10;', 'a = 250;', { head: 4, tail: 2, from: '1', to: '25' }],
  ['aa', 'aaa', { head: 2, tail: 0, from: '', to: 'a' }],
  ['abab', 'ab', { head: 2, tail: 0, from: 'ab', to: '' }],
  ['ab', 'ab', { head: 2, tail: 0, from: '', to: '' }],
])('the edit from %j to %j has only what differs, and can be stored', (before, after, edit) => {
  expect(textEditSchema.parse(editBetween(before, after))).toEqual(edit);
});

test('an edit is tried at its place from the start, at its place from the end, and then at the nearest', () => {
  const edit = { head: 4, tail: 0, from: 'x', to: 'Y' };
  expect(possibleResults('x.x.xx...x', edit)).toEqual([
    'x.x.Yx...x',
    'x.x.xx...Y',
    'x.x.xY...x',
    'x.Y.xx...x',
    'Y.x.xx...x',
  ]);
  expect(possibleResults('no such', edit)).toEqual([]);
});

test('the nearest place can be a later one', () => {
  expect(possibleResults('x....x.', { head: 4, tail: 4, from: 'x', to: 'Y' })).toEqual(['x....Y.', 'Y....x.']);
});

test.each([
  [1, 1, ['aYbc', 'abYc']],
  [3, 3, ['abcY', 'Yabc']],
  [4, 4, []],
])('an insertion %d from the start and %d from the end is tried only there', (head, tail, results) => {
  expect(possibleResults('abc', { head, tail, from: '', to: 'Y' })).toEqual(results);
});

test('no more than 50 places are tried', () => {
  expect(possibleResults('x'.repeat(60), { head: 0, tail: 0, from: 'x', to: '' })).toHaveLength(50);
});
