import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withElement, withoutSentence, withSentence, withSetting } from '../../src/system/documents/edit-settings.ts';
import { parseSettings, valueIn } from '../../src/system/documents/settings-document.ts';
import { editBetween } from '../../src/system/documents/text-edit.ts';

const toml = (text) => ({ file: 'config.toml', syntax: 'toml', text });
const json = (text) => ({ file: 'settings.json', syntax: 'json', text });
const undoOf = (before, after) => editBetween(after, before);
const PROSE = ['developer_instructions'];

const TOP = [
  ['limit = 200_000', '"limit"=0x10 # mine', "\t'limit' = 7", 'limit = "a # b"'],
  ['# limit = 5', '# it\'s "odd" [x'],
  ['', '  '],
  ['long = """\nlimit = 1\n[servers.a]\n\\""" ""x"""""', "long = '''\n[t]\nlimit = '2' \\'''''"],
  ['list = [\n  1, # ]\n  [2],\n]', 'list = [{ limit = 1 }, "]"]'],
  ['dotted.limit = 3', '"dotted.limit" = 3', 'dotted . "a=b" = 1979-05-27 07:32:00Z'],
  [
    'developer_instructions = "Be \\"brief\\"."',
    "developer_instructions = 'C:\\x'",
    'developer_instructions = ""',
  ].concat(['developer_instructions = """\nOne.\nTwo "q""""  # mine', "developer_instructions = '''\n- a\n'''"]),
];
const TABLES = [
  [
    '[servers.a]\ncommand = "x"',
    '[ servers . "a" ] # c\nenabled = true # on\n[servers.a.env]\nK = "é😀"',
    '[servers]\na.command = "x"',
  ],
  ['[servers."b.c"]', '[servers."b.c".env]\nenabled = 1'],
  ['[[items]]\nlimit = 1\n\n[[items]]\nlimit = 2', '# above\n[other]\nlimit = 9\n# below'],
];
const someOf = (groups) =>
  fc.shuffledSubarray(groups).chain((chosen) => fc.tuple(...chosen.map((group) => fc.constantFrom(...group))));
const files = fc
  .tuple(
    fc.constantFrom('', '\ufeff'),
    someOf(TOP),
    someOf(TABLES),
    fc.constantFrom('', '\n', '\n\n'),
    fc.constantFrom('\n', '\r\n'),
  )
  .map(([bom, top, tables, end, lineEnd]) => (bom + [...top, ...tables].join('\n') + end).replaceAll('\n', lineEnd));
const paths = fc.constantFrom(
  ['limit'],
  ['dotted', 'limit'],
  ['servers', 'a', 'enabled'],
  ['servers', 'b.c', 'enabled'],
);
const values = fc.constantFrom(150_000, false, 'say "x"', null);
const SEEDED = { seed: 1, numRuns: 1500 };

