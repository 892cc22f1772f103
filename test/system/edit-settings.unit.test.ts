import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withoutSentence, withSentence, withSetting } from '../../src/system/documents/edit-settings.ts';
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
