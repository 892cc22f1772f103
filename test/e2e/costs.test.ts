// Tandem's costs against Claude Code's own bill and Codex's tier, with the pinned agents and mocks of their models.
import { expect, test } from 'vitest';
import { queryTables } from '../../src/analyze/query.ts';
import { importHistory } from '../../src/import/import.ts';
import { addClaude, addCodex } from '../support/hosts.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const LISTED = ['--model', 'claude-opus-5-5'];
const SEARCHES = { server_tool_use: { web_search_requests: 3 } };
const rowsOf = async (query) => (await queryTables(query)).rows;

function stepFor({ messages, tools = [] }) {
  const last = JSON.stringify(messages.findLast(({ role }) => role === 'user'));
  const usage = { cache_read_input_tokens: 60_000, cache_creation_input_tokens: 9000, output_tokens: 500 };
  if (last.includes('create a detailed summary')) return { text: '<summary>So far.</summary>', usage };
  if (tools.some(({ type }) => type?.startsWith('web_search'))) return { usage: { ...usage, ...SEARCHES } };
  if (last.includes('tool_result')) return { usage };
  if (last.includes('SEARCH')) return { tool: 'WebSearch', input: { query: 'tide tables' }, usage };
  if (last.includes('FAST')) return { usage: { ...usage, speed: 'fast' } };
  return { usage: last.includes('IN-THE-US') ? { ...usage, inference_geo: 'us' } : usage };
}

test('each session costs what Claude Code says that it does', async () => {
  const world = createWorld();
  const claude = await addClaude(world, stepFor);
  put(world.claudePath('settings.json'), { permissions: { defaultMode: 'default', allow: ['WebSearch'] } });
  const bills = new Map();
  async function ask(name, input, ...args) {
    const { stdout } = await claude.run(['-p', '--output-format', 'json', ...args], { input, reject: true });
    const { session_id: id, total_cost_usd: usd } = JSON.parse(stdout);
    bills.set(id, { name, usd });
    return id;
  }
  await ask('the default model', 'Hello');
  await ask('fast mode', 'FAST', '--model', 'claude-opus-4-6');
  await ask('the US region', 'IN-THE-US', ...LISTED);
  const id = await ask('a search', 'SEARCH', ...LISTED);
  await ask('a search and a compaction', '/compact', '--resume', id, ...LISTED);

  await importHistory();
  const costs = await rowsOf(`select threadId, sum(costUsd) usd from turns group by all`);
  expect(costs).toHaveLength(4);
  for (const { threadId, usd } of costs) expect(usd, bills.get(threadId).name).toBeCloseTo(bills.get(threadId).usd, 6);
  expect(await rowsOf(`select count(*) n from requests where priceSource = 'estimate'`)).toEqual([{ n: 0 }]);
});

test("a first turn has its tier's price, though Codex 0.154 records no tier for it", async () => {
  const world = createWorld();
  const script = [{ text: 'Fine.', usage: { input: 100_000, output: 10_000 } }];
  await addCodex(world, { version: '0.154.0', config: 'service_tier = "fast"', script });
  await world.ok(['run', '--model=gpt-5.5', 'first']);
  await importHistory();
  // 2.5 times $5 a million in and $30 out.
  const priced = [{ serviceTier: 'priority', costUsd: expect.closeTo(2, 6) }];
  expect(await rowsOf('select serviceTier, costUsd from requests')).toEqual(priced);
  expect(await rowsOf('select serviceTier, costUsd from turns')).toEqual(priced);
});
