// With the real agents: their histories give the names, and they obey a team's snippet in the repository.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { meteredUser } from '../support/metered.ts';
import { put } from '../support/scratch.ts';

const LONG = { shell: 'seq -s , 5500' };

test.each([
  { agent: 'claude', model: 'claude-sonnet-4-6' },
  { agent: 'codex', model: 'gpt-5.5' },
])("$agent's long outputs are named, and the shared cap lowers its bill", async (work) => {
  const user = await meteredUser({ ...work, steps: [LONG, LONG, LONG, ...Array(12).fill(100)] });
  const before = await user.session();
  expect(await user.ok(['suggest'])).toMatch(/Costliest long output:\n +- `seq -s , 5500`, 3 times, \$/);

  await user.ok(['export', '--as=ana', '-o', 'team/']);
  const turn = { ts: new Date().toISOString(), agent: 'codex', origin: 'direct', outcome: 'ok', model: 'gpt-5.5' };
  put(
    join(user.project, 'team', 'bo.jsonl'),
    JSON.stringify({ ...turn, inputTokens: 9, cachedInputTokens: 0, outputTokens: 1 }),
  );
  const [{ file, snippet, savings }] = (await user.json(['analyze', '--from', 'team'])).sharedSettings;
  put(join(user.project, file), snippet);
  put(user.codexPath('config.toml'), `\n[projects."${user.project}"]\ntrust_level = "trusted"\n`, { flag: 'a' });
  const after = await user.session();
  expect(1 - after.usd / before.usd).toBeGreaterThan(Math.max(0.03, savings[0].share - 0.03));
});
