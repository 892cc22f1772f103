import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { COLUMNS } from '../../src/analyze/tables/columns.ts';
import { openDatabase, sqlText } from '../../src/analyze/tables/database.ts';
import { loadExports } from '../../src/analyze/tables/exports.ts';
import { describeError } from '../../src/system/errors.ts';
import { iso, Rollout, T0 } from '../support/history.ts';
import { createScratch, put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const DAY = 86_400_000;
const PRIVATE = { cwd: '/home/private-path', notes: 'private note', fingerprint: 'private-print' };

function worldWithTurns() {
  const world = createWorld();
  const call = { ts: iso(T0), threadId: 'thread-1', toolUseId: 'toolu_1', ...PRIVATE };
  const quota = [{ windowMinutes: 300, usedPercent: 12.5 }];
  world.addRows([
    { ...call, observer: 'hook', skill: 'codex-review' },
    { ...call, observer: 'runner', turnId: 'turn-1', inputTokens: 3_000_000_000, outcome: 'ok', quota },
    { ts: iso(T0 + 5 * DAY), skill: 'by-hand' },
    { ts: iso(T0 + 5 * DAY), skill: 'by-hand' },
  ]);
  return world;
}

async function readBack(source) {
  const { sql, close } = await openDatabase();
  return sql(`FROM ${source}`).finally(close);
}

test.each(['parquet', 'csv', 'jsonl', 'json'])(
  '%s has each turn once, with its keys and nothing private',
  async (format) => {
    const world = worldWithTurns();
    const path = join(world.project, `it's.${format}`);
    expect((await world.tandem(['export', '--output', path])).stderr).toBe(`Wrote 3 turns to ${path}`);
    const rows = await readBack(sqlText(path));
    expect(rows).toHaveLength(3);
    expect(rows[0]).toMatchObject({ skill: 'codex-review', turnId: 'turn-1', toolUseId: 'toolu_1', inputTokens: 3e9 });
    expect(new Date(rows[0].ts as string).getTime()).toBe(T0);
    expect(rows[1].inputTokens).toBeNull();
    expect(JSON.stringify(rows)).toContain('12.5');
    expect(JSON.stringify(rows)).not.toContain('private');
    expect(statSync(path).mode & 0o777).toBe(0o600);

    const options = { encoding: 'buffer', stripFinalNewline: false };
    expect(Buffer.from(await world.ok(['export', `--format=${format}`], options))).toEqual(readFileSync(path));
    expect(readdirSync(world.env.TMPDIR)).toEqual([]);
  },
);

test('every text column of an export is one that was judged safe to share', async () => {
  const [turn] = await worldWithTurns().json(['export']);
  // A new column that can hold a path or a person's words belongs in PRIVATE, in src/analyze/export.ts.
  const safe = `agent origin tool threadId turnId toolUseId skill subagent frontEnd model effort sandbox approvalPolicy
    usageMode outcome errorKind trial arm verdict edits reviewEnd`;
  expect(Object.keys(turn).filter((name) => COLUMNS[name]?.[0] === 'text')).toEqual(safe.split(/\s+/));
});

test('private parts come only as asked', async () => {
  const world = worldWithTurns();
  const [some] = await world.json(['export', '--include=notes']);
  expect([some.notes, some.cwd, some.fingerprint]).toEqual([PRIVATE.notes, undefined, undefined]);
  expect((await world.json(['export', '--include=paths,notes', '--include=fingerprints']))[0]).toMatchObject(PRIVATE);
  expect((await world.tandem(['export', '--include=prompts'])).stderr).toContain('Choose among paths, notes');
});

test('turns with no id get one that tells twins apart and is the same in every export', async () => {
  const world = worldWithTurns();
  const all = (await world.json(['export'])).map(({ rowId }) => rowId);
  const recent = await world.json(['export', '--days=2', `--until=${iso(T0 + 6 * DAY)}`, '--include=notes']);
  expect(new Set(all).size).toBe(3);
  expect([null, ...recent.map(({ rowId }) => rowId)]).toEqual(all);
});

test('a CSV cell is never a formula, and keeps its text', async () => {
  const world = createWorld();
  const risky = ['=1+1', '+1', '-1', '@SUM(A1)', '\t=1', '\r=1', ' =1', "'quoted"];
  const plain = ['a;=1', 'say "hi", twice\n=2', 'één 日本'];
  world.addRows([...risky, ...plain].map((notes, index) => ({ ts: iso(T0 + index), notes })));
  const path = put(join(world.project, 'out.csv'), await world.ok(['export', '--format=csv', '--include=notes']));
  const rows = await readBack(`read_csv(${sqlText(path)}, all_varchar = true)`);
  expect(rows.map(({ notes }) => notes)).toEqual([...risky.map((text) => `'${text}`), ...plain]);
  expect(readFileSync(path, 'utf8')).toContain('"a;=1"');
});

test('an existing file is replaced only with --force, and history is imported first', async () => {
  const world = createWorld();
  expect(await world.json(['export'])).toEqual([]);
  new Rollout().turn(100, 10).save(world);
  const path = put(join(world.project, 'mine.jsonl'), 'keep');
  expect(await world.tandem(['export', '-o', path])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('add --force'),
  });
  expect(readFileSync(path, 'utf8')).toBe('keep');
  await world.ok(['export', '-o', path, '--force']);
  expect(JSON.parse(readFileSync(path, 'utf8'))).toMatchObject({ origin: 'direct', inputTokens: 100 });
});

