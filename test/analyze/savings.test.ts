import { expect, test } from 'vitest';
import { buildReport } from '../../src/improve/report.ts';
import { appendRequests } from '../../src/log/request-lines.ts';
import { candidatesSection } from '../../src/report/sections/candidates.ts';
import { asText } from '../../src/report/text.ts';
import { DAY_MS } from '../../src/system/time.ts';
import { sessions } from '../support/requests.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const until = Date.parse('2026-05-20T00:00:00Z');
const from = until - 3 * DAY_MS;
const WASTEFUL = { requests: 250, largeOutputRate: 0.15 };
const PRICES = { 'usual-model': { input: 2, cachedInput: 0.2, output: 12 } };
const savingOf = ({ candidates }, id) => candidates.find((candidate) => candidate.id === id)?.saving;

test('advice is ranked by cost, names its threads, and is totalled by one replay', async () => {
  createWorld().configure({ prices: PRICES });
  appendRequests(sessions({ from, ...WASTEFUL }));
  const { candidates, totalSavings, usage } = await buildReport({ until, withDetail: true });
  const shares = candidates.map(({ saving }) => saving.share);
  expect(candidates.map(({ id }) => id)).toEqual(
    expect.arrayContaining(['large-tool-output:codex', 'late-compaction:codex']),
  );
  expect(shares).toEqual(shares.toSorted((a, b) => b - a));
  expect(totalSavings[0].share).toBeGreaterThan(shares[0]);
  expect(totalSavings[0].share).toBeLessThan(shares[0] + shares[1]);

  const [{ saving, threads, replay }] = candidates;
  expect(threads.map(({ share }) => share)).toEqual(threads.map(({ share }) => share).sort((a, b) => b - a));
  expect(threads).toHaveLength(3);
  expect(replay.at(-1).actual).toBeCloseTo(usage.total.costUsd, 2);
  expect(1 - replay.at(-1).replayed / usage.total.costUsd).toBeCloseTo(saving.share, 3);
  expect(saving.costUsd / (saving.share * usage.total.costUsd)).toBeCloseTo(1, 1);
});

test('a wider window, or an end long after the history, changes no weekly saving', async () => {
  createWorld();
  appendRequests([
    ...sessions({ from: from - 20 * DAY_MS, ...WASTEFUL, seed: 'early' }),
    ...sessions({ from, ...WASTEFUL }),
  ]);
  const saving = savingOf(await buildReport({ until, days: 30 }), 'late-compaction:codex');
  expect(saving).toMatchObject({ basis: 'replayed', costUsd: expect.any(Number), tokens: expect.any(Number) });
  expect(savingOf(await buildReport({ until: until + 90 * DAY_MS, days: 400 }), 'late-compaction:codex')).toEqual(
    saving,
  );
});

test('turns without requests count in the whole, and can leave a saving too small to list', async () => {
  const world = createWorld();
  appendRequests(sessions({ from, ...WASTEFUL }));
  expect(savingOf(await buildReport({ until }), 'late-compaction:codex').share).toBeGreaterThan(0.1);
  const ts = new Date(from).toISOString();
  world.addRows([{ ts, agent: 'codex', origin: 'direct', outcome: 'ok', inputTokens: 5e8, outputTokens: 0 }]);
  const report = await buildReport({ until });
  expect(report.candidates).toEqual([]);
  expect(asText(candidatesSection(report))).toMatch(/^Nothing to change.*checked [\d,]+ requests/s);
});

test("no limit is advised that is as mild as the user's own", async () => {
  const world = createWorld();
  appendRequests(sessions({ from, requests: 250 }));
  const advised = async () => (await buildReport({ until })).candidates.find(({ rule }) => rule === 'late-compaction');
  const [{ to }] = (await advised()).changes;
  put(world.codexPath('config.toml'), `model_auto_compact_token_limit = ${to}\n`);
  expect((await advised())?.changes[0].to ?? 0).toBeLessThan(to);
  put(world.codexPath('config.toml'), 'model_auto_compact_token_limit = 100000\n');
  expect(await advised()).toBeUndefined();
});
