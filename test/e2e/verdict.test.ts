import { expect, test } from 'vitest';
import { addCodex } from '../support/hosts.ts';
import { ADVICE, SKILL } from '../support/reviews.ts';
import { createWorld } from '../support/world.ts';

const REASONING_AT = { high: 4000, medium: 1000 };

test('with the real Codex, advice is tried, applied, judged and undone', { timeout: 300_000 }, async () => {
  const world = createWorld();
  // The mock model reasons for as long as the request tells it to.
  const codex = await addCodex(world, {
    onRequest({ effort, n }) {
      const reasoning = REASONING_AT[effort] + 10 * n;
      codex.enqueue({ usage: { input: 9000, output: reasoning + 500, reasoning } });
    },
  });
  world.configure({ model: { codex: { primary: { reasoning: 'high' } } } });
  /** Returns the effort of each request that the mock received. */
  const review = async (threads) => {
    for (let index = 0; index < threads; index++) {
      await world.ok(['run', `--skill=${SKILL}`, `Review change ${codex.requests.length}`]);
    }
    return codex.requests.slice(-threads).map(({ effort }) => effort);
  };
  const latestChange = async () => (await world.json(['analyze'])).changes[0];

  expect(await review(10)).toEqual(Array(10).fill('high'));
  expect((await world.json(['analyze'])).candidates).toMatchObject([{ id: ADVICE }, { id: 'startup-context:codex' }]);

  await world.ok(['suggest', '--trial=1']);
  expect((await review(2)).sort()).toEqual(['high', 'medium']);
  expect(await world.query('SELECT arm, effort FROM turns WHERE trial IS NOT NULL ORDER BY arm')).toEqual([
    { arm: 'new', effort: 'medium' },
    { arm: 'old', effort: 'high' },
  ]);
  expect(await latestChange()).toMatchObject({ decision: 'trial', state: 'measuring', needs: 98 });
  await world.ok(['suggest', `--undo=${ADVICE}`]);

  await world.ok(['suggest', `--apply=${ADVICE}`]);
  expect(await review(1)).toEqual(['medium']);
  expect(await latestChange()).toMatchObject({ id: ADVICE, state: 'measuring', needs: 9 });
  await review(9);
  const { state, comparisons } = await latestChange();
  expect(state).toBe('improved');
  expect(comparisons[1]).toMatchObject({
    measure: 'outputTokens',
    change: expect.closeTo(-0.63, 1),
    threads: { before: 11, after: 10 },
  });

  await world.ok(['suggest', `--undo=${ADVICE}`]);
  expect(await review(1)).toEqual(['high']);
  expect((await latestChange()).state).toBe('undone');
});
