import { expect, test } from 'vitest';
import { createPricing, loadPricing } from '../../src/analyze/cost/pricing.ts';
import { priceIn } from '../../src/analyze/cost/sheet.ts';
import { updateSettings } from '../../src/config/store.ts';
import { appendBills } from '../../src/log/bills.ts';
import { NO_TOKENS } from '../../src/log/row.ts';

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
  [claude('anthropic.claude-opus-4-5-20251101-v1:0'), 0.825, 'list'],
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
  [claude('our-opus-4'), 2.25, 'estimate'],
  [claude('our-opus-4-4'), 2.25, 'estimate'],
  [claude('claude-opus-4-6', { serviceTier: 'flex' }), 0.375, 'estimate'],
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

/** Ten times as many tokens of each kind as of the next, so that each digit of a cost belongs to one kind. */
const EVERY_KIND = {
  inputTokens: 111_100,
  cachedInputTokens: 10_000,
  cacheWriteTokens: 1100,
  cacheWrite1hTokens: 100,
  outputTokens: 10,
  webSearches: 1,
  contextTokens: 111_100,
};

test('each kind of token has its own rate, and a search costs the same in every tier and region', () => {
  const tokensUsd = (100_000 * 5 + 10_000 * 0.5 + 1000 * 6.25 + 100 * 10 + 10 * 25) / 1e6;
  const usdOf = (rest) => priced(claude('claude-opus-4-8', rest), { use: EVERY_KIND })[0];
  expect(usdOf({})).toBeCloseTo(tokensUsd + 0.01, 6);
  expect(usdOf({ serviceTier: 'fast', region: 'us' })).toBeCloseTo(tokensUsd * 2 * 1.1 + 0.01, 6);
});

test('cached tokens beyond the input make no credit', () => {
  expect(priced(codex('gpt-5.5'), { use: { cachedInputTokens: 100_000, contextTokens: 0 } })).toEqual([0.05, 'list']);
});

test.each([
  ['a request just within a band', codex('gpt-5.5'), '2027-01-01', 272_000, 5],
  ['one token more', codex('gpt-5.5'), '2027-01-01', 272_001, 10],
  ['a request of unknown size', codex('gpt-5.5'), '2027-01-01', undefined, 5],
  ['a large request until the band was dropped', claude('claude-opus-4-6'), '2026-03-12T23:59:59Z', 300_000, 10],
  ['one from then on', claude('claude-opus-4-6'), '2026-03-13', 300_000, 5],
  ['a large one in fast mode', claude('claude-opus-4-6', { serviceTier: 'fast' }), '2026-03-01', 300_000, 30],
  ['an alias until it moves', codex('codex-auto-review'), '2026-07-29T23:59:59Z', 0, 2.5],
  ['an alias from then on', codex('codex-auto-review'), '2026-07-30', 0, 0.2],
  ['a request with a clock before 1970', codex('gpt-5.5'), '1969-01-01', 0, 5],
  ['a region with no surcharge', claude('claude-opus-4-8', { region: 'eu' }), '2027-01-01', 0, 5],
  ["another agent's region", codex('gpt-5.5', { region: 'us' }), '2027-01-01', 0, 5],
  ['a name as LiteLLM spells it', codex('groq/llama-3.3-70b-versatile'), '2027-01-01', 0, 0.59],
  ['a name as OpenRouter spells it', codex('qwen/qwen3-coder'), '2027-01-01', 0, 0.22],
  ["another maker's unlisted model", codex('gemini-9-pro'), '2027-01-01', 0, 1.25],
  ['an unheard-of tier', claude('claude-opus-4-6', { serviceTier: 'gold' }), '2027-01-01', 0, 5],
])('a million tokens of input, for %s', (_, product, date, contextTokens, usd) => {
  expect(createPricing().costOf({ ...product, inputTokens: 1e6, contextTokens }, Date.parse(date))).toBeCloseTo(usd, 9);
});

test('a price that was asked for once is not given to another date, hour, size or product', () => {
  const pricing = createPricing();
  const asked = [
    [codex('gpt-5.6-luna'), '2026-07-29', 0, 1],
    [codex('gpt-5.6-luna'), '2026-07-29', 272_001, 2],
    [codex('gpt-5.6-luna'), '2026-07-30', 0, 0.2],
    [codex('gpt-5.6-luna'), '2026-07-30', 272_001, 0.4],
    [codex('deepseek-chat'), '2027-01-01T00:29:59Z', 0, 0.135],
    [codex('deepseek-chat'), '2027-01-01T00:30:00Z', 0, 0.27],
    [codex('deepseek-chat'), '2027-01-01T16:30:00Z', 0, 0.135],
    [codex('new'), '2027-01-01', 0, 2.5],
    [claude('new'), '2027-01-01', 0, 2],
    [claude('new', { region: 'us' }), '2027-01-01', 0, 2.2],
    [claude('new', { serviceTier: 'fast' }), '2027-01-01', 0, 4],
  ];
  for (const [product, date, contextTokens, usd] of asked)
    expect(pricing.costOf({ ...product, inputTokens: 1e6, contextTokens }, Date.parse(date))).toBeCloseTo(usd, 9);
});

