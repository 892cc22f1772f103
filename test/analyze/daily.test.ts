import { appendFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { dailySums } from '../../src/analyze/daily/sums.ts';
import { costToday } from '../../src/analyze/daily/today.ts';
import { openDatabase } from '../../src/analyze/tables/database.ts';
import { DAY_SUM_KEYS, sumsIn } from '../../src/analyze/usage.ts';
import { withWindow } from '../../src/analyze/window.ts';
import { updateSettings } from '../../src/config/store.ts';
import { appendBills } from '../../src/log/bills.ts';
import { appendRequests } from '../../src/log/request-lines.ts';
import { sumTokens } from '../../src/log/row.ts';
import { appendRows, listLogFiles } from '../../src/log/store.ts';
import { tandemPath } from '../../src/system/home.ts';
import { DAY_MS, HOUR_MS, isoTime, MINUTE_MS } from '../../src/system/time.ts';

vi.mock('../../src/analyze/tables/database.ts', { spy: true });
afterEach(() => vi.clearAllMocks());

const NOW = Date.now();
const USAGE = {
  cachedInputTokens: 900,
  cacheWriteTokens: 50,
  cacheWrite1hTokens: 20,
  outputTokens: 70,
  reasoningTokens: 0,
};

/** What each observer of one turn would write, as functions that write it. */
function turn(
  id,
  {
    start = NOW - MINUTE_MS,
    minutes = 0.5,
    agent = 'codex',
    model = 'gpt-5.4',
    sizes = [1000, 2000],
    cwd = '/w/app',
    late = 0,
    ...odd
  } = {},
) {
  const end = start + minutes * MINUTE_MS;
  const ids = { agent, threadId: odd.threadId ?? `thread-${id}`, turnId: `turn-${id}` };
  const requests = sizes.map((inputTokens, index) => ({
    ...ids,
    id: `${id}-${index}`,
    time: index === 0 ? start : end + late * HOUR_MS,
    seq: index + 1,
    source: { contextId: ids.threadId, role: (index === 1 && odd.role) || 'main', model, region: odd.region },
    usage: { ...USAGE, inputTokens },
    isEstimate: odd.isEstimate,
    webSearches: index,
    tools: [],
    toolOutputBytes: 0,
    largeOutputs: [],
  }));
  const tokens = sumTokens(requests.map(({ usage }) => usage));
  const seen = { ts: isoTime(end), startedAt: isoTime(start), agent, threadId: ids.threadId, cwd, outcome: 'ok' };
  const history = { ...seen, ...ids, observer: 'history', origin: 'direct', model, ...tokens };
  const call = { ...seen, toolUseId: `call-${id}`, origin: 'shell' };
  const { serviceTier, costUsd } = odd;
  const row = (fields) => () => appendRows([fields]);
  return {
    requests: () => appendRequests(requests),
    history: row(history),
    runner: row({ ...history, ...call, observer: 'runner', origin: 'tandem', serviceTier, costUsd }),
    hook: row({ ...call, observer: 'hook', ...tokens }),
    transcript: row({ ...call, ...ids, observer: 'transcript' }),
    running: row({ ...history, ts: isoTime(start), outcome: 'unknown', inputTokens: sizes[0] }),
    strayHook: row({ ...call, toolUseId: `stray-${id}`, observer: 'hook', cwd: '/w/other', project: '/w' }),
    manual: row({ ts: seen.ts, threadId: ids.threadId, observer: 'manual', inputTokens: 500_000, outputTokens: 1 }),
    withdrawn: row({ ...history, withdrawn: true }),
    moved: () => appendRequests(requests.slice(1).map((request) => ({ ...request, turnId: 'turn-0' }))),
  };
}

function imported(id, options) {
  const writers = turn(id, options);
  writers.requests();
  writers.history();
  return writers;
}

const inOrder = (sums) =>
  sums.toSorted((a, b) => DAY_SUM_KEYS.map((key) => String(a[key]).localeCompare(b[key])).find(Boolean));

/** Returns whether the sums did without DuckDB. */
async function expectSameAsDuckDb() {
  vi.mocked(openDatabase).mockClear();
  const sums = await dailySums();
  const wasCheap = vi.mocked(openDatabase).mock.calls.length === 0;
  const expected = await withWindow({ days: 100, until: NOW + 10 * DAY_MS }, (window) => sumsIn(window, DAY_SUM_KEYS));
  // A tie in rounding can move a use by a billionth of a dollar.
  const near = (sum) => ({
    ...sum,
    costUsd: expect.closeTo(sum.costUsd, 7),
    estimatedUsd: expect.closeTo(sum.estimatedUsd, 7),
  });
  expect(inOrder(sums)).toEqual(inOrder(expected).map(near));
  return wasCheap;
}

const sometimes = (...values) => fc.option(fc.constantFrom(...values), { nil: undefined, freq: 2 });
const anyTurn = fc.record({
  start: fc.integer({ min: 0, max: 12 * 24 }).map((hours) => NOW - hours * HOUR_MS),
  minutes: fc.constantFrom(1, 90, 40 * 60),
  late: fc.constantFrom(0, 0, 50),
  agent: fc.constantFrom('codex', 'claude'),
  model: fc.constantFrom('gpt-5.4', 'claude-sonnet-4-5', 'claude-opus-9', 'own-model'),
  sizes: fc.array(fc.constantFrom(1000, 30_000, 400_000), { maxLength: 3 }),
  cwd: fc.constantFrom('/w/app', '/w/app/.worktrees/fix', '/w/site'),
  threadId: sometimes('shared'),
  role: sometimes('side', 'subagent'),
  region: sometimes('us'),
  isEstimate: sometimes(true),
  serviceTier: sometimes('priority'),
  costUsd: sometimes(0.25, 0),
});
const anyWriters = fc.oneof(
  {
    weight: 4,
    arbitrary: fc
      .shuffledSubarray(['running', 'runner', 'hook', 'transcript'])
      .map((some) => [...some, 'requests', 'history']),
  },
  { weight: 1, arbitrary: fc.shuffledSubarray(Object.keys(turn(0))) },
);

test('the sums equal those of DuckDB after each addition to the log', async () => {
  await updateSettings(() => ({ prices: { 'own-model': { input: 2, output: 9 } } }));
  const paths = [];
  const property = fc.asyncProperty(
    fc.constantFrom('UTC', 'Pacific/Auckland', 'America/St_Johns'),
    fc.array(fc.tuple(anyTurn, anyWriters), { minLength: 2, maxLength: 5 }),
    fc.array(fc.nat(25), { minLength: 2, maxLength: 2 }),
    async (zone, turns, pauses) => {
      vi.stubEnv('TZ', zone);
      for (const place of ['logs', 'requests', 'cache']) rmSync(tandemPath(place), { recursive: true, force: true });
      const writes = turns.flatMap(([options, writers], id) => writers.map((name) => turn(id, options)[name]));
      for (const [index, write] of writes.entries()) {
        if (pauses.includes(index)) await dailySums();
        write();
      }
      paths.push(await expectSameAsDuckDb());
    },
  );
  await fc.assert(property, { seed: 27, numRuns: 20, endOnFailure: true });
  expect(new Set(paths)).toEqual(new Set([true, false]));
});

test('a new turn is counted without DuckDB, also one that came through the bridge or the hook', async () => {
  turn('old', { start: NOW - 9 * DAY_MS }).manual();
  expect(await expectSameAsDuckDb()).toBe(false);
  expect(costToday()?.costUsd).toBe(0);

  imported('direct', { start: Date.now(), minutes: 0 });
  const bridged = imported('bridged', { serviceTier: 'priority' });
  const fromShell = imported('shell');
  const toClaude = imported('claude', { agent: 'claude', model: 'claude-sonnet-4-5', costUsd: 3 });
  for (const write of [bridged.runner, bridged.hook, fromShell.hook, fromShell.transcript, toClaude.runner]) write();
  expect(await expectSameAsDuckDb()).toBe(true);
  expect(costToday()?.costUsd).toBeGreaterThan(0);
});

test('a request that is recorded twice, or revised, is counted once without DuckDB', async () => {
  for (const place of ['logs', 'requests', 'cache']) rmSync(tandemPath(place), { recursive: true, force: true });
  const { requests } = imported('twice');
  await dailySums();
  requests();
  turn('twice', { sizes: [1000, 3000] }).requests();
  expect(await expectSameAsDuckDb()).toBe(true);
});

test('a bill that changes no price leaves the sums of earlier days alone', async () => {
  imported('long ago', { start: NOW - 60 * DAY_MS, agent: 'claude', model: 'claude-opus-9' });
  const charge = { time: NOW, agent: 'claude', webSearches: 0, costUsd: 0.07, usage: { ...USAGE, inputTokens: 1000 } };
  const bill = (id, model) => ({ ...charge, id, model });
  imported('lately');
  appendBills([bill('first', 'claude-opus-9')]);
  await dailySums();
  appendBills([bill('listed', 'claude-sonnet-4-5'), bill('same rate', 'claude-opus-9')]);
  imported('now');
  expect(await expectSameAsDuckDb()).toBe(true);
});

test('the cache is not used after a change of prices, bills or time zone, or an edit of the log', async () => {
  imported('old', {
    start: Date.parse(isoTime(NOW - 20 * DAY_MS).slice(0, 10)),
    agent: 'claude',
    model: 'claude-opus-9',
  });
  imported('new');
  const [{ path }] = listLogFiles();
  const bill = { id: 'b', time: NOW, agent: 'claude', model: 'claude-opus-9', webSearches: 0, costUsd: 7 };
  const changes = [
    () => updateSettings(() => ({ prices: { 'gpt-5.4': { input: 100 } } })),
    () => appendBills([{ ...bill, usage: { ...USAGE, inputTokens: 1000 } }]),
    () => vi.stubEnv('TZ', 'America/Los_Angeles'),
    () => writeFileSync(path, readFileSync(path, 'utf8').replace('/w/app', '/w/api')),
    () => appendFileSync(path, `{"ts":"${isoTime(NOW)}","inputTokens":"12"}\n{"torn`),
    () => rmSync(path),
  ];
  for (const change of changes) {
    const before = await dailySums();
    await change();
    await expectSameAsDuckDb();
    expect(await dailySums()).not.toEqual(before);
  }
});
