import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { openDatabase, sqlText } from '../../src/analyze/tables/database.ts';
import { readExports } from '../../src/analyze/tables/export-reader.ts';
import { describeError } from '../../src/system/errors.ts';
import { iso, Rollout, T0 } from '../support/history.ts';
import { createScratch, put } from '../support/scratch.ts';

const DAY = 86_400_000;
const COUNTS = ['inputTokens', 'outputTokens'];
const SKILLS = ['één, "twee"; drie', '=1+1', 'fix'];
const INPUTS = [12_000, 17_500, 1_234_567];

let world: ReturnType<typeof createScratch>;
let database: Awaited<ReturnType<typeof openDatabase>>;

beforeAll(async () => {
  world = createScratch();
  database = await openDatabase();
  const rollout = new Rollout();
  for (const inputTokens of INPUTS) rollout.turn(inputTokens, 5000);
  rollout.save(world);
  return () => {
    database.close();
    world.dispose();
  };
});

const jsonl = (list) => list.map((record) => `${JSON.stringify(record)}\n`).join('');
const change = (list, columns, write) =>
  list.map((record) => ({ ...record, ...Object.fromEntries(columns.map((name) => [name, write(record[name])])) }));
const withCell = (list, column, value) => list.with(1, { ...list[1], [column]: value });
const without = (list, column) => list.map(({ [column]: _, ...rest }) => rest);
const renamed = (list, name) =>
  list.map((record) => Object.fromEntries(Object.entries(record).map(([key, value]) => [name(key), value])));

