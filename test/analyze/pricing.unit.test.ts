import { calcPrice } from '@pydantic/genai-prices';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createPricing } from '../../src/analyze/cost/pricing.ts';
import { queryTables } from '../../src/analyze/query.ts';
import { appendRequests } from '../../src/log/request-lines.ts';
import { createWorld } from '../support/world.ts';

const NOW = Date.parse('2027-01-01');
const USE = { inputTokens: 100_000, outputTokens: 10_000, contextTokens: 100_000 };

function priced(product, { time = NOW, own = {}, bills = [], use = USE } = {}) {
  const pricing = createPricing(own, () => bills);
  const usd = Number(pricing.costOf({ ...product, ...use }, time).toFixed(6));
  return [usd, pricing.tariffOf(product).at(time, use.contextTokens).source];
}
const claude = (model, rest = {}) => ({ agent: 'claude', model, ...rest });
const codex = (model, rest = {}) => ({ agent: 'codex', model, ...rest });

test.each([
  [claude('claude-opus-4-5@20251101'), 0.75, 'list'],
  [claude('anthropic/claude-opus-4.6'), 0.75, 'list'],
  [claude('global.anthropic.claude-opus-4-6-v1'), 0.75, 'list'],
  [claude('us.anthropic.claude-opus-4-5-20251101-v1:0'), 0.825, 'list'],
  [claude('our-gateway/claude-opus-4-8'), 0.75, 'list'],
  [claude('claude-opus-5-5[1m]'), 0.6, 'list'],
  [codex('openai/gpt-5.5'), 0.8, 'list'],
  [claude('claude-opus-4-6', { serviceTier: 'fast' }), 4.5, 'list'],
  [claude('global.anthropic.claude-opus-4-6-v1', { serviceTier: 'fast' }), 4.5, 'list'],
  [claude('anthropic/claude-opus-4.6-fast'), 4.5, 'list'],
  [codex('grok-code-fast-1'), 0.035, 'list'],
  [codex('gpt-5.5(high)'), 0.8, 'list'],
  [claude('claude-opus-4-8', { serviceTier: 'fast' }), 1.5, 'list'],
  [claude('claude-opus-4-8', { serviceTier: 'batch' }), 0.375, 'list'],
  [claude('claude-opus-4-8', { region: 'us' }), 0.825, 'list'],
  [codex('gpt-5.5', { serviceTier: 'priority' }), 2, 'list'],
  [codex('gpt-5.5', { serviceTier: 'flex' }), 0.4, 'list'],
  [claude('claude-opus-5-6'), 0.6, 'estimate'],
  [claude('claude-opus-5-6', { serviceTier: 'fast' }), 1.2, 'estimate'],
  [claude('us.anthropic.claude-sonnet-5-6-v1:0'), 0.3, 'estimate'],
  [claude('claude-opus'), 0.6, 'estimate'],
  [claude('opus'), 0.6, 'estimate'],
  [claude('claude-unheard-of-6'), 0.3, 'estimate'],
  [claude('arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1b2c3'), 0.3, 'estimate'],
  [claude('qwen3-coder:30b'), 0.3, 'estimate'],
  [claude('claude-code-v1'), 0.3, 'estimate'],
  [claude('opus-pool-1'), 0.6, 'estimate'],
  [claude('claude_opus_4_6'), 0.75, 'estimate'],
  [claude('databricks-claude-opus-4-1'), 2.25, 'estimate'],
  [codex('prod-gpt-01'), 0.8, 'estimate'],
  [codex('gpt-5.5-fast'), 2, 'estimate'],
  [codex('gpt-7'), 0.8, 'estimate'],
  [codex('gpt-6.3-astra'), 1.5, 'estimate'],
  [codex('gpt-6.2-sol'), 0.3, 'estimate'],
  [codex('unheard-of'), 0.4, 'estimate'],
  [codex(null), 0.4, 'estimate'],
])('%j costs $%d, by %s', (product, usd, source) => {
  expect(priced(product)).toEqual([usd, source]);
});

test('a price follows the date, and a tier that the list added later keeps its premium before', () => {
  const time = Date.parse('2026-07-20');
  expect(priced(codex('gpt-5.6-luna'), { time })).toEqual([0.16, 'list']);
  expect(priced(codex('gpt-5.6-luna'))).toEqual([0.032, 'list']);
  expect(priced(codex('gpt-5.6-luna', { serviceTier: 'priority' }), { time })).toEqual([0.32, 'estimate']);
  expect(priced(codex('gpt-5.5', { serviceTier: 'priority' }), { time })).toEqual([2, 'list']);
  expect(priced(codex('codex-auto-review'), { time })).toEqual([0.4, 'estimate']);
  expect(priced(codex('codex-auto-review'))).toEqual([0.032, 'estimate']);
});

test("the agent's bill prices what the list lacks, and the user's price wins over both", () => {
  const usage = { inputTokens: 1e6, cachedInputTokens: 0, cacheWriteTokens: 0, cacheWrite1hTokens: 0, outputTokens: 0 };
  const bill = (model) => ({ ...claude(model), time: NOW, usage, webSearches: 2, costUsd: 6.02 });
  const bills = [bill('claude-opus-5-6'), bill('claude-opus-5-5')];
  expect(priced(claude('claude-opus-5-6'), { bills })).toEqual([0.9, 'agent']);
  expect(priced(claude('claude-opus-5-5'), { bills })).toEqual([0.6, 'list']);
  const own = { 'claude-opus-5-6': { input: 1, cachedInput: 0, output: 0 } };
  expect(priced(claude('claude-opus-5-6'), { bills, own })).toEqual([0.1, 'user']);
  expect(priced(codex('new'), { own: { new: { input: 1 } } })).toEqual([0.25, 'estimate']);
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
