// Whatever happens to the files, an answer from a cache is the one that the files themselves give.
import { readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { writeTeamLog } from '../bench/team-log.ts';
import { buildReport } from '../src/improve/report.ts';
import { removeThread } from '../src/threads/catalog.ts';
import { selectThreads } from '../src/threads/select.ts';
import { filesUnder, put } from './support/scratch.ts';
import { createWorld } from './support/world.ts';

const until = Date.parse('2026-06-05T00:00:00Z');

/** Keeps the file's size and its modification time. */
function edit(path, from, to) {
  const { atime, mtime } = statSync(path);
  writeFileSync(path, readFileSync(path, 'utf8').replaceAll(from, to));
  utimesSync(path, atime, mtime);
}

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

  const [answers] = cached('answers.json');
  const { ctimeMs } = statSync(answers);
  const { summary } = await buildReport({ ...options, until: options.until + 1, uncachedBytes: 0 });
  expect(last).toMatchObject({ summary });
  expect(statSync(answers).ctimeMs, 'no query ran again').toBe(ctimeMs);

  for (const file of [...cached('.parquet'), answers]) put(file, 'damaged');
  expect(await buildReport({ ...options, uncachedBytes: 0 })).toMatchObject(last);
}, 300_000);

test("a large catalog's listing follows its files, and forgets a removed thread's notes", async () => {
  const world = createWorld();
  const file = (id) => world.tandemPath('threads', `${id}.json`);
  const search = (word) => selectThreads({ words: [word] }, 5).items.map(({ threadId }) => threadId);
  const cacheText = () =>
    filesUnder(world.tandemPath('cache'))
      .map((path) => readFileSync(path, 'utf8'))
      .join();
  for (let index = 0; index < 510; index++) world.addThread({ threadId: `t${index}`, title: `Word${index}.` });
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000 });
  onTestFinished(() => vi.useRealTimers());
  expect(search('word7.')).toEqual(['t7']);
  expect(cacheText()).toContain('word9.');

  edit(file('t7'), 'Word', 'Verb');
  rmSync(file('t8'));
  put(file('t6'), '{');
  world.addThread({ threadId: 'new', title: 'verb' });
  expect([search('word7.'), search('word8.'), search('verb')]).toEqual([[], [], ['new', 't7']]);
  expect(selectThreads({}, 1)).toMatchObject({ total: 509, problems: [expect.stringContaining(file('t6'))] });

  vi.useRealTimers();
  await removeThread('t9');
  expect(cacheText()).not.toContain('word9.');
});
