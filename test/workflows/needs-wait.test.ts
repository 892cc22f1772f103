import { join } from 'node:path';
import { expect, test } from 'vitest';
import { install } from '../support/install.ts';
import { put } from '../support/scratch.ts';
import { addIdleCodex, tuiThread, watchWorld } from '../support/watch.ts';

const SESSION = '11111111-1111-4111-8111-111111111111';

test('a session in a terminal has to wait unless the wake hook will run', async () => {
  const world = watchWorld();
  addIdleCodex(world);
  put(join(world.bin, 'claude'), `#!/bin/sh\necho '[{"sessionId":"${SESSION}"}]'\n`);
  const below = join(put(join(world.project, 'src', 'a.txt'), ''), '..');
  const args = [
    'supervise',
    '--goal=g',
    '--request-id=same',
    `--cwd=${world.project}`,
    `--thread=${tuiThread(world).turn('x').id}`,
  ];
  const env = { CLAUDE_CODE_ENTRYPOINT: 'cli', CLAUDE_CODE_SESSION_ID: SESSION };
  const needsWait = async () => (await world.json(args, { env, cwd: below })).needsWait;

  expect(await needsWait()).toBe(true);
  put(world.claudePath('settings.json'), { enabledPlugins: { 'tandem@tandem': true } });
  expect(await needsWait()).toBe(false);
  put(world.claudePath('settings.json'), {});
  await install(world);
  expect(await needsWait()).toBe(false);
  put(join(world.project, '.claude', 'settings.json'), { disableAllHooks: true });
  expect(await needsWait()).toBe(true);
  put(join(world.project, '.claude', 'settings.local.json'), { disableAllHooks: false });
  expect(await needsWait()).toBe(false);
});