test("a tariff's breaks are all that its listings have, in order", () => {
  const breaksOf = (model) => createPricing().tariffOf(codex(model)).breaks;
  const dates = [0, Date.parse('2026-07-30'), Date.parse('2026-10-12')];
  expect(breaksOf('codex-auto-review')).toMatchObject({ sizes: [0, 272_001], timesOfDay: [0] });
  expect(breaksOf('codex-auto-review').dates.slice(0, 3)).toEqual(dates);
  // The list has this model's change of price before its older tiers.
  expect(breaksOf('gemini-3.6-flash').dates).toEqual([0, Date.parse('2026-10-14'), Date.parse('2027-01-01')]);
  expect(breaksOf('deepseek-chat')).toEqual({ sizes: [0], dates: [0], timesOfDay: [0, 1_800_000, 59_400_000] });
});

// An unknown model of Claude Code's is estimated at $2 for a million tokens of input.
const billOf = (costUsd, rest) => ({
  ...claude('new'),
  time: NOW,
  usage: { inputTokens: 1e6 },
  webSearches: 0,
  costUsd,
  ...rest,
});

test.each([
  ['are added up', [billOf(3), billOf(9)], [0.9, 'agent']],
  ['have their own surcharge taken out', [billOf(6.6, { region: 'us' }), billOf(6)], [0.9, 'agent']],
  ['of another agent do not count', [billOf(6, { agent: 'codex' })], [0.3, 'estimate']],
  ['of another model do not count', [billOf(6, { model: 'newer' })], [0.3, 'estimate']],
  ['of another tier do not count', [billOf(6, { serviceTier: 'fast' })], [0.3, 'estimate']],
  ['for less than their searches say nothing', [billOf(0.01, { webSearches: 2 })], [0.3, 'estimate']],
  ['for no tokens say nothing', [billOf(6, { usage: {} })], [0.3, 'estimate']],
])('bills %s', (_, bills, price) => {
  expect(priced(claude('new'), { bills })).toEqual(price);
});

test('a bill prices its own tier, and every size alike', () => {
  const product = codex('new', { serviceTier: 'flex' });
  const use = { inputTokens: 1e6, contextTokens: 1e6 };
  expect(priced(product, { bills: [billOf(6, product)], use })).toEqual([6, 'agent']);
});

test.each([
  ['input, which sets the writes', { input: 2 }, (100_000 + 1000 * 1.25 + 100 * 2) * 2 + 10_000 * 0.5 + 10 * 25],
  ['cached input', { cachedInput: 0, input: undefined }, 100_000 * 5 + 1000 * 6.25 + 100 * 10 + 10 * 25],
  ['output', { output: 75 }, 100_000 * 5 + 10_000 * 0.5 + 1000 * 6.25 + 100 * 10 + 10 * 75],
])("the user's price for %s leaves the others as listed", (_, price, millionths) => {
  const own = { 'claude-opus-4-8': price };
  expect(priced(claude('claude-opus-4-8'), { own, use: EVERY_KIND })).toEqual([(millionths + 10_000) / 1e6, 'user']);
});

test("the user's price for a tier comes before that for the model, and an empty one is none", () => {
  const own = { 'gpt-5.5': { input: 1 }, 'gpt-5.5:flex': { input: 2 }, 'gpt-5.4': { input: undefined } };
  const products = [codex('gpt-5.5', { serviceTier: 'flex' }), codex('gpt-5.5'), codex('gpt-5.4')];
  expect(products.map((product) => priced(product, { own }))).toEqual([
    [0.35, 'user'],
    [0.4, 'user'],
    [0.4, 'list'],
  ]);
});

test('prices that were kept follow a new bill and a price of the user', async () => {
  const product = claude('claude-opus-9');
  const costNow = () => loadPricing().costOf({ ...product, inputTokens: 1e6 }, NOW);
  const listed = createPricing().costOf({ ...product, inputTokens: 1e6 }, NOW);
  expect([costNow(), costNow()]).toEqual([listed, listed]);
  const usage = { ...NO_TOKENS, cacheWriteTokens: 0, cacheWrite1hTokens: 0, inputTokens: 1000 };
  appendBills([{ ...product, id: 'b', time: NOW, usage, webSearches: 0, costUsd: 0.02 }]);
  expect(costNow()).toBeCloseTo(20);
  await updateSettings(() => ({ prices: { 'claude-opus-9': { input: 7 } } }));
  expect(costNow()).toBeCloseTo(7);
});

test('a bill sets the price only for the dates that the list lacks, and changes the terms only then', () => {
  const [product, early] = [codex('gpt-5.6-luna', { serviceTier: 'priority' }), Date.parse('2026-07-01')];
  const bill = { id: 'b', time: early, usage: USE, webSearches: 0, costUsd: 9 };
  const bills = [{ ...bill, ...product }];
  expect(priced(product, { bills, time: early })).toEqual([expect.closeTo(9, 4), 'agent']);
  expect(priced(product, { bills })).toEqual(priced(product));

  const termsWith = (own, some) => createPricing(own, () => some).terms;
  expect(termsWith({}, [{ ...bill, ...codex('gpt-5.5') }])).toBe(termsWith({}, []));
  expect(new Set([termsWith({}, []), termsWith({}, bills), termsWith({ m: { input: 1 } }, [])]).size).toBe(3);
});

test('a sheet has a row for each date and time of day', () => {
  const day = Date.parse('2026-01-01');
  const sheet = {
    breaks: { dates: [0, day], timesOfDay: [0, 1000], sizes: [0] },
    prices: [['a'], ['b'], ['c'], ['d']],
  };
  expect([0, 1000, day, day + 1000].map((time) => priceIn(sheet, time, 0))).toEqual(['a', 'b', 'c', 'd']);
});