test('a key of any TOML file is set or unset, keeps every comment, and is undone to the same bytes', () => {
  const property = fc.property(files, paths, values, (before, path, value) => {
    const old = valueIn(parseSettings(toml(before)), path);
    const after = withSetting(toml(before), path, value);
    expect(valueIn(parseSettings(toml(after)), path)).toEqual(value);
    for (const comment of before.match(/# (mine|on|above|below|limit)/g) ?? []) expect(after).toContain(comment);
    if (before.includes('\r\n')) expect(after).not.toMatch(/[^\r]\n/);
    expect(withSetting(toml(after), path, old, undoOf(before, after))).toBe(before);
    const later = '\n[later]\nx = 1\n';
    const undone = withSetting(toml(after + later), path, old, undoOf(before, after));
    expect(undone).toBe(before + later);
  });
  fc.assert(property, SEEDED);
});

test("a sentence is added to any string and taken out again, and the edit holds none of the user's words", () => {
  const sentence = 'Wait "long" for C:\\jobs.';
  const property = fc.property(files, (before) => {
    const own = valueIn(parseSettings(toml(before)), PROSE) ?? '';
    const after = withSentence(toml(before), PROSE, sentence);
    const prose = valueIn(parseSettings(toml(after)), PROSE);
    expect([prose.slice(0, own.length), prose.slice(own.length).trim()]).toEqual([own, sentence]);
    expect(JSON.stringify(editBetween(before, after))).not.toMatch(/brief|One|Two|- a/);
    expect(withoutSentence(toml(after), PROSE, sentence, undoOf(before, after))).toBe(before);
  });
  fc.assert(property, SEEDED);
});

test('a sentence is taken out of a string that has been spelled anew and added to', () => {
  const edited = toml("developer_instructions = '''Mine.\n\nWait.\nMore.'''\n");
  const undo = { head: 30, tail: 2, from: '\\n\\nWait.', to: '' };
  expect(withoutSentence(edited, PROSE, 'Wait.', undo)).toBe('developer_instructions = "Mine.\\nMore."\n');
});

test('a new key goes with the top-level keys, and below a directive', () => {
  expect(withSetting(toml('a = 1 # c\n\n# t\n[t]\n'), ['k'], 2)).toBe('a = 1 # c\nk = 2\n\n# t\n[t]\n');
  expect(withSetting(toml('#:schema x\n[t]\n'), ['k'], 2)).toBe('#:schema x\nk = 2\n[t]\n');
});

test.each([
  [toml('servers = { a = { command = "x" } }'), 'defines servers as an inline table'],
  [toml('[servers]\na = { enabled = true }'), 'defines servers.a as an inline table'],
  [toml('[servers]\na = 1'), 'cannot edit servers.a.enabled'],
  [toml('key = "a-secret\n'), /^config.toml is not valid TOML at line 1.$/],
  [json('{"servers": "a-secret",}'), /^settings.json is not a valid JSON object.$/],
  [json('{"servers": []}'), 'cannot edit servers.a.enabled'],
])('%j is refused by name', (document, message) => {
  expect(() => withSetting(document, ['servers', 'a', 'enabled'], false)).toThrow(message);
});

test('an apostrophe does not go into single quotes', () => {
  expect(() => withSentence(toml("developer_instructions = 'a'"), PROSE, "Don't.")).toThrow('single quotes');
});

test.each(['', ' \n', '{}', '\ufeff{\r\n\t"env": {},\r\n\t"limit": 2e5\r\n}', '{"limit":1, "env":{"A":"b"},"z":[]}\n'])(
  'the keys of %j are undone to the same bytes',
  (before) => {
    for (const [path, value] of [
      [['limit'], 5],
      [['limit'], null],
      [['env', 'T'], '9'],
    ]) {
      const old = valueIn(parseSettings(json(before)), path);
      const after = withSetting(json(before), path, value);
      expect(valueIn(parseSettings(json(after)), path)).toBe(value);
      expect(withSetting(json(after), path, old, undoOf(before, after))).toBe(before);
    }
  },
);

test.each([
  ['changes another key', toml('a = 1\nb = 1\n'), 'a = 2\nb = 9\n', 'a = 2\nb = 1\n'],
  ['drops another key', json('{"a":1,"b":1}'), '{"a":2}', '{"a":2,"b":1}'],
  ['adds another key', json('{"a":1}'), '{"a":2,"b":null}', '{"a":2}'],
  ['turns a list into a table', json('{"a":1,"b":[]}'), '{"a":2,"b":{}}', '{"a":2,"b":[]}'],
  ['drops an empty table', toml('a = 1\n[t]\n'), 'a = 2\n', 'a = 2\n[t]\n'],
  ['gives another value', toml('a = 1\n'), 'a = 3\n', 'a = 2\n'],
  ['breaks the file', toml('a = 1\n'), 'a = 2\n[', 'a = 2\n'],
])('a recorded edit that %s is not replayed', (_, document, harmed, wanted) => {
  expect(withSetting(document, ['a'], 2, editBetween(document.text, harmed))).toBe(wanted);
});

test("a recorded edit may change neither a key's sibling, nor a value that stands where its table should", () => {
  const nested = json('{"t":{"a":1,"b":1}}');
  expect(withSetting(nested, ['t', 'a'], 2, editBetween(nested.text, '{"t":{"a":2}}'))).toBe('{"t":{"a":2,"b":1}}');
  expect(() => withSetting(json('{"t":5}'), ['t', 'a'], 2, editBetween('{"t":5}', '{"t":{"a":2}}'))).toThrow(
    'Tandem cannot edit t.a in settings.json without changing something else.',
  );
});

test('unsetting a key is refused if that would bring an earlier equal key into force', () => {
  expect(() => withSetting(json('{"a":1,"a":2}'), ['a'], null)).toThrow('cannot edit a in');
});

test.each([
  [toml(undefined), '[t]\na = 1\n'],
  [json(undefined), '{\n  "t": {\n    "a": 1\n  }\n}\n'],
  [json(' \n'), '{\n  "t": {\n    "a": 1\n  }\n}\n'],
])('%j gets its first key', (document, wanted) => {
  expect(withSetting(document, ['t', 'a'], 1)).toBe(wanted);
});

test('unsetting the last key of an object takes the object too, unless it is to be kept', () => {
  const document = json('{"b":1,"t":{"u":{"a":1}}}');
  expect(withSetting(document, ['t', 'u', 'a'], null)).toBe('{"b":1}');
  expect(withSetting(document, ['t', 'u', 'a'], null, undefined, true)).toBe('{"b":1,"t":{"u":{}}}');
});

test.each([
  [toml('t = {}'), 'Nothing was changed; write it as a table, [t.u], or make the change by hand.'],
  [json('{"t":1}'), 'Nothing was changed; make the change by hand.'],
  [json('[]'), 'Nothing was changed; repair it first.'],
])('the refusal of %j says how to go on', (document, hint) => {
  expect(() => withSetting(document, ['t', 'u', 'a'], 1)).toThrow(expect.objectContaining({ hint }));
});

const LIST = ['t', 'u', 'list'];
const listed = (list) => `{"t":{"u":{"list":${list}}}}`;

test.each([
  ['is added last', listed('[1, "\\u0061"]'), { to: 1 }, listed('[1, "\\u0061",1]')],
  ['gets a list', '{"b":1}', { to: 1 }, '{"b":1,"t":{"u":{"list":[1]}}}'],
  ['goes where it stands last', listed('[{"a":1},2,{"a":1},3]'), { from: { a: 1 } }, listed('[{"a":1},2,3]')],
  ['takes what it leaves empty', listed('[1]'), { from: 1 }, '{}'],
  ['leaves the list that was there', listed('[1]'), { from: 1, keepsList: true }, listed('[]')],
  ['leaves the object that was there', listed('[1]'), { from: 1, keepsParent: true }, '{"t":{"u":{}}}'],
  ['changes nothing if it is gone', listed('[2]'), { from: 1 }, listed('[2]')],
  [
    'is undone by the recorded edit',
    listed('[1]'),
    { from: 1, keepsList: true, textEdit: editBetween(listed('[1]'), listed('[ ]')) },
    listed('[ ]'),
  ],
  [
    'is not undone by an edit that takes another',
    listed('[1,2]'),
    { from: 1, textEdit: editBetween(listed('[1,2]'), listed('[1]')) },
    listed('[2]'),
  ],
])('an element of a JSON list %s', (_, before, edit, after) => {
  expect(withElement(json(before), LIST, { from: null, to: null, ...edit })).toBe(after);
});

test('a table is added to a TOML list, and taken out of it', () => {
  const [one, two] = ['[[s.c]]\nn = 1\n', '[[s.c]]\nn = 2\n'];
  expect(withElement(toml(undefined), ['s', 'c'], { from: null, to: { n: 1 } })).toBe(one);
  expect(withElement(toml(one), ['s', 'c'], { from: null, to: { n: 2 } })).toBe(`${one}\n${two}`);
  expect(withElement(toml(`${one}\n${two}`), ['s', 'c'], { from: { n: 2 }, to: null })).toBe(one);
  expect(withElement(toml(one), ['s', 'c'], { from: { n: 1 }, to: null })).toBe('');
});

test.each([
  ['is no list', json('{"c":"ab"}'), { from: 'a', to: null }],
  ['is inline', toml('c = [{ n = 1 }]\n'), { from: null, to: { n: 2 } }],
  ['would hand a subtable to its neighbour', toml('[[c]]\n[[c]]\n[c.sub]\n'), { from: { sub: {} }, to: null }],
])('a list that %s is refused', (_, document, edit) => {
  expect(() => withElement(document, ['c'], edit)).toThrow('cannot edit c in');
});

test.each([
  ['', 'p = "Say \\"x\\"."\n'],
  ['p = ""', 'p = "Say \\"x\\"."'],
  ['p = "It\'s."', 'p = "It\'s.\\n\\nSay \\"x\\"."'],
  ["p = 'A.'", `p = 'A. Say "x".'`],
  ['p = """A."""\r\n', 'p = """A.\r\n\r\nSay \\"x\\"."""\r\n'],
  ["p = '''A.\n'''", `p = '''A.\n\n\nSay "x".'''`],
])('a sentence joins %j, and leaves it again without a recorded edit', (before, after) => {
  expect(withSentence(toml(before), ['p'], 'Say "x".')).toBe(after);
  const prose = (text) => valueIn(parseSettings(toml(text)), ['p']);
  expect(prose(withoutSentence(toml(after), ['p'], 'Say "x".'))).toBe(prose(before) || null);
});

test('an apostrophe goes into any other quotes', () => {
  expect(withSentence(toml('p = "A."'), ['p'], "Don't.")).toBe(`p = "A.\\n\\nDon't."`);
  expect(withSentence(toml(undefined), ['p'], "Don't.")).toBe(`p = "Don't."\n`);
});

test('a sentence is refused where it would not read as it should', () => {
  expect(() => withSentence(toml('p = 1'), ['p'], 'B.')).toThrow('cannot edit p in');
  expect(() => withoutSentence(toml('p = ["B."]'), ['p'], 'B.')).toThrow('cannot edit p in');
  expect(() => withSentence(toml("p = '''A.'''"), ['p'], "B'''.")).toThrow('cannot edit p in');
});

test("only the last copy of a sentence goes, and the user's words and paragraphs stay", () => {
  const before = 'p = "B. A\\n\\nC d.\\n\\nB. E"';
  const harmful = ['p = "B. A\\n\\nC d."', 'p = "B. A\\n\\nCd. E"'].map((text) => editBetween(before, text));
  for (const edit of [undefined, ...harmful])
    expect(withoutSentence(toml(before), ['p'], 'B.', edit)).toBe('p = "B. A\\n\\nC d. E"');
});

test("a value is null unless the key is the tree's own", () => {
  const tree = { no: false, none: null, list: [1], text: 'ab' };
  const paths = [['no'], ['none', 'a'], ['list', '0'], ['text', '0'], ['toString']];
  expect(paths.map((path) => valueIn(tree, path))).toEqual([false, null, null, null, null]);
});
