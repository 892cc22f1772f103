import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { LOGIN_FORMS } from '../../src/install/desired/autostart.ts';
import { install, userFiles } from '../support/install.ts';
import { put } from '../support/scratch.ts';
import { addIdleCodex, tuiThread, watchWorld } from '../support/watch.ts';
import { createWorld, lacks, locate } from '../support/world.ts';

const loginFiles = (world) => Object.entries(userFiles(world)).filter(([path]) => path.includes('tandem-watcher'));
const autostart = (world, state, options?) => world.ok(['watch', 'service', 'autostart', state], options);

test('autostart needs an install, is off by default, and is removed by "off" and by uninstall', async () => {
  const world = createWorld();
  expect((await world.tandem(['watch', 'service', 'autostart', 'on'])).stderr).toContain('Run "tandem install"');
  await install(world);
  const before = userFiles(world);
  expect(loginFiles(world)).toEqual([]);

  await autostart(world, 'on', { env: { CODEX_HOME: 'elsewhere' } });
  const files = loginFiles(world);
  expect(files.join()).toContain(`CODEX_HOME=${join(world.project, 'elsewhere')}`);
  await install(world);
  expect(loginFiles(world)).toEqual(files);
  await autostart(world, 'off');
  expect(userFiles(world)).toEqual(before);

  await autostart(world, 'on');
  expect(loginFiles(world)).toHaveLength(files.length);
  await world.ok(['uninstall']);
  expect(userFiles(world)).toEqual({});
});

test.skipIf(lacks('gio'))(
  "a desktop's own launcher starts the watcher from the entry, in a home with an odd name",
  async () => {
    const world = watchWorld({ homeName: `a 100%u & "b" é's $HOME \`c\`` });
    addIdleCodex(world);
    await install(world);
    const watchId = await world.supervise('--thread', tuiThread(world).turn('one').id);
    await world.killWatcher();
    const [{ path, content }] = LOGIN_FORMS.xdg({});
    await world.run(locate('gio'), ['launch', put(path, content)], {
      stdout: 'ignore',
      stderr: 'ignore',
      reject: true,
    });
    await world.serviceIs('running');
    expect(await world.wait(watchId)).toBe(`${watchId}-1`);
  },
);

test.each([
  [
    'systemd',
    String.raw`ExecStart="/usr/bin/env" "CODEX_HOME=/c \\ d" "/bin/sh" "/a 5%% & \"b\" $$c/bin/tandem" "watch"`,
  ],
  ['xdg', String.raw`Exec="/usr/bin/env" "CODEX_HOME=/c \\\\ d" "/bin/sh" "/a 5%% & \\"b\\" \\$c/bin/tandem" "watch"`],
  ['launchAgent', '<string>/bin/sh</string><string>/a 5% &#38; "b" $c/bin/tandem</string>'],
  // No path on Windows has a double quote.
  ['startupFolder', 'set "CODEX_HOME=/c \\ d"\r\n"/a 5%% & b $c/bin/tandem.cmd" watch list'],
])('the %s form quotes its paths', (form, line) => {
  createWorld();
  vi.stubEnv('TANDEM_HOME', form === 'startupFolder' ? '/a 5% & b $c' : '/a 5% & "b" $c');
  expect(LOGIN_FORMS[form]({ CODEX_HOME: '/c \\ d' })[0].content).toContain(line);
});
