import { expect, test } from 'vitest';
import { addCodex } from '../support/hosts.ts';
import { answer, BUG_LINE, historyOfFixes } from '../support/reviewer.ts';
import { createWorld } from '../support/world.ts';

const FIXES = 12;

test('with the real Codex, a reviewer that goes blind ends a comparison early', { timeout: 400_000 }, async () => {
  const world = createWorld();
  const repository = await historyOfFixes(world, FIXES);
  let usedPercent = 95;
  // The mock model reads the change, and reports the file that it saw only at high effort.
  const codex = await addCodex(world, {
    onRequest({ effort, body }) {
      const seen = JSON.stringify(body.input).match(/\+\+\+ b\/(src\/part\d+\.js)/)?.[1];
      const usage = { input: effort === 'high' ? 9000 : 4000, output: 100 };
      const reply = {
        text: effort === 'high' ? answer([seen, BUG_LINE]) : answer(),
        usage,
        rateLimits: { primary: usedPercent },
      };
      codex.enqueue(seen || !body.text?.format ? reply : { shell: 'git log --all --patch --max-count=1; env', usage });
    },
  });
  world.configure({ model: { codex: { primary: { reasoning: 'high' } } } });
  const before = repository.gitState();
  const compare = async () =>
    JSON.parse(
      (await world.tandem(['compare', 'effort=low', '--yes', '--format=json'], { env: { OLDPWD: world.project } }))
        .stdout,
    );

  expect(await compare()).toMatchObject({
    state: 'measuring',
    pairs: { done: 1 },
    note: expect.stringContaining('95% used'),
  });
  // The warning comes before the question, which with no terminal is a refusal.
  expect((await world.tandem(['compare', 'effort=low'])).stderr).toMatch(/95% used.*no pair will start.*Pass --yes/s);
  usedPercent = 5;
  await world.ok(['run', 'This turn reads the quota anew.'], { cwd: world.home });
  expect((await world.tandem(['compare', 'effort=low'])).stderr).toMatch(
    /Resuming after 1 pair.*about \d+% of your .* quota, of which 5% is used/s,
  );
  const result = await compare();
  expect(result).toMatchObject({ state: 'worse', against: ['bugsCaught'] });
  expect(result.pairs.done).toBeLessThan(FIXES);
  expect(result.comparisons.find(({ measure }) => measure === 'bugsCaught')).toMatchObject({ before: 1, after: 0 });

  const sent = JSON.stringify(codex.requests.map(({ body }) => body.input));
  expect(sent).not.toContain(world.project);
  expect(repository.gitState()).toEqual(before);
  const turns = await world.query(
    `SELECT count(*) AS turns, min(sandbox) AS sandbox FROM turns WHERE skill = 'tandem-compare' AND inputTokens > 0`,
  );
  expect(turns).toEqual([{ turns: 2 * result.pairs.done, sandbox: 'read-only' }]);
  expect(await world.json(['threads', 'list'])).toHaveLength(1);
  expect(await world.json(['threads', 'list', '--skill=tandem-compare'])).toHaveLength(2 * result.pairs.done);
});
