import { expect, test } from 'vitest';
import { ALL_CODEX_VERSIONS, addCodex } from '../support/hosts.ts';
import { readJsonFile } from '../support/scratch.ts';
import { until } from '../support/watch.ts';
import { createWorld } from '../support/world.ts';

test.each(ALL_CODEX_VERSIONS)('on Codex %s a turn records the tier that was sent', async (version) => {
  const world = createWorld();
  const codex = await addCodex(world, { version, config: 'service_tier = "fast"' });
  const { threadId } = await world.json(['run', '--model=gpt-5.5', 'first']);
  await world.ok(['run', '--model=has-no-tiers', 'other']);

  codex.enqueue({ hang: true });
  const { jobId } = await world.json(['run', '--background', '--thread', threadId, 'resumed, and lost']);
  await until(() => codex.requests.length === 3);
  process.kill(readJsonFile(world.tandemPath('jobs', `${jobId}.json`)).pid, 'SIGKILL');
  await world.tandem(['jobs', 'wait', jobId]);

  const sent = codex.requests.map(({ body }) => body.service_tier ?? null);
  expect(sent).toEqual(['priority', null, 'priority']);
  const turns = await world.json(['query', 'select serviceTier from turns order by startedAt']);
  expect(turns.map(({ serviceTier }) => serviceTier)).toEqual(sent);
});
