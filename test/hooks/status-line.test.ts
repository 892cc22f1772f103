import { randomUUID } from 'node:crypto';
import { existsSync, rmSync, statSync, utimesSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { claudeReadings } from '../../src/agents/claude/quota.ts';
import { readStatusPayload } from '../../src/agents/claude/status-line.ts';
import { codexReadings } from '../../src/agents/codex/account.ts';
import { todayCache } from '../../src/analyze/daily/today.ts';
import { noteSpending, todaysCost } from '../../src/hooks/spending.ts';
import { describeStatusLine } from '../../src/hooks/status-text.ts';
import { localDay } from '../../src/system/time.ts';
import { Rollout, Session } from '../support/history.ts';
import { holdImports } from '../support/hosts.ts';
import { repoPath } from '../support/scratch.ts';
import { createWorld, stopClockAt } from '../support/world.ts';

const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;
const inMinutes = (minutes) => Math.floor(Date.now() / 1000) + minutes * 60;

/** Runs the bundle that the launcher starts. */
async function draw(world, payload, env = {}) {
  const input = typeof payload === 'string' ? payload : JSON.stringify(payload);
  const args = [repoPath('dist', 'status.cjs'), 'statusline'];
  return (await world.run(process.execPath, args, { input, env, reject: true })).stdout;
}

test('it has cost, context, the nearest limits and the warnings, in rows that fit', async () => {
  const world = createWorld();
  holdImports(world);
  const primary = { window_minutes: 10_080, used_percent: 12, resets_at: inMinutes(600) };
  new Rollout({ at: Date.now() - MINUTE }).turn(10, 1, { limits: { primary } }).save(world);
  const payload = {
    session_id: randomUUID(),
    model: { id: 'claude-sonnet-4-5' },
    cost: { total_cost_usd: 4.2 },
    context_window: { used_percentage: 90, total_input_tokens: 180_000 },
    prompt_cache: { warm: true, ttl: '1h', expires_at: inMinutes(5), recache_tokens_if_cold: 180_000 },
    rate_limits: {
      five_hour: { used_percentage: 96, resets_at: inMinutes(60) },
      seven_day: { used_percentage: 30, resets_at: inMinutes(600) },
    },
  };
  expect((await draw(world, payload, { COLUMNS: '70' })).split('\n')).toEqual([
    'session $4.20 · today $4.20+ · context 90%',
    'Claude 5-hour 96%, runs out in 10m · Codex weekly 12%',
    "each request ~4× a fresh session's · cache cold in 5m, then $1.08",
  ]);
});

test('no row is wider than the terminal, whatever the payload holds', () => {
  const odd = fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.double());
  const shape = (...keys) => fc.oneof(odd, fc.record(Object.fromEntries(keys.map((key) => [key, odd]))));
  const payloads = fc.record({
    transcript_path: odd,
    cost: shape('total_cost_usd', 'total_duration_ms'),
    context_window: shape('used_percentage', 'total_input_tokens'),
    prompt_cache: shape('warm', 'ttl', 'expires_at', 'recache_tokens_if_cold'),
    rate_limits: fc.record({ five_hour: shape('used_percentage', 'resets_at') }),
  });
  fc.assert(
    fc.property(payloads, fc.integer({ min: 10, max: 90 }), (payload, columns) => {
      const { costUsd, contextPercent } = readStatusPayload(JSON.stringify(payload));
      const text = describeStatusLine({ sessionCostUsd: costUsd, contextPercent, limits: [] }, String(columns));
      expect(text).not.toMatch(/NaN|Infinity|undefined|-|e\+/);
      for (const row of text.split('\n')) expect(row.length).toBeLessThan(columns);
    }),
    { seed: 1 },
  );
});

