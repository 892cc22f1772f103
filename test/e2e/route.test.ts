import { expect, test } from 'vitest';
import { addCodex } from '../support/hosts.ts';
import { createWorld } from '../support/world.ts';

test('the probe runs only when opted in and unsure, is logged, and may fail', async () => {
  const world = createWorld();
  const codex = await addCodex(world, {
    script: [{ text: '{"taskType":"doc-authoring"}' }, { text: 'A guide, I think.' }],
  });
  const route = (task = `Write the guide ${'at length '.repeat(60)}zebrafish`) => world.json(['route', task]);
  world.configure({ usageMode: 'auto' });
  expect(await route()).toMatchObject({ recipe: 'alpha', tier: 1 });
  world.configure({ usageMode: 'auto', autoTier2LLMProbe: true });
  expect(await route('Find bugs')).toMatchObject({ recipe: 'R1', tier: 1 });
  expect(codex.requests).toEqual([]);

  expect(await route()).toMatchObject({ recipe: 'R2', confidence: 0.75, tier: 2 });
  expect(JSON.stringify(codex.requests)).not.toContain('zebrafish');
  expect(world.rows()).toMatchObject([{ skill: 'codex-route', sandbox: 'read-only', outcome: 'ok', inputTokens: 100 }]);
  expect(await route()).toMatchObject({
    recipe: 'alpha',
    tier: 1,
    probeError: expect.stringContaining('no known kind'),
  });
});
