import fc from 'fast-check';
import { expect, test } from 'vitest';
import { JsonDocument } from '../../src/system/documents/json-document.ts';

const others = fc.dictionary(fc.constantFrom('a', 'b', 'é "c"'), fc.jsonValue({ maxDepth: 2 }));
const settings = fc
  .tuple(others, fc.option(fc.record({ list: fc.array(fc.jsonValue({ maxDepth: 1 })) }, { requiredKeys: [] })), others)
  .map(([before, hooks, after]) => ({ ...before, ...(hooks && { hooks }), ...after }));
const style = fc.record({
  indent: fc.constantFrom('', ' ', '  ', '    ', '\t'),
  newline: fc.constantFrom('\n', '\r\n'),
  emptyArray: fc.constantFrom('[]', '[ ]', '[\n]'),
  start: fc.constantFrom('', '\ufeff', '\n'),
  end: fc.constantFrom('', '\n', '\n\n'),
});
const saved = fc.tuple(settings, style).map(([value, { indent, newline, emptyArray, start, end }]) => {
  const text = JSON.stringify(value, null, indent).replace(/(?<="list": ?)\[\]/, emptyArray);
  return (start + text + end).replaceAll('\n', newline);
});
const parse = (text) => JSON.parse(text.replace('\ufeff', ''));

test('removing what was added, in any order, gives back the same bytes', () => {
  fc.assert(
    fc.property(saved, fc.boolean(), (text, firstGoesFirst) => {
      const emptyPaths = [];
      const before = parse(text);
      const own = before.hooks?.list ?? [];
      const adding = new JsonDocument(text, emptyPaths);
      adding.add(['hooks', 'list', -1], { one: [1] });
      adding.add(['hooks', 'list', -1], 'two');
      adding.add(['rules', 'deny', -1], 'rule');
      const hooks = { list: [...own, { one: [1] }, 'two'] };
      expect(parse(adding.text)).toEqual({ ...before, hooks, rules: { deny: ['rule'] } });

      const removing = new JsonDocument(adding.text, emptyPaths);
      removing.remove(['hooks', 'list', own.length + (firstGoesFirst ? 0 : 1)]);
      removing.remove(['hooks', 'list', own.length]);
      removing.remove(['rules', 'deny', 0]);
      expect(removing.text).toBe(text);
    }),
    { numRuns: 500 },
  );
});

test.each(['\t', '    '])('an addition follows the indentation %j', (indent) => {
  const document = new JsonDocument(JSON.stringify({ a: 1 }, null, indent));
  document.add(['b', 'c', -1], { d: 2 });
  expect(document.text).toBe(JSON.stringify({ a: 1, b: { c: [{ d: 2 }] } }, null, indent));
});

test('of two equal keys, the one that counts is edited', () => {
  const document = new JsonDocument('{"a":[1],"a":[2]}');
  document.add(['a', -1], 3);
  expect(document.text).toBe('{"a":[1],"a":[2,3]}');
});

test('a path finds its value as it is spelled, and nothing in a value of another kind', () => {
  const document = new JsonDocument('\ufeff{"list": [1, 2e1], "pair": [["a", 1]], "map": {"0": 1}}');
  expect([document.textAt(['list', 1]), document.valueAt(['list', 1])]).toEqual(['2e1', 20]);
  for (const path of [
    ['list', 2],
    ['map', 0],
    ['pair', 'a'],
    ['none', 0],
    ['none', 'a'],
  ])
    expect([document.textAt(path), document.valueAt(path)]).toEqual([undefined, undefined]);
});

test.each([
  ['{}', '{\n  "b": [\n    1\n  ]\n}'],
  ['{"a":0}', '{"a":0,"b":[1]}'],
  ['{\r\n\t"a": 0\r\n}', '{\r\n\t"a": 0,\r\n\t"b": [\r\n\t\t1\r\n\t]\r\n}'],
])('an addition to %j keeps its style', (before, after) => {
  const document = new JsonDocument(before);
  document.add(['b'], [1]);
  expect(document.text).toBe(after);
});

test('a nested value is added and replaced at its own depth', () => {
  const laidOut = (inner) => JSON.stringify({ a: { b: inner } }, null, 2);
  const document = new JsonDocument(laidOut({}));
  document.add(['a', 'b', 'c'], 1);
  expect(document.text).toBe(laidOut({ c: 1 }));
  document.replace(['a', 'b', 'c'], [2]);
  expect(document.text).toBe(laidOut({ c: [2] }));
  document.replaceText(['a', 'b'], '{}');
  expect(document.text).toBe(laidOut({}));
});

test.each([
  ['{"a": 1, "b": 2, "c": 3}', ['a'], '{"b": 2, "c": 3}'],
  ['{"a": 1, "b": 2, "c": 3}', ['b'], '{"a": 1, "c": 3}'],
  ['{"a": 1, "b": 2, "c": 3}', ['c'], '{"a": 1, "b": 2}'],
  ['{"a": 1, "b": {"c": [2]}}', ['b', 'c', 0], '{"a": 1}'],
  ['{\n  "a": 1\n}\n', ['a'], '{}\n'],
  ['{\n  "a": 1}\n', ['a'], '{}\n'],
])('%j without %j', (before, path, after) => {
  const document = new JsonDocument(before);
  document.remove(path);
  expect(document.text).toBe(after);
});

test('a path that is not there changes nothing', () => {
  const document = new JsonDocument('{"a": 1}');
  for (const path of [['b'], ['a', 'b'], ['b', 'c']]) {
    document.remove(path);
    document.replace(path, 2);
    document.replaceText(path, '2');
  }
  expect(document.text).toBe('{"a": 1}');
});
