// What the one watcher passes on of its environment.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addClaude, addCodex, CODEX_VERSIONS } from '../support/hosts.ts';
import { put } from '../support/scratch.ts';
import { watchWorld } from '../support/watch.ts';
import { locate } from '../support/world.ts';

const SESSION = '5e551040-0000-4000-8000-000000000001';
const OF_ANOTHER_PROJECT = {
  DATABASE_URL: 'postgres://app:CANARY@127.0.0.1/app',
  STRIPE: 'CANARY',
  AWS_SECRET_ACCESS_KEY: 'CANARY',
  VIRTUAL_ENV: '/another-project/.venv',
};

/** Replaces the watcher with one that has these variables, and has it look at a new turn. */
async function nextEventUnder(world, watchId, env) {
  await world.ok(['watch', 'service', 'stop']);
  await world.ok(['watch', 'service', 'start'], { env });
  await world.ok(['watch', 'reply', watchId, 'again']);
}

test.each(CODEX_VERSIONS)("on Codex %s a check has its own project's tools, and no secret", async (version) => {
  const world = watchWorld();
  await addCodex(world, { version });
  put(join(world.project, 'package.json'), { scripts: { test: 'own-tool' } });
  put(join(world.root, 'tools', 'own-tool'), '#!/bin/sh\nenv >seen\n', { mode: 0o755 });
  const own = { PATH: `${join(world.root, 'tools')}:${world.env.PATH}`, OWN_TOKEN: 'CANARY' };
  const check = `--check=${locate('npm')} test --no-update-notifier`;
  const { watchId } = await world.json(['supervise', '--goal=g', '--sandbox=workspace-write', check, 'task'], {
    env: own,
  });
  const seenAt = async (number) => {
    expect((await world.event(watchId, number, ({ check }) => check !== 'due')).check).toEqual({ exitCode: 0 });
    return readFileSync(join(world.project, 'seen'), 'utf8');
  };
  expect(await seenAt(1)).not.toMatch(/CANARY|dummy/);

  await nextEventUnder(world, watchId, {
    ...OF_ANOTHER_PROJECT,
    ALL_PROXY: 'http://me:CANARY@127.0.0.1:1',
    NO_PROXY: '*',
  });
  expect(await seenAt(2)).not.toMatch(/CANARY|dummy|another-project/);
  expect(world.everythingStored()).not.toMatch(/CANARY|dummy/);
});

test("a wake has the agents' logins, and nothing of another project", async () => {
  const world = watchWorld();
  await addCodex(world, { viaNpm: true });
  const claude = await addClaude(world);
  await claude.run(['-p', '--session-id', SESSION], { input: 'hello', reject: true });
  const seen = join(world.root, 'seen');
  const noting = `#!/bin/sh\n[ "$1" = -p ] && env >${seen}\nexec claude "$@"`;
  world.env.CLAUDE_BIN = put(join(world.bin, 'noting'), noting, { mode: 0o755 });
  const watchId = await world.supervise(`--supervisor=claude:${SESSION}`, 'task');
  await world.event(watchId, 1, ({ state }) => state === 'delivered');

  await nextEventUnder(world, watchId, OF_ANOTHER_PROJECT);
  await world.event(watchId, 2, ({ state }) => state === 'delivered');
  const variables = readFileSync(seen, 'utf8');
  expect(variables.split('\n')).toEqual(expect.arrayContaining(['ANTHROPIC_API_KEY=dummy', 'MOCK_API_KEY=dummy']));
  expect(variables).not.toMatch(/CANARY|another-project/);
});