test('an output of "-" is stdout, and a missing folder is named without the draft', async () => {
  const world = createWorld();
  new Rollout().turn(100, 10).save(world);
  expect(JSON.parse(await world.ok(['export', '-o', '-']))).toMatchObject({ inputTokens: 100 });
  const { exitCode, stderr } = await world.tandem(['export', '-o', 'missing/turns.csv']);
  expect(exitCode).toBe(1);
  expect(stderr).toContain('missing/turns.csv cannot be written: its folder does not exist');
  expect(readdirSync(world.project)).toEqual([]);
});

describe('an export that was saved again', () => {
  const COUNTS = ['elapsedMs', 'inputTokens', 'outputTokens'];
  let folder: string;
  let records: Record<string, unknown>[];
  let clean: unknown;

  async function load(name, content) {
    const database = await openDatabase();
    try {
      const skipped = await loadExports(database, [put(join(folder, name), content)]);
      return { turns: await database.sql('FROM logged_turns'), skipped: skipped.map(({ line }) => line) };
    } finally {
      database.close();
    }
  }
  const refusalOf = (name, content) => load(name, content).then(() => 'it was read', describeError);

  const change = (columns, write, list = records) =>
    list.map((record) => ({
      ...record,
      ...Object.fromEntries(columns.map((column) => [column, write(record[column])])),
    }));
  const withCell = (column, value, list = records) => list.with(1, { ...list[1], [column]: value });
  const inLocale = (locale) =>
    change([...COUNTS, 'costUsd'], (value) => value.toLocaleString(locale, { maximumFractionDigits: 4 }));
  const jsonl = (list) => list.map((record) => `${JSON.stringify(record)}\n`).join('');
  function csv(list = records, separator = ',') {
    const cell = (value) => {
      const text = String(value ?? '').replace(/^=/, "'=");
      return /["\n]/.test(text) || text.includes(separator[0]) ? `"${text.replaceAll('"', '""')}"` : text;
    };
    return [Object.keys(list[0]), ...list.map(Object.values)]
      .map((row) => `${row.map(cell).join(separator)}\n`)
      .join('');
  }
  const renamed = (name) =>
    records.map((record) => Object.fromEntries(Object.entries(record).map(([key, value]) => [name(key), value])));
  const without = (column, list = records) => list.map(({ [column]: _, ...rest }) => rest);

  beforeAll(async () => {
    const world = createScratch();
    folder = world.project;
    world.addRows(
      [12_000, 17_500, 1_234_567].map((inputTokens, index) => ({
        ts: iso(T0 + index * DAY + 123),
        startedAt: iso(T0 + index * DAY - 40_000),
        observer: 'runner',
        turnId: `turn-${index}`,
        newThread: index === 0,
        skill: ['één, "twee"; drie', '=1+1', 'fix'][index],
        outcome: 'ok',
        elapsedMs: 40_123,
        inputTokens,
        outputTokens: 5000,
        costUsd: [0.0008, 1.125, 12.5][index],
      })),
    );
    records = await world.json(['export']);
    clean = (await load('clean.csv', await world.ok(['export', '--format=csv']))).turns;
    return () => world.dispose();
  });

  test('the clean result is what was logged', () => {
    expect(clean).toMatchObject([
      { ts: new Date(T0 + 123), inputTokens: 12_000, costUsd: 0.0008, newThread: true, skill: 'één, "twee"; drie' },
      { inputTokens: 17_500, costUsd: 1.125, newThread: false, skill: '=1+1' },
      { inputTokens: 1_234_567, costUsd: 12.5, outputTokens: 5000, cachedInputTokens: null },
    ]);
  });

  test.each(['en-US', 'de-DE', 'fr-FR', 'de-CH', 'sv-SE', 'en-IN'])('numbers of %s are read', async (locale) => {
    expect(await load('a.csv', csv(inLocale(locale)))).toEqual({ turns: clean, skipped: [] });
    expect(await load('a.csv', csv(inLocale(locale), ';'))).toEqual({ turns: clean, skipped: [] });
  });

  test.each([
    ['tabs', 'a.tsv', () => csv(records, '\t')],
    ['a space after each separator', 'a.csv', () => csv(records, ', ')],
    ['a BOM, a sep= line and CRLF', 'a.csv', () => `\ufeffsep=;\n${csv(records, ';')}`.replaceAll('\n', '\r\n')],
    ['a BOM before the header', 'a.csv', () => `\ufeff${csv()}`],
    ['titles and blank rows', 'a.csv', () => `Turns, by model\n\n,,\n${csv().replaceAll('\n', '\n,,,\n\n')}`],
    ['headings as words', 'a.csv', () => csv(renamed((key) => ` ${key.replace(/[A-Z]/g, ' $&').toUpperCase()} `))],
    ['other columns first', 'a.csv', () => csv(records.map(({ ts, ...rest }) => ({ 'Seen, by': 'me', ...rest, ts })))],
    ['an empty column removed', 'a.csv', () => csv(without('findings'))],
    ['no empty cells at the end', 'a.csv', () => csv().replace(/,+$/gm, '')],
    ['flags in capitals', 'a.csv', () => csv(change(['newThread'], (flag) => (flag ? 'TRUE' : 'FALSE')))],
    ['flags in German', 'a.csv', () => csv(change(['newThread'], (flag) => (flag ? 'WAHR' : 'FALSCH')))],
    ['keywords in capitals', 'a.csv', () => csv(change(['agent', 'outcome'], (word) => word.toUpperCase()))],
    ['counts with a decimal', 'a.csv', () => csv(change(COUNTS, (count) => count.toFixed(1)))],
    ['counts with three decimals', 'a.csv', () => csv(change(COUNTS, (count) => count.toFixed(3)))],
    ['exponents that keep every digit', 'a.csv', () => csv(change(COUNTS, (count) => count.toExponential(6)))],
    [
      'thousands points beside costs kept as text',
      'a.csv',
      () =>
        csv(
          change(COUNTS, (n) => n.toLocaleString('de')),
          ';',
        ),
    ],
    [
      'another zone',
      'a.csv',
      () => csv(change(['ts'], (ts) => iso(Date.parse(ts) + 3_600_000).replace('Z', '+01:00'))),
    ],
    ['numbers as text', 'a.jsonl', () => jsonl(inLocale('en-US'))],
    ['keys in snake case', 'a.jsonl', () => jsonl(renamed((key) => key.replace(/[A-Z]/g, '_$&').toLowerCase()))],
    ['a BOM and CRLF', 'a.jsonl', () => `\ufeff${jsonl(records).replaceAll('\n', '\r\n')}`],
    ['a BOM and indents', 'a.json', () => `\ufeff${JSON.stringify(records, null, 2)}`],
  ])('with %s, %s gives the clean result', async (_, name, content) => {
    expect(await load(name, content())).toEqual({ turns: clean, skipped: [] });
  });

  test('a total and a repeated header are counted as skipped', async () => {
    const total = csv([...records, { ...records[0], ts: 'Total', agent: '', inputTokens: '1.26E+06' }]);
    expect(await load('a.csv', `Title\n\n${total}${csv().split('\n')[0]}\n`)).toEqual({
      turns: clean,
      skipped: [7, 8],
    });
  });

  test.each([
    ['inputTokens', '1.75E+04', 'may have been rounded'],
    ['inputTokens', '17500.5', 'not a whole number'],
    ['inputTokens', '-1', 'not a whole number'],
    ['inputTokens', '1000000000000', 'not a whole number'],
    ['inputTokens', '17.000', 'ambiguous'],
    ['inputTokens', '17,000', 'ambiguous'],
    ['elapsedMs', '#VALUE!', 'not a whole number'],
    ['costUsd', '$1.13', 'not an amount'],
    ['costUsd', 'NaN', 'not an amount'],
    ['newThread', 'maybe', 'neither true nor false'],
    ['ts', '12/02/2026 10:00', 'whether the day or the month comes first'],
    ['ts', '46358.41667', 'serial date'],
    ['ts', '########', 'not a date'],
    ['ts', '2026-02-30T10:00:00Z', 'not a date'],
    ['ts', '', 'a turn needs its time'],
    ['startedAt', '2026-12-02 10:00:00', 'lost its time zone'],
    ['turnId', '1.23457E+15', 'turned into a number'],
    ['skill', '#NAME?', "a spreadsheet's error"],
  ])('%s of %j is refused in every text format', async (column, value, problem) => {
    const list = withCell(column, value);
    const files = { 'row 3': ['a.csv', csv(list)], 'line 2': ['a.jsonl', jsonl(list)], 'record 2': ['a.json', list] };
    for (const [place, [name, content]] of Object.entries(files)) {
      const refusal = await refusalOf(name, content);
      expect(refusal).toContain(`${name}, ${place}, column ${column}: "${value}"`);
      expect(refusal).toContain(problem);
      expect(refusal).toContain('Use the file as "tandem export" wrote it, or');
    }
  });

  test.each([
    ['row 3: the row ends before', 'a.csv', () => csv().replace(/17500,.*/, '17')],
    ['row 3: there are more cells', 'a.csv', () => csv().replace('17500', '17,500')],
    ['row 4: the row ends before', 'a.csv', () => csv().replace(/567,,5000.*\n/, '')],
    ['row 4: the row ends before', 'a.csv', () => csv().replace(/1234567,.*\n/, '"1234')],
    ['row 3, column costUsd: "0,5" does not have the decimal mark', 'a.csv', () => csv(withCell('costUsd', '0,5'))],
    ['row 2, column costUsd: "1,125" is ambiguous', 'a.csv', () => csv(change(['costUsd'], () => '1,125'))],
    ['has the column inputTokens twice', 'a.csv', () => csv(change(['Input tokens'], () => 1))],
    ['lacks the column inputTokens', 'a.csv', () => csv().replace('inputTokens', 'Eingabe')],
    ['no header with the column ts', 'a.csv', () => csv(without('ts'))],
    ['UTF-8', 'a.csv', () => Buffer.from(csv(), 'latin1')],
    ['UTF-8', 'a.csv', () => Buffer.from(`\ufeff${csv()}`, 'utf16le')],
    ['line 2, column inputTokens: "17.501" is not a whole', 'a.jsonl', () => jsonl(withCell('inputTokens', 17.501))],
    ['line 2, column inputTokens: "true"', 'a.jsonl', () => jsonl(withCell('inputTokens', true))],
  ])('the refusal says: %s', async (message, name, content) => {
    expect(await refusalOf(name, content())).toContain(message);
  });

  test('a Parquet value that does not parse is refused too', async () => {
    const [source, path] = [put(join(folder, 'a.json'), withCell('inputTokens', 17.5)), join(folder, 'a.parquet')];
    const { sql, close } = await openDatabase();
    await sql(`COPY (FROM ${sqlText(source)}) TO ${sqlText(path)}`).finally(close);
    expect(await refusalOf('b.parquet', readFileSync(path))).toContain('row 2, column inputTokens: "17.5"');
  });

  test('counts in any locale are read exactly, or refused when every mark could be a decimal one', async () => {
    const count = fc.oneof(
      fc.nat(999_999),
      fc.maxSafeNat().map((n) => n % 1e12),
      fc.nat(999).map((n) => n * 1000),
    );
    const locale = fc.constantFrom('en-US', 'de-DE', 'fr-FR', 'de-CH', 'sv-SE', 'en-IN', 'es-ES');
    const format = fc.record({ useGrouping: fc.boolean(), minimumFractionDigits: fc.nat(3) });
    const property = fc.asyncProperty(fc.array(count, { minLength: 1 }), locale, format, async (counts, ...style) => {
      const cells = counts.map((value) => value.toLocaleString(...style));
      const content = csv(cells.map((inputTokens, index) => ({ ts: iso(T0 + index), inputTokens })));
      const read = await load('a.csv', content).then(
        ({ turns }) => turns.map((turn) => turn.inputTokens),
        describeError,
      );
      const marked = cells.filter((cell) => /[.,]/.test(cell));
      const isAmbiguous = marked.length > 0 && marked.every((cell) => /^[1-9]\d{0,2}[.,]000$/.test(cell));
      expect(read).toEqual(isAmbiguous ? expect.stringContaining('is ambiguous') : counts);
    });
    await fc.assert(property, { numRuns: 30, examples: [[[5000], 'de-DE', { useGrouping: true }]] });
  });
});
