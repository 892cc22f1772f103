import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { repoPath } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

function payload(cache, { secondsLeft = -1, model = 'claude-sonnet-4-5' } = {}) {
  const expires_at = Math.floor(Date.now() / 1000) + secondsLeft;
  const prompt_cache = {
    warm: true,
    caching_observed: true,
    ttl: '5m',
    expires_at,
    recache_tokens_if_cold: 120_000,
    ...cache,
  };
  return { input: JSON.stringify({ model: { id: model }, prompt_cache }) };
}

test.each([
  [payload({}, { secondsLeft: 3600 }), ''],
  [payload({}), 'cache cold: next prompt $0.45 (120k tokens)'],
  [payload({ warm: false, expires_at: null, ttl: '1h' }), 'cache cold: next prompt $0.72 (120k tokens)'],
  [payload({}, { model: 'claude-sonnet-4-5[1m]' }), 'cache cold: next prompt $0.45 (120k tokens)'],
  [payload({}, { model: 'unlisted' }), expect.stringMatching(/^cache cold: next prompt ~\$\d/)],
  [payload({ warm: false, caching_observed: false }), ''],
  [payload({ recache_tokens_if_cold: null }), ''],
  [payload({ recache_tokens_if_cold: 20_000 }), ''],
])('the status line for %j is %j', async (input, line) => {
  expect(await createWorld().ok(['statusline'], input)).toEqual(line);
});

test("the user's own price wins", async () => {
  const world = createWorld();
  world.configure({ prices: { unlisted: { input: 10 } } });
  const { coldPrompt } = await world.json(['statusline'], payload({}, { model: 'unlisted' }));
  expect(coldPrompt).toEqual({ tokens: 120_000, costUsd: 1.5, isEstimate: true });
});

test("an idle session's price is kept, until the user's prices change", async () => {
  const world = createWorld();
  const fields = JSON.parse(payload({}, { model: 'unlisted' }).input);
  const input = JSON.stringify({ ...fields, session_id: randomUUID() });
  const draw = async () => (await world.run(process.execPath, [repoPath('dist', 'status.cjs')], { input })).stdout;
  world.configure({ prices: { unlisted: { input: 10 } } });
  expect([await draw(), await draw()]).toEqual(Array(2).fill('cache cold: next prompt ~$1.50 (120k tokens)'));
  world.configure({ prices: { unlisted: { input: 20 } } });
  expect(await draw()).toContain('$3.00');
});
