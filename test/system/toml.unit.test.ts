import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  inlineTableAround,
  literalAt,
  parseToml,
  withKey,
  withLiteral,
  withoutKey,
  withoutListedTable,
  withoutTable,
  withTable,
} from '../../src/system/documents/toml.ts';

test('only a leading byte order mark is skipped', () => {
  expect([parseToml('\ufeffa = 1').a, parseToml('a = "\ufeff"').a]).toEqual([1, '\ufeff']);
});

test.each([
  ['a = 1_000 # c', ['a'], '1_000'],
  ['a = "x # \\" [" # c', ['a'], '"x # \\" ["'],
  ['a = [\n  { b = 1 }, # ]\n]\nc = 2', ['a'], '[\n  { b = 1 }, # ]\n]'],
  ['a = { b = [1] }\nc = 2', ['c'], '2'],
  ['a = {\n  c = 1,\n}', ['c'], undefined],
  ['[t]\n"b=c".d = 2', ['t', 'b=c', 'd'], '2'],
  ['[[t]]\na = 1', ['t', 'a'], '1'],
  ['["[[t]]"]\na = 1', ['[[t]]', 'a'], '1'],
  ['[t]\na = 1', ['t'], undefined],
  ['[t]\na = 1', ['a'], undefined],
  ['t.a = 1', ['t'], undefined],
  ['t.a = 1', ['u', 'a'], undefined],
])('in %j, %j is spelled %j', (text, path, literal) => {
  expect(literalAt(text, path)).toBe(literal);
});

test.each([
  ['t = { a = 1 }', ['t', 'b'], ['t']],
  ['t = { a = 1 }', ['t'], undefined],
  ['t = { a = 1 }', ['u', 'a'], undefined],
  ['t = 1', ['t', 'a'], undefined],
  ['#{\n[t]', ['t', 'a'], undefined],
])('in %j, the inline table around %j is %j', (text, path, table) => {
  expect(inlineTableAround(text, path)).toEqual(table);
});

test.each([
  ['replaces a value', 'a = 0 # c\n', ['a'], 'a = 1 # c\n'],
  ["follows the table's last key", '[t]\nb = 0\nc = 0\n[t.u]\n', ['t', 'a'], '[t]\nb = 0\nc = 0\na = 1\n[t.u]\n'],
  ['follows its dotted siblings', 't.b = 0 # c\r\nc = 0\r\n', ['t', 'a'], 't.b = 0 # c\r\nt.a = 1\r\nc = 0\r\n'],
  ['gets a table at the end', 'b = 0\r\n', ['t', 'a'], 'b = 0\r\n\r\n[t]\r\na = 1\r\n'],
  ['is quoted where it must be', '[t]', ['t', 'a.b'], '[t]\n"a.b" = 1'],
  ['is bare where it can be', '[t]', ['t', 'a-b_c'], '[t]\na-b_c = 1'],
  ['goes below every directive', '\ufeff#:x y\n#:z\n# c\n[t]', ['a'], '\ufeff#:x y\n#:z\na = 1\n# c\n[t]'],
])('a key %s', (_, before, path, after) => {
  expect(withKey(before, path, 1)).toBe(after);
});

test.each([
  ['b = 0\n \ta = 1  \n\nc = 0 # c\n', 'b = 0\n\nc = 0 # c\n'],
  ['b = 0\r\na = 1\r\nc = 0', 'b = 0\r\nc = 0'],
  ['b = 0\r\n \ta = 1 ', 'b = 0'],
  ['b = 0\na = 1', 'b = 0'],
  ['  a = 1', ''],
  ['a = 1 \t# c\n', '# c\n'],
  ['a = 1# c\n', '# c\n'],
])('%j without its key a', (before, after) => {
  expect(withoutKey(before, ['a'])).toBe(after);
});

test('what is not there is neither replaced nor removed', () => {
  const text = '[[t]]\nb = 0\n';
  const edited = [withLiteral(text, ['a'], '1'), withoutKey(text, ['a']), withoutTable(text, ['a'])];
  expect([...edited, withoutListedTable(text, ['t'], 1)]).toEqual(Array(4).fill(text));
});

test.each([
  ['keeps the comment that follows', 'b = 0\n\n[t]\na = 1 # own\n# next\n[u]\n', 'b = 0\n# next\n[u]\n'],
  ['takes each table below it, wherever it stands', '[t.x]\na = 1\n[u]\nb = 0\n[t]\n[v]\n', '[u]\nb = 0\n[v]\n'],
  ['takes its indentation and the blank line above', '[s]\r\n \t\r\n \t[t]\r\n  a = 1\r\n', '[s]\r\n'],
  ['takes a blank first line', '\ufeff\n[t]\n', '\ufeff'],
  ['takes one with no mark before it', '\n[t]\n# c\n', '# c\n'],
  ['takes its own comment at the very end', 'b = 0\n\n[t] # own', 'b = 0\n'],
  ['takes the line break that it brought', 'b = 0\r\nc = 0\r\n[t]\r\na = 1', 'b = 0\r\nc = 0'],
  ['gives its place to the next table', 'b = 0\n[t]\n\n \t[u]\n\n[v]\n', 'b = 0\n \t[u]\n\n[v]\n'],
  ['does so with CRLF', '[t]\r\n\r\n[u]\r\n', '[u]\r\n'],
  ['keeps a blank line above a comment', '[t]\n\n# c\n\n[u]\n', '\n# c\n\n[u]\n'],
])('removing a table %s', (_, before, after) => {
  expect(withoutTable(before, ['t'])).toBe(after);
});

test('taking a table out undoes adding it, whatever stands before and after', () => {
  const piece = fc.constantFrom('', '# [a.b]', 'K = 1 # c', 'K = """\n[a.b]\n"""', 'K = [\n["a"]\n]', '[K]', '[a.K]');
  const document = (prefix) =>
    fc.array(piece).map((pieces) => pieces.map((text, index) => text.replace('K', `${prefix}${index}`)).join('\n'));
  const property = fc.property(document('x'), document('y'), (before, more) => {
    const added = withTable(before, ['a', 'b'], { list: ['1'], below: { key: 2 } });
    expect(withoutTable(added, ['a', 'b'])).toBe(before);
    const after = `\n# next\n[z]\n${more}`;
    const left = withoutTable(added + after, ['a', 'b']);
    expect([parseToml(left), left.endsWith(after)]).toEqual([parseToml(before + after), true]);
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
});

test.each([
  [0, 'b = 0\n# two\n[[t]]\nn = 2\n[u]\n\n[[t]]\nn = 3\n\n# end\n'],
  [1, 'b = 0\n\n[[t]]\nn = 1\nm = 1\n# two\n[u]\n\n[[t]]\nn = 3\n\n# end\n'],
  [2, 'b = 0\n\n[[t]]\nn = 1\nm = 1\n# two\n[[t]]\nn = 2\n[u]\n\n# end\n'],
])('table %d of a list goes with the blank line above it, and the others stay', (index, after) => {
  const before = 'b = 0\n\n[[t]]\nn = 1\nm = 1\n# two\n[[t]]\nn = 2\n[u]\n\n[[t]]\nn = 3\n\n# end\n';
  for (const inStyle of [(text) => text, (text) => text.replaceAll('\n', '\r\n')])
    expect(withoutListedTable(inStyle(before), ['t'], index)).toBe(inStyle(after));
});

test("a comment on a listed table's last line stays", () => {
  expect(withoutListedTable('\n[[t]]\nn = 1 # c\n[u]\n', ['t'], 0)).toBe(' # c\n[u]\n');
});