describe("today's cost", () => {
  const NOON = new Date(2026, 4, 20, 12).getTime();
  const at = (minutes) => NOON + minutes * MINUTE;
  const sum = (costUsd) =>
    todayCache.write({ day: localDay(Date.now()), costUsd, estimatedUsd: 0, summedAt: Date.now() });

  function show(sessionId, minutes, costUsd, { responded = [minutes], began = minutes } = {}) {
    stopClockAt(at(minutes));
    const durationMs = (minutes - began) * MINUTE;
    const own = noteSpending({ sessionId, costUsd, durationMs, quota: [], responses: responded.map(at) });
    return todaysCost(sessionId, own).costUsd;
  }

  test('has every open session once, before and after the log is summed', () => {
    createWorld();
    const [first, second] = [randomUUID(), randomUUID()];
    expect([show(first, 0, 1), show(second, 1, 2), show(first, 2, 4)]).toEqual([1, 3, 6]);
    stopClockAt(at(4));
    sum(10 + 4 + 3);
    // The sum already has the response of minute 3, which the line had not seen yet.
    expect([show(second, 5, 3, { responded: [3] }), show(first, 6, 4.5), show(second, 7, 3)]).toEqual([17, 17.5, 17.5]);
  });

  test('leaves out what a resumed session spent on other days, or before the sum', () => {
    createWorld();
    const [old, imported] = [randomUUID(), randomUUID()];
    expect([show(old, 0, 50, { responded: [-1500] }), show(old, 1, 52)]).toEqual([0, 2]);
    stopClockAt(at(2));
    sum(9);
    expect(show(imported, 3, 7, { began: -60 })).toBe(9);
  });

  test('is summed in the background, unless logging is off', async () => {
    const world = createWorld();
    new Session({ at: Date.now() - 20_000 }).prompt().respond(1e6, 0, { model: 'claude-haiku-4-5' }).save(world);
    world.configure({ improvementLoop: 'off' });
    await world.ok(['import', '--unattended']);
    expect(existsSync(world.tandemPath('cache'))).toBe(false);
    world.configure({});
    const payload = { session_id: randomUUID(), cost: { total_cost_usd: 0 } };
    await draw(world, payload);
    const startedAt = statSync(world.tandemPath('run', 'import-started')).mtimeMs;
    await expect.poll(() => todayCache.read(), { timeout: 60_000 }).toBeDefined();
    expect(await draw(world, { ...payload, cost: { total_cost_usd: 0.5 } })).toBe('session $0.50 · today $1.50');
    expect(statSync(world.tandemPath('run', 'import-started')).mtimeMs).toBe(startedAt);
  });
});

describe('a reading is dated by its evidence', () => {
  test("an idle window's figures do not replace newer ones, and a lower figure that is newer does", async () => {
    const world = createWorld();
    const resets_at = inMinutes(60);
    const open = (minutesAgo) => new Session({ at: Date.now() - minutesAgo * MINUTE }).turn(10, 1).save(world);
    async function keptAfter(session, used_percentage) {
      const rate_limits = { five_hour: { used_percentage, resets_at } };
      await draw(world, { transcript_path: session.path(world), rate_limits });
      return claudeReadings()[0].usedPercent;
    }
    expect(await keptAfter(open(5), 92)).toBe(92);
    expect(await keptAfter(open(180), 5)).toBe(92);
    expect(await keptAfter(new Session({ at: Date.now() }), 5)).toBe(92);
    expect(await keptAfter(open(2), resets_at)).toBe(92);
    expect(await keptAfter(open(1), 20)).toBe(20);
  });

  test('a thread that was begun long ago is followed, also between two listings', () => {
    const world = createWorld();
    const limits = (used_percent) => ({ primary: { used_percent, window_minutes: 300, resets_at: inMinutes(60) } });
    const old = new Rollout({ at: Date.now() - 90 * DAY });
    const other = new Rollout({ at: Date.now() - 9 * MINUTE }).turn(10, 1, { limits: limits(20) }).save(world);
    utimesSync(other.path(world), new Date(other.now), new Date(other.now));
    for (const [minutesAgo, used] of [
      [5, 60],
      [2, 91],
    ]) {
      old.now = Date.now() - minutesAgo * MINUTE;
      old.turn(10, 1, { limits: limits(used) }).save(world);
      expect(codexReadings(true)).toMatchObject([{ usedPercent: used }]);
    }
    rmSync(old.path(world));
    expect(codexReadings(true)).toMatchObject([{ usedPercent: 91 }]);
  });
});
