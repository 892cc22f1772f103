// Whatever happens to the files, an answer from a cache is the one that the files themselves give.
import { readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { writeTeamLog } from '../../bench/team-log.ts';
import { openDatabase } from '../../src/analyze/tables/database.ts';
import { loadTurns } from '../../src/analyze/tables/log-tables.ts';
import { mergeRows } from '../../src/analyze/tables/merge.ts';
import { loadRows } from '../../src/analyze/tables/rows.ts';
import { buildReport } from '../../src/improve/report.ts';
import { DAY_MS, HOUR_MS, isoTime } from '../../src/system/time.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const until = Date.parse('2026-06-05T00:00:00Z');

/** Keeps the file's size and its modification time. */
function edit(path, from, to) {
  const { atime, mtime } = statSync(path);
  writeFileSync(path, readFileSync(path, 'utf8').replaceAll(from, to));
  utimesSync(path, atime, mtime);
}

function setClock(now) {
  vi.useFakeTimers({ toFake: ['Date'], now });
  onTestFinished(() => vi.useRealTimers());
}

async function withDatabase(work) {
  const database = await openDatabase();
  return work(database).finally(database.close);
}

const turnsIn = (span, uncachedBytes) =>
  withDatabase(async (database) => {
    await loadTurns(database, { span, uncachedBytes });
    return database.sql('SELECT * EXCLUDE (person) FROM logged_turns ORDER BY ALL');
  });

test.each([
  ['a turn id', [{ turnId: 'a' }, { turnId: 'a' }]],
  ['a tool-use id', [{ toolUseId: 'u' }, { toolUseId: 'u' }]],
  ['a row that has both ids', [{ toolUseId: 'u' }, { turnId: 'a' }, { toolUseId: 'u', turnId: 'a' }]],
  ['a thread and a duration', [{ threadId: 't' }, { threadId: 't', elapsedMs: 40 * DAY_MS, observer: 'hook' }]],
])('rows that lie months apart are one turn through %s, whatever is loaded', async (_, rows) => {
  const world = createWorld();
  const times = rows.map((_, index) => until + index * 40 * DAY_MS);
  const all = { from: -Infinity, to: Infinity };
  setClock(times.at(-1));
  for (const [index, row] of rows.entries()) {
    await turnsIn(all, 0);
    world.addRows([{ observer: 'runner', ...row, ts: isoTime(times[index]) }]);
  }
  for (const uncachedBytes of [0, Infinity]) {
    expect(await turnsIn(all, uncachedBytes)).toHaveLength(1);
    const apart = [];
    for (const time of times) apart.push(...(await turnsIn({ from: time, to: time }, uncachedBytes)));
    expect(apart).toHaveLength(1);
  }
});

test('any span of any log has the turns that merging the whole log gives it', async () => {
  const maybe = (...values) => fc.constantFrom(undefined, undefined, ...values);
  const time = fc
    .tuple(fc.constantFrom(-70, -36, -35, -20, -5, -4, -2, -1, 0), fc.constantFrom(-1000, 0, 1000, 9 * HOUR_MS))
    .map(([days, ms]) => until + days * DAY_MS + ms);
  const row = fc.record({
    ts: time.map(isoTime),
    observer: fc.constantFrom('runner', 'hook', 'history', 'manual'),
    outcome: maybe('ok', 'fallback'),
    threadId: maybe('t', 's'),
    turnId: maybe('a', 'b', 'c'),
    toolUseId: maybe('u', 'v'),
    elapsedMs: maybe(1500, 3 * DAY_MS),
  });
  const world = createWorld();
  setClock(until);
  const property = fc.asyncProperty(fc.array(row, { minLength: 4 }), time, time, async (rows, one, other) => {
    const span = { from: Math.min(one, other), to: Math.max(one, other) };
    rmSync(world.tandemPath('logs'), { recursive: true, force: true });
    world.addRows(rows);
    const whole = await withDatabase(async (database) => {
      await loadRows(database, filesUnder(world.tandemPath('logs')).sort());
      return database.sql(`FROM (${await mergeRows(database)}) ORDER BY ALL`);
    });
    const expected = whole.filter(({ ts }) => ts >= span.from && ts <= span.to);
    expect(await turnsIn(span, Infinity)).toEqual(expected);
    expect(await turnsIn(span, 0)).toEqual(expected);
  });
  await fc.assert(property, { seed: 5, numRuns: 20 });
}, 300_000);

test('the report is the same with the cache and without, after every kind of change', async () => {
  const world = createWorld();
  const log = (day) => world.tandemPath('logs', `usage-2026-${day}.jsonl`);
  const cached = (suffix) => filesUnder(world.tandemPath('cache')).filter((file) => file.endsWith(suffix));
  const append = (day, row) => put(log(day), `${JSON.stringify(row)}\n`, { flag: 'a' });
  const begun = { startedAt: '2026-05-29T10:00:00Z', turnId: 'slow', threadId: 'slow' };
  writeTeamLog(world.tandemPath('logs'), { rows: 600, days: 20, until });
  world.configure({ prices: { 'model-large': { input: 1.1, cachedInput: 0.11, output: 7.7 } } });
  const { threadId } = world.rows().findLast(({ skill, newThread }) => skill === 'codex-fix' && !newThread);
  let options = { until, days: 10 };
  setClock(until);

  const changes = {
    'a first run': () =>
      append('05-29', { ...begun, ts: '2026-05-29T10:01:00Z', observer: 'runner', origin: 'tandem' }),
    'a turn that ends days later, in the next month': () =>
      append('06-03', { ...begun, ts: '2026-06-03T10:00:00Z', observer: 'history', outcome: 'ok', inputTokens: 5e6 }),
    "a late row in today's file, and one in a file long past": () => {
      append('06-04', { ts: '2026-05-20T10:00:00Z', outcome: 'lost' });
      append('01-01', { ts: '2026-05-28T10:00:00Z', outcome: 'lost' });
    },
    'a new month': () => append('07-02', { ts: '2026-06-02T23:59:59-11:00', outcome: 'lost' }),
    'an edit that keeps size and time': () => edit(log('05-30'), 'codex-review', 'codex-reveal'),
    'a deleted file and a torn line': () => {
      rmSync(log('05-27'));
      put(log('06-01'), '{"ts":"2026-06', { flag: 'a' });
    },
    'a thread that began with fewer rights': () => world.addThread({ threadId, scope: { sandbox: 'read-only' } }),
    'a clock that moves past some turns': () => (options = { ...options, until: until + 6 * 3_600_000 }),
    'a new day': () => {
      vi.setSystemTime(until + DAY_MS);
      options = { ...options, until: until + DAY_MS };
    },
    'a filter': () => (options = { ...options, skill: 'codex-fix' }),
  };

  let last = {};
  for (const [name, change] of Object.entries(changes)) {
    change();
    const { window, ...fresh } = await buildReport({ ...options, uncachedBytes: Infinity });
    expect(fresh, `${name} changes the report`).not.toEqual(last);
    expect(await buildReport({ ...options, uncachedBytes: 0 }), name).toEqual({ window, ...fresh });
    last = fresh;
  }

  for (const file of [...cached('.parquet'), ...cached('log-index.bin')]) put(file, 'damaged');
  expect(await buildReport({ ...options, uncachedBytes: 0 })).toMatchObject(last);
}, 300_000);

test('a row with objects in place of its times and ids stops no report', async () => {
  const world = createWorld();
  const odd = { toString: 1, valueOf: 1 };
  const ts = isoTime(until - HOUR_MS);
  const rows = [
    { ts: odd },
    { ts, startedAt: odd, elapsedMs: odd, turnId: odd, toolUseId: odd },
    { ts, outcome: 'ok' },
  ];
  put(world.tandemPath('logs', 'usage-2026-06-04.jsonl'), rows.map((row) => JSON.stringify(row)).join('\n'));
  expect(await buildReport({ until })).toMatchObject({ summary: { total: 2, ok: 1 }, skippedLines: 1 });
});

test('a new turn rebuilds no month', async () => {
  const world = createWorld();
  const now = until + 12 * HOUR_MS;
  const stamps = () =>
    filesUnder(world.tandemPath('cache')).flatMap((file) => (file.endsWith('.parquet') ? statSync(file).ctimeMs : []));
  setClock(now);
  writeTeamLog(world.tandemPath('logs'), { rows: 300, days: 8, until: now });
  const { length } = await turnsIn({ from: 0, to: now }, 0);
  const before = stamps();
  world.addRows([{ ts: isoTime(now), observer: 'runner', turnId: 'new' }]);
  expect(await turnsIn({ from: 0, to: now }, 0)).toHaveLength(length + 1);
  expect([before.length, stamps()]).toEqual([2, before]);
});
