import { readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { queryTables } from '../../src/analyze/query.ts';
import { openDatabase } from '../../src/analyze/tables/database.ts';
import { loadTurns } from '../../src/analyze/tables/log-tables.ts';
import { mergeRows } from '../../src/analyze/tables/merge.ts';
import { loadRows } from '../../src/analyze/tables/rows.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const T0 = Date.parse('2026-05-20T10:00:00Z');
const at = (seconds) => new Date(T0 + seconds * 1000).toISOString();
const line = (fields = {}) => JSON.stringify({ ts: at(0), outcome: 'ok', ...fields });
const logFile = (world) => world.tandemPath('logs', 'usage-2026-05-20.jsonl');
const select = async (query) => (await queryTables(query)).rows;

describe('reading the log', () => {
  test('a torn or foreign line is counted, located and skipped', async () => {
    const world = createWorld();
    const lines = [line(), '{"ts":"2026-05-2', '', '[1]', line(), '{"ts":"soon"}', '\0\0', 'null', line()];
    put(logFile(world), Buffer.concat([Buffer.from(lines.join('\n')), Buffer.from([10, 0xff, 0xfe])]));
    const report = await world.json(['analyze', '--until=2026-05-21']);
    expect(report).toMatchObject({ summary: { total: 3, ok: 3 }, skippedLines: 6 });
    expect(report.skippedAt).toEqual([2, 4, 6, 7, 8, 10].map((line) => ({ file: logFile(world), line })));
    expect(await world.ok(['analyze', '--until=2026-05-21'])).toContain(`${logFile(world)}:2`);
  });

  test('a line torn at any offset costs no other row', async () => {
    const world = createWorld();
    const whole = line({ skill: 'é "quoted"', quota: [{ windowMinutes: 300, usedPercent: 1.5 }] });
    const torn = Array.from({ length: whole.length - 1 }, (_, cut) => whole.slice(0, cut + 1));
    put(logFile(world), torn.map((fragment) => `${fragment}\n${whole}\n`).join(''));
    const { rows, skipped } = await queryTables('SELECT count(*) AS turns FROM turns');
    expect([rows[0].turns, skipped.length]).toEqual([torn.length, torn.length]);
  });

  test('a BOM, CRLF, blank lines and offsets give the clean result', async () => {
    const world = createWorld();
    const times = ['2026-05-20T19:00:00+09:00', '2026-05-20T03:00:00.000-07:00', '2026-05-20T10:00:00Z'];
    put(logFile(world), `\ufeff${times.map((ts) => line({ ts })).join('\r\n\r\n \t\r\n')}`);
    const { rows, skipped } = await queryTables('SELECT ts, count(*) AS turns FROM turns GROUP BY ts');
    expect({ rows, skipped }).toEqual({ rows: [{ ts: new Date(T0), turns: 3 }], skipped: [] });
  });

  test('a 40 MB line is one skipped line', async () => {
    const world = createWorld();
    put(logFile(world), [line(), line({ notes: 'x'.repeat(40e6) }), line()].join('\n'));
    const report = await world.json(['analyze', '--until=2026-05-21']);
    expect(report).toMatchObject({ summary: { total: 2 }, skippedAt: [{ line: 2 }] });
  });

  test("codex-on-claude's stand-ins, and values of the wrong type, are unknown", async () => {
    createWorld().addRows([
      { ts: at(0), skill: 'auto-hook', viaAgent: false, responseChars: 0, elapsedMs: 0, inputTokens: -5, notes: true },
    ]);
    const unknown = {
      skill: null,
      viaAgent: null,
      responseChars: null,
      elapsedMs: null,
      inputTokens: null,
      notes: null,
    };
    expect(await select('FROM turns')).toMatchObject([{ ...unknown, origin: 'manual', outcome: 'unknown' }]);
  });

  test('a row counts by its own time, whatever file it is in', async () => {
    const world = createWorld();
    put(world.tandemPath('logs', 'usage-2026-12-01.jsonl'), line());
    put(logFile(world), line({ ts: '2026-01-01T00:00:00Z' }));
    expect((await world.json(['analyze', '--until=2026-05-21'])).summary.total).toBe(1);
  });

  test.each(['a [1] é', "it's id=77 *?"])('a home named %s works, with the cache and without', async (homeName) => {
    const world = createWorld({ homeName });
    put(join(world.root, 'a 1 é', '.tandem', 'logs', 'usage-2026-05-20.jsonl'), line({ skill: 'decoy' }));
    world.addRows([{ ts: at(0), skill: 'mine' }]);
    expect(await world.query('SELECT skill FROM turns')).toEqual([{ skill: 'mine' }]);
    expect(await loaded(0)).toEqual(await loaded(Infinity));
  });

  test('query gives counts as numbers, on an empty home too, and explains bad SQL', async () => {
    const world = createWorld();
    expect(await world.query('SELECT count(*) AS n FROM turns, threads')).toEqual([{ n: 0 }]);
    const { exitCode, stderr } = await world.tandem(['query', 'SELECT nope FROM turns']);
    expect([exitCode, stderr]).toEqual([1, expect.stringContaining('describe turns')]);
  });
});

async function loaded(uncachedBytes) {
  const database = await openDatabase();
  onTestFinished(database.close);
  const skipped = await loadTurns(database, { span: { from: -Infinity, to: Infinity }, uncachedBytes });
  return { skipped, turns: await database.sql('FROM logged_turns ORDER BY ts') };
}

test('the cache of months equals the log, across a month end and after an edit that keeps size and time', async () => {
  const world = createWorld();
  world.addRows([
    { ts: '2026-05-31T23:59:59Z', observer: 'history', turnId: 'a', inputTokens: 5 },
    { ts: '2026-06-01T00:00:01Z', observer: 'runner', turnId: 'a', outcome: 'ok' },
  ]);
  put(logFile(world), `${line({ skill: 'aaa' })}\ntorn`);
  utimesSync(logFile(world), 1, 1);
  expect(await loaded(0)).toEqual(await loaded(Infinity));
  expect(filesUnder(world.tandemPath('cache')).filter((file) => file.endsWith('.parquet'))).toHaveLength(2);

  put(logFile(world), readFileSync(logFile(world), 'utf8').replace('aaa', 'bbb'));
  utimesSync(logFile(world), 1, 1);
  expect(await loaded(0)).toMatchObject({ turns: [{ skill: 'bbb' }, { inputTokens: 5 }], skipped: [{ line: 2 }] });
});

describe('a turn is counted once', () => {
  test('each field comes from the observer that knows it best', async () => {
    const seen = { ts: at(9), threadId: 't' };
    createWorld().addRows([
      { ...seen, observer: 'hook', origin: 'mcp', toolUseId: 'u', skill: 'caller', model: 'asked', outcome: 'ok' },
      { ...seen, observer: 'runner', origin: 'tandem', toolUseId: 'u', turnId: 'a', outcome: 'timeout', skill: 'own' },
      { ...seen, observer: 'history', origin: 'direct', turnId: 'a', model: 'ran', outcome: 'unknown' },
    ]);
    expect(await select('FROM turns')).toMatchObject([
      { origin: 'tandem', skill: 'caller', model: 'ran', outcome: 'timeout' },
    ]);
  });

  test('what grows during a turn comes from a row that saw it end', async () => {
    createWorld().addRows([
      { ts: at(1), observer: 'history', turnId: 'a', inputTokens: 1 },
      { ts: at(9), observer: 'runner', turnId: 'a', inputTokens: 9, outcome: 'ok' },
    ]);
    expect(await select('SELECT inputTokens FROM turns')).toEqual([{ inputTokens: 9 }]);
  });

  test('a fallback is two turns of one caller, and the reply belongs to the second', async () => {
    createWorld().addRows([
      { ts: at(1), observer: 'runner', toolUseId: 'u', turnId: 'a', outcome: 'fallback' },
      { ts: at(2), observer: 'runner', toolUseId: 'u', turnId: 'b', outcome: 'ok' },
      { ts: at(3), observer: 'hook', toolUseId: 'u', skill: 'review', outcome: 'ok', responseChars: 70 },
    ]);
    expect(await select('SELECT outcome, skill, responseChars FROM turns ORDER BY ts')).toEqual([
      { outcome: 'fallback', skill: 'review', responseChars: null },
      { outcome: 'ok', skill: 'review', responseChars: 70 },
    ]);
  });

  test('rows of one observer, and rows with no key, stay apart', async () => {
    const row = { ts: at(0), threadId: 't' };
    createWorld().addRows([row, row, { ts: at(0), observer: 'hook' }, { ts: at(0), observer: 'history' }]);
    expect(await select('FROM turns')).toHaveLength(4);
  });

  const anyTurn = fc.record({
    threadId: fc.constantFrom('t1', 't2'),
    seconds: fc.integer({ min: 1, max: 200 }),
    observers: fc.subarray(['runner', 'history', 'hook', 'transcript'], { minLength: 1 }),
    viaBridge: fc.boolean(),
    lag: fc.integer({ min: 0, max: 900 }),
  });

  /** Every observer marks the turn in a column of its own. */
  const MARKS = { runner: 'filesChanged', history: 'inputTokens', hook: 'responseChars', transcript: 'promptChars' };

  function rowsOf({ threadId, seconds, observers, viaBridge, lag }, index) {
    const start = index * 220;
    return observers.map((observer) => {
      const isCaller = observer === 'hook' || observer === 'transcript';
      return {
        observer,
        threadId,
        startedAt: at(start),
        ts: at(start + seconds + (isCaller ? lag / 1000 : 0)),
        turnId: isCaller ? undefined : `turn${index}`,
        toolUseId: isCaller || (observer === 'runner' && viaBridge) ? `use${index}` : undefined,
        [MARKS[observer]]: index + 1,
      };
    });
  }

  test('whoever saw it, and in whatever order they wrote', async () => {
    const world = createWorld();
    const database = await openDatabase();
    onTestFinished(database.close);
    const histories = fc.array(anyTurn, { maxLength: 12 }).chain((turns) => {
      const rows = turns.flatMap(rowsOf);
      return fc.tuple(fc.constant(turns), fc.shuffledSubarray(rows, { minLength: rows.length }));
    });
    const property = fc.asyncProperty(histories, async ([turns, rows]) => {
      await loadRows(database, [put(logFile(world), rows.map((row) => JSON.stringify(row)).join('\n'))]);
      const merged = await database.sql(
        `SELECT ${Object.values(MARKS)} FROM (${await mergeRows(database)}) ORDER BY ts`,
      );
      const marksOf = ({ observers }, index) =>
        Object.entries(MARKS).map(([observer, column]) => [column, observers.includes(observer) ? index + 1 : null]);
      expect(merged).toEqual(turns.map(marksOf).map(Object.fromEntries));
    });
    await fc.assert(property, { numRuns: 40 });
  });
});