/** As a spreadsheet saves it, with quotes only where they are needed. */
function csv(list, separator = ',') {
  const cell = (value) => {
    const text = (Array.isArray(value) ? JSON.stringify(value) : String(value ?? '')).replace(/^[=-]/, "'$&");
    return /["\n]/.test(text) || text.includes(separator[0]) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  return [Object.keys(list[0]), ...list.map(Object.values)].map((row) => `${row.map(cell).join(separator)}\n`).join('');
}

describe.each(['turns', 'requests'])('an export of %s', (table) => {
  let records: Record<string, unknown>[];
  let clean: Record<string, unknown>[];

  async function read(name, content) {
    await database.sql('DROP TABLE IF EXISTS exported_turns; DROP TABLE IF EXISTS exported_requests');
    await readExports(database, [{ file: put(join(world.project, name), content), owner: 'someone' }]);
    return database.sql(`SELECT * EXCLUDE (n) FROM exported_${table}`);
  }
  const refusalOf = (name, content) => read(name, content).then(() => 'it was read', describeError);

  beforeAll(async () => {
    const exported = await world.json(['export', `--table=${table}`]);
    records = exported.map((record, index) => ({
      ...record,
      ts: iso(T0 + index * DAY + 123),
      skill: SKILLS[index],
      costUsd: [0.0008, 1.25, 12.5][index],
      ...(table === 'requests' && { tools: ['a,b'], largeOutputs: [{ tool: 'a,b', bytes: 4000 }] }),
    }));
    clean = await read('clean.jsonl', jsonl(records));
  });

  test('gives what was exported', () => {
    expect(clean).toMatchObject(INPUTS.map((inputTokens, index) => ({ inputTokens, skill: SKILLS[index] })));
    expect(clean[0]).toMatchObject({
      ts: new Date(T0 + 123),
      ...(table === 'turns'
        ? { costUsd: 0.0008, newThread: true }
        : {
            startsContext: true,
            tools: ['a,b'],
            largeOutputs: [{ tool: 'a,b', bytes: 4000, fullBytes: 4000, isError: false }],
          }),
    });
  });

  test.each([
    ['fewer quotes', 'a.csv', () => csv(records)],
    ['tabs', 'a.tsv', () => csv(records, '\t')],
    ['a space after each separator', 'a.csv', () => csv(records, ', ')],
    ['a BOM, a sep= line and CRLF', 'a.csv', () => `\ufeffsep=;\n${csv(records, ';')}`.replaceAll('\n', '\r\n')],
    ['a BOM before the header', 'a.csv', () => `\ufeff${csv(records)}`],
    ['mixed line ends', 'a.csv', () => csv(records).replace('\n', '\r\n')],
    ['blank rows', 'a.csv', () => `\n,,\n${csv(records).replaceAll('\n', '\n,,,\n\n   \n\t\n')}`],
    ['headings as words', 'a.csv', () => csv(renamed(records, (key) => key.replace(/[A-Z]/g, ' $&').toUpperCase()))],
    ['other columns first', 'a.csv', () => csv(records.map(({ ts, ...rest }) => ({ 'Seen, by': 'me', ...rest, ts })))],
    ['a column that an older release lacked', 'a.csv', () => csv(without(records, 'subagent'))],
    ['flags in capitals', 'a.csv', () => csv(records).replace(/true|false/g, (flag) => flag.toUpperCase())],
    ['keywords in capitals', 'a.csv', () => csv(change(records, ['agent', 'origin'], (word) => word.toUpperCase()))],
    ['counts with a decimal', 'a.csv', () => csv(change(records, COUNTS, (count) => count.toFixed(1)))],
    ['exponents that keep every digit', 'a.csv', () => csv(change(records, COUNTS, (count) => count.toExponential(6)))],
    ['decimal commas', 'a.csv', () => csv(records, ';').replace(/(;\d+)\.(\d+)/g, '$1,$2')],
    [
      'another zone',
      'a.csv',
      () => csv(change(records, ['ts'], (ts) => iso(Date.parse(ts) + 3_600_000).replace('Z', '+01:00'))),
    ],
    ['numbers as text', 'a.jsonl', () => jsonl(change(records, COUNTS, String))],
    ['keys in snake case', 'a.jsonl', () => jsonl(renamed(records, (key) => key.replace(/[A-Z]/g, '_$&')))],
    ['a BOM, CRLF and blank lines', 'a.jsonl', () => `\ufeff${jsonl(records).replaceAll('\n', '\r\n \r\n')}`],
    ['a BOM and indents', 'a.json', () => `\ufeff${JSON.stringify(records, null, 2)}`],
  ])('with %s, %s gives the clean result', async (_, name, content) => {
    expect(await read(name, content())).toEqual(clean);
  });

  test.each([
    ...['1.75E+04', '17500.5', '-1', '1000000000000', '17.000', '17,000', '#VALUE!'].map((value) => [
      'inputTokens',
      value,
      'not a whole number',
    ]),
    ...['12/02/2026 10:00', '46358.41667', '2026-02-30T10:00:00Z', '2026-12-02 10:00:00', 'Total'].map((value) => [
      'ts',
      value,
      'not a date and time with a time zone',
    ]),
    ['turnId', '1.23457E+15', 'an id that a spreadsheet has changed'],
    ['skill', '#NAME?', "a spreadsheet's error"],
    ['agent', 'codex.', 'not a word'],
    ...(table === 'turns'
      ? [
          ['costUsd', '$1.13', 'not a plain amount'],
          ['costUsd', '1,125', 'not a plain amount'],
          ['costUsd', 'NaN', 'not a plain amount'],
          ['newThread', 'WAHR', 'neither true nor false'],
        ]
      : [
          ['tools', 'Bash', 'not the JSON list'],
          ['largeOutputs', '[{"tool":"a","bytes":"many"}]', 'not the JSON list'],
        ]),
  ])('%s of %j is refused in every text format', async (column, value, problem) => {
    const list = withCell(records, column, value);
    for (const [name, row, content] of [
      ['a.csv', 3, csv(list)],
      ['a.jsonl', 2, jsonl(list)],
      ['a.json', 2, list],
    ]) {
      const refusal = await refusalOf(name, content);
      expect(refusal).toContain(`${name}, row ${row}, column ${column}: ${JSON.stringify(value)} is ${problem}`);
      expect(refusal).toContain('Use the file as "tandem export" wrote it, or');
    }
  });

  test.each([
    ['row 3 has fewer cells', 'a.csv', () => csv(records).replace(/17500,.*/, '17')],
    ['row 3 has more cells', 'a.csv', () => csv(records).replace('17500', '17,500')],
    ['row 4 has fewer cells', 'a.csv', () => csv(records).replace(/1234567,.*\n/, '"1234')],
    ['row 3, column ts: the cell is empty', 'a.csv', () => csv(withCell(records, 'ts', ''))],
    ['row 5, column', 'a.csv', () => csv(records).repeat(2)],
    ['has the column inputTokens twice', 'a.csv', () => csv(change(records, ['Input tokens'], () => 1))],
    ['lacks the column inputTokens', 'a.csv', () => csv(records).replace('inputTokens', 'Eingabe')],
    ['lacks the column', 'a.csv', () => csv(without(without(records, 'requestId'), 'outcome'))],
    ['remove any rows above the column names', 'a.csv', () => `Use, by model\n\n${csv(records)}`],
    ['is empty', 'a.csv', () => ''],
    ['UTF-8', 'a.csv', () => Buffer.from(csv(records), 'latin1')],
    ['UTF-8', 'a.csv', () => Buffer.from(`\ufeff${csv(records)}`, 'utf16le')],
    ['row 3 is not a JSON object', 'a.jsonl', () => jsonl(records).slice(0, -9)],
    ['row 2, column inputTokens: "true"', 'a.jsonl', () => jsonl(withCell(records, 'inputTokens', true))],
    ['is a log', 'a.jsonl', () => jsonl(withCell(records, 'observer', 'hook'))],
  ])('the refusal says: %s', async (message, name, content) => {
    expect(await refusalOf(name, content())).toContain(message);
  });

  test('a Parquet value that does not parse is refused too', async () => {
    const source = put(join(world.project, 'a.json'), withCell(records, 'inputTokens', 17.5));
    const path = join(world.project, 'a.parquet');
    await database.sql(`COPY (FROM ${sqlText(source)}) TO ${sqlText(path)}`);
    expect(await refusalOf('b.parquet', readFileSync(path))).toContain('row 2, column inputTokens: "17.5"');
  });

  test('a stray line anywhere gives the clean result or a refusal, and a blank one the clean result', async () => {
    const stray = fc.string({ unit: fc.constantFrom(' ', '\t', ',', ';', '"', 'x', '1'), maxLength: 4 });
    const property = fc.asyncProperty(stray, fc.nat(4), fc.constantFrom(',', ';'), async (line, place, separator) => {
      const content = csv(records, separator).split('\n').toSpliced(place, 0, line).join('\n');
      const result = await read('a.csv', content).catch(describeError);
      if (typeof result === 'string' && line.trim()) expect(result).toContain('a.csv');
      else expect(result).toEqual(clean);
    });
    await fc.assert(property, { numRuns: 30, examples: [['   ', 2, ',']] });
  });
});
