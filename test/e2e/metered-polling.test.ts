// What the advice on polling promises, against the bill of the real Codex on a mock that charges. The polls are far
// shorter than a real model's, so that the tests wait for seconds and not for minutes.
import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ALL_CODEX_VERSIONS, addCodex } from '../support/hosts.ts';
import { expectProved, meteredUser, predictAndMeasure } from '../support/metered.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const ID = 'polling:codex';
const CODEX = { agent: 'codex', model: 'gpt-6-astra' };
const configOf = (user) => readFileSync(user.codexPath('config.toml'), 'utf8');
const withWaits = (keys) => (world) =>
  put(world.codexPath('config.toml'), `\n[features.multi_agent_v2]\n${keys}\n`, { flag: 'a' });
const SUBAGENT = { ...CODEX, steps: [30_000, { subagent: [{ think: 6 }], waitMs: 300 }] };

test('the hook alone is installed, lowers the bill as predicted, and goes with the undo', async () => {
  const steps = [30_000, { slow: 'sleep 12', waitMs: 500, inScript: true }];
  const result = await predictAndMeasure(ID, { ...CODEX, steps });
  const { user } = result;
  const [advice] = result.advice;
  expect(advice.changes).toMatchObject([{ key: 'holdPolls', to: true }]);
  expect(advice.evidence).toContain('installs a hook');
  expectProved(result, ['holdPolls']);
  expect(existsSync(user.claudePath())).toBe(false);

  await user.ok(['suggest', `--undo=${ID}`]);
  expect(configOf(user)).not.toContain('hooks');
  expect([user.codexPath('hooks.json'), user.tandemPath('runtime')].filter(existsSync)).toEqual([]);
});

test('a longer wait for subagents lowers the bill as predicted', async () => {
  const result = await predictAndMeasure(ID, { ...SUBAGENT, prepare: withWaits('min_wait_timeout_ms = 300') });
  expectProved(result, [
    'features.multi_agent_v2.default_wait_timeout_ms',
    'features.multi_agent_v2.min_wait_timeout_ms',
  ]);
});

test('no wait is written that a lower maximum would make Codex refuse', async () => {
  const user = await meteredUser({ ...SUBAGENT, prepare: withWaits('min_wait_timeout_ms = 300') });
  await user.session();
  const MAXIMUM = 'max_wait_timeout_ms = 60000\n';
  const own = configOf(user);
  const theirs = put(`${user.project}/.codex/config.toml`, `[features.multi_agent_v2]\n${MAXIMUM}`);
  if (!own.includes('trust_level'))
    put(user.codexPath('config.toml'), `[projects."${user.project}"]\ntrust_level = "trusted"\n`, { flag: 'a' });
  expect((await user.tandem(['suggest', `--apply=${ID}`])).stderr).toContain(theirs);

  put(user.codexPath('config.toml'), own.replace('min_wait', `${MAXIMUM}min_wait`));
  const { candidates } = await user.json(['suggest']);
  expect(candidates.filter(({ id }) => id === ID).flatMap(({ changes }) => changes)).toEqual([]);
});

test.each(ALL_CODEX_VERSIONS)('on Codex %s, the waits switch no feature on or off', async (version) => {
  const world = createWorld();
  const codex = await addCodex(world, { version });
  async function offered() {
    await codex.run(['exec', '--skip-git-repo-check', 'hello'], { reject: true });
    return [codex.requests.at(-1).tools, (await codex.run(['features', 'list'], { reject: true })).stdout];
  }
  const before = await offered();
  withWaits('default_wait_timeout_ms = 240000\nmin_wait_timeout_ms = 240000')(world);
  expect(await offered()).toEqual(before);
});
