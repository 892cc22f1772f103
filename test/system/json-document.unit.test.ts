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
