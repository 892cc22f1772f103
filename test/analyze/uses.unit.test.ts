import { calcPrice } from '@pydantic/genai-prices';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createPricing } from '../../src/analyze/cost/pricing.ts';
import { queryTables } from '../../src/analyze/query.ts';
import { withWindow } from '../../src/analyze/window.ts';
import { appendRequests } from '../../src/log/request-lines.ts';
import { recordedRequest } from '../support/requests.ts';
import { createWorld } from '../support/world.ts';

const CUT = Date.parse('2026-07-30');
const MINUTE = 60_000;

/**
 * Each turn's row, and its requests. By default a request has 100,000 fresh tokens of gpt-5.5, for which a million cost
 * $5 as input, $0.50 from the cache and $30 as output, and twice as much input in a request of over 272,000.
 */
const TURNS = {
  cached: [{}, { cachedInputTokens: 60_000, outputTokens: 10_000 }],
  large: [{}, { inputTokens: 272_000 }, { inputTokens: 272_001 }, { inputTokens: 300_000, role: 'side' }],
  priceCut: [{}, ...[-1, 0].map((ms) => ({ model: 'gpt-5.6-luna', time: CUT + ms }))],
  offPeak: [{}, ...[30 * MINUTE - 1, 30 * MINUTE].map((ms) => ({ model: 'deepseek-chat', time: CUT + ms }))],
  tierOfTurn: [{ serviceTier: 'priority' }, {}, { model: 'gpt-5.4' }, { region: 'eu' }, { serviceTier: 'flex' }],
  billed: [{ costUsd: 3, inputTokens: 400_000 }, {}, { inputTokens: 200_000, isEstimate: true }],
  billedUnlisted: [{ costUsd: 3 }, { model: 'new' }],
  ownPrice: [{ costUsd: 3 }, { model: 'mine' }],
  unlisted: [{}, { model: 'new' }],
  guessedTokens: [{}, { isEstimate: true }, {}],
  partlyGone: [{ inputTokens: 300_000, cachedInputTokens: 100_000, outputTokens: 10_000 }, {}],
  overItemised: [{ inputTokens: 1, outputTokens: 10_000 }, {}],
  gone: [{ inputTokens: 300_000, model: 'new' }],
  goneButBilled: [{ inputTokens: 300_000, costUsd: 7 }],
  onlyBilled: [{ costUsd: 2 }],
  unknown: [{}],
};

test('each use and each turn has a cost at its own date, and a steady one at the last', async () => {
  const world = createWorld();
  world.configure({ prices: { mine: { input: 1, cachedInput: 1, output: 1 } } });
  for (const [turnId, [row, ...requests]] of Object.entries(TURNS)) {
    const turn = { agent: 'codex', threadId: turnId, turnId, model: 'gpt-5.5' };
    world.addRows([{ ts: '2026-07-30T12:00:00Z', observer: 'runner', outcome: 'ok', ...turn, ...row }]);
    const usual = (place) => ({ ...turn, id: turnId + place, time: CUT + place, inputTokens: 100_000 });
    appendRequests(requests.map((request, place) => recordedRequest({ ...usual(place), ...request })));
  }
  const [uses, turns, rates] = await withWindow({ until: Date.parse('2026-07-31') }, async ({ sql }) => [
    await sql(`SELECT turnId, list(concat_ws(' ', round(costUsd, 6), priceSource, if(isUnpriced, 'unpriced', NULL)) ORDER BY ts) AS figures
      FROM all_uses GROUP BY turnId`),
    await sql(
      'SELECT turnId, [round(usd, 6) FOR usd IN [costUsd, steadyUsd, estimatedUsd]] AS figures FROM costed_turns',
    ),
    await sql(`SELECT round(inputRate * 1e6, 6) AS usd FROM priced_requests WHERE turnId = 'billed'`),
  ]);
  // The bill is twice the list price, and a split of the cost by kind must add up to it.
  expect(rates).toEqual([{ usd: 10 }, { usd: 10 }]);
  const byTurn = (rows) => Object.fromEntries(rows.map(({ turnId, figures }) => [turnId, figures]));
  expect(byTurn(uses)).toEqual({
    cached: ['0.53 list'],
    large: ['1.36 list', '2.72001 list', '1.5 list'],
    priceCut: ['0.1 list', '0.02 list'],
    offPeak: ['0.0135 list', '0.027 list'],
    tierOfTurn: ['1.25 list', '0.25 list', '0.5 list', '0.25 list'],
    billed: ['1.0 agent', '2.0 agent', '0.0 agent'],
    billedUnlisted: ['3.0 agent'],
    ownPrice: ['0.1 user'],
    unlisted: ['0.25 estimate unpriced'],
    guessedTokens: ['0.5 estimate', '0.5 list'],
    partlyGone: ['0.5 list', '0.85 list'],
    overItemised: ['0.5 list', '0.3 list'],
    gone: ['0.75 estimate unpriced'],
    goneButBilled: ['7.0 agent'],
  });
  expect(byTurn(turns)).toEqual({
    cached: [0.53, 0.53, 0],
    large: [5.58001, 5.58001, 0],
    priceCut: [0.12, 0.04, 0],
    offPeak: [0.0405, 0.0405, 0],
    tierOfTurn: [2.25, 2.25, 0],
    billed: [3, 2, 0],
    billedUnlisted: [3, 0.25, 0],
    ownPrice: [0.1, 0.1, 0],
    unlisted: [0.25, 0.25, 0.25],
    guessedTokens: [1, 1, 0.5],
    partlyGone: [1.35, 1.35, 0],
    overItemised: [0.8, 0.8, 0],
    gone: [0.75, 0.75, 0.75],
    goneButBilled: [7, 1.5, 0],
    onlyBilled: [2, null, null],
    unknown: [null, null, null],
  });
});

test("a request's weight counts each kind of token beside fresh input, as its agent's prices do", async () => {
  createWorld();
  const tokens = { inputTokens: 11_110, cachedInputTokens: 1000, cacheWriteTokens: 110, cacheWrite1hTokens: 10 };
  appendRequests(['claude', 'codex'].map((agent) => recordedRequest({ id: agent, agent, ...tokens, outputTokens: 1 })));
  const input = 10_000 + 1000 * 0.1 + 100 * 1.25 + 10 * 2;
  const { rows } = await queryTables('select weight from requests order by agent');
  expect(rows).toEqual([{ weight: input + 5 }, { weight: input + 6 }]);
});

test('TypeScript, SQL and the price library give any request the same cost', async () => {
  createWorld();
  const models = ['claude-opus-4-6', 'claude-haiku-5-5', 'claude-fable-5-1', 'gpt-5.6-sol', 'gpt-5.5', 'deepseek-chat'];
  const tokens = fc.oneof(fc.nat(150_000), fc.constantFrom(0, 100_000, 200_000, 272_000));
  const request = fc.record({
    model: fc.constantFrom(...models),
    time: fc.integer({ min: Date.parse('2026-02-01'), max: Date.parse('2026-12-01') }),
    counts: fc.tuple(tokens, tokens, tokens, tokens, fc.integer({ min: 1, max: 9000 }), fc.nat(3)),
  });
  const requests = fc.sample(request, 150).map(({ model, time, counts }, place) => {
    const [fresh, cachedInputTokens, written, cacheWrite1hTokens, outputTokens, webSearches] = counts;
    const cacheWriteTokens = written + cacheWrite1hTokens;
    const inputTokens = fresh + cachedInputTokens + cacheWriteTokens;
    const usage = { inputTokens, cachedInputTokens, cacheWriteTokens, cacheWrite1hTokens, outputTokens };
    const id = String(place);
    const names = { id, agent: 'claude', threadId: id, turnId: id, source: { contextId: id, role: 'main', model } };
    return { ...names, time, seq: 1, usage, webSearches, tools: [], toolOutputBytes: 0, largeOutputs: [] };
  });
  appendRequests(requests);
  const { rows } = await queryTables('select costUsd from requests order by requestId::int');
  const pricing = createPricing();
  for (const [place, { source, time, usage, webSearches }] of requests.entries()) {
    const listed = calcPrice(
      {
        input_tokens: usage.inputTokens,
        cache_read_tokens: usage.cachedInputTokens,
        cache_write_tokens: usage.cacheWriteTokens,
        cache_write_1h_tokens: usage.cacheWrite1hTokens,
        output_tokens: usage.outputTokens,
        web_searches: webSearches,
      },
      source.model,
      { timestamp: new Date(time) },
    ).total_price;
    const use = { agent: 'claude', model: source.model, ...usage, webSearches, contextTokens: usage.inputTokens };
    expect(pricing.costOf(use, time)).toBeCloseTo(listed, 7);
    expect(rows[place].costUsd).toBeCloseTo(listed, 7);
  }
});

test('a turn has all its tokens and its reported cost, although its requests account for them', async () => {
  const turn = { agent: 'codex', threadId: 't', turnId: 't', model: 'gpt-5.5', inputTokens: 100_000 };
  createWorld().addRows([{ ts: '2026-07-30T12:00:00Z', observer: 'runner', outcome: 'ok', costUsd: 3, ...turn }]);
  appendRequests([1, 2].map((id) => recordedRequest({ ...turn, id: `${id}`, time: CUT + id, inputTokens: 50_000 })));
  const turns = await withWindow({ until: Date.parse('2026-07-31') }, ({ sql }) =>
    sql('SELECT inputTokens, costUsd FROM costed_turns'),
  );
  expect(turns).toEqual([{ inputTokens: 100_000, costUsd: 3 }]);
});
