import { cpSync, existsSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { VERSION } from '../../src/system/package.ts';
import { hookPayload, install, runHook, settingsOf } from '../support/install.ts';
import { filesUnder, put, readJsonFile, repoPath } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const BARE = { env: { PATH: '/nonexistent' } };
const launcherOf = (world) => world.tandemPath('bin', 'tandem');

/** A copy of the package, as npx unpacks one. */
function unpack(world, version = VERSION) {
  const folder = join(world.root, `npx-${version}`);
  const filter = (path) => path !== repoPath('dist', 'cache');
  for (const part of ['dist', 'assets', 'package.json'])
    cpSync(repoPath(part), join(folder, part), { recursive: true, filter });
  symlinkSync(repoPath('node_modules'), join(folder, 'node_modules'));
  for (const file of filesUnder(join(folder, 'dist'))) {
    put(file, readFileSync(file, 'utf8').replaceAll(`"${VERSION}"`, `"${version}"`));
  }
  return {
    folder,
    run: (...args) => world.run('node', [join(folder, 'dist', 'tandem.js'), ...args], { reject: true }),
  };
}

/** Points the launcher at another Node, as an install under that Node would have. */
function pinNode(world, node) {
  const launcher = readFileSync(launcherOf(world), 'utf8');
  put(launcherOf(world), launcher.replace(/^node=.*/m, `node='${node}'`));
}

test('the installed commands work with a bare PATH, an odd home and an emptied npx cache', async () => {
  const world = createWorld({ homeName: "a [1] é's $HOME" });
  const npx = unpack(world);
  await npx.run('install', '--yes');
  rmSync(npx.folder, { recursive: true });
  expect(await runHook(world, 'PostToolUse', hookPayload('PostToolUse.bash'), BARE)).toMatchObject({
    exitCode: 0,
    stderr: '',
  });
  const query = await world.run(launcherOf(world), ['query', 'select outcome from turns', '--format=json'], BARE);
  expect(JSON.parse(query.stdout)).toEqual([{ outcome: 'ok' }]);
});

test('the launcher finds the agents with a bare PATH', async () => {
  const world = createWorld();
  put(join(world.bin, 'codex'), '#!/usr/bin/env node\nconsole.log("codex-cli 1.2.3")');
  await install(world);
  expect((await world.run(launcherOf(world), ['doctor'], BARE)).stdout).toMatch(/ok +Codex +1\.2\.3/);
});

test("it follows Node to another version's folder, and passes over one that is too old", async () => {
  const world = createWorld();
  await install(world);
  const nvm = (version, ...parts) => join(world.home, '.nvm', 'versions', 'node', version, ...parts);
  put(nvm('v18.0.0', 'bin', 'node'), '#!/bin/sh\necho v18.0.0', { mode: 0o755 });
  const wrapper = `#!/bin/sh\n: > '${join(world.root, 'used')}'\nexec '${process.execPath}' "$@"`;
  put(nvm('v20.19.0', 'bin', 'node'), wrapper, { mode: 0o755 });
  pinNode(world, nvm('v20.19.0', 'bin', 'node'));
  renameSync(nvm('v20.19.0'), nvm('v22.1.0'));
  await runHook(world, 'PostToolUse', hookPayload('PostToolUse.bash'), BARE);
  expect(world.rows()).toHaveLength(1);
  expect(existsSync(join(world.root, 'used'))).toBe(true);
});

test('a prompt starts Node only while a turn runs in the background', async () => {
  const world = createWorld();
  await install(world);
  const starts = join(world.root, 'starts');
  const node = put(join(world.root, 'node'), `#!/bin/sh\necho >> '${starts}'\nexec '${process.execPath}' "$@"`, {
    mode: 0o755,
  });
  pinNode(world, node);
  const prompt = () => runHook(world, 'UserPromptSubmit', hookPayload('UserPromptSubmit.bash-task-completed'), BARE);
  expect(await prompt()).toMatchObject({ exitCode: 0, stdout: '', stderr: '' });
  await runHook(world, 'PostToolUse', hookPayload('PostToolUse.bash-timed-out'));
  await prompt();
  await prompt();
  expect(readFileSync(starts, 'utf8')).toBe('\n\n');
  expect(world.rows().map(({ outcome }) => outcome)).toEqual(['unknown', 'ok']);
});

test('the end of a turn starts Node only in a terminal session that has a watch or a background job', async () => {
  const world = createWorld();
  await install(world);
  pinNode(world, put(join(world.root, 'node'), '#!/bin/sh\necho started', { mode: 0o755 }));
  put(world.tandemPath('watches', 'active', 'w000000000000'), 'supervising');
  put(world.tandemPath('run', 'awaited', 'j0000000000.json'), { sessionId: 'awaiting' });
  const output = async (CLAUDE_CODE_SESSION_ID, CLAUDE_CODE_ENTRYPOINT = 'cli') =>
    (await runHook(world, 'Stop', {}, { env: { ...BARE.env, CLAUDE_CODE_SESSION_ID, CLAUDE_CODE_ENTRYPOINT } })).stdout;
  const runs = [output('supervising'), output('awaiting'), output('other'), output('supervising', 'sdk-cli')];
  expect(await Promise.all(runs)).toEqual(['started', 'started', '', '']);
});

test('without its runtime, the gate still blocks Codex and nothing else', async () => {
  const world = createWorld();
  await install(world, '--usage-mode=none');
  rmSync(world.tandemPath('runtime'), { recursive: true });
  const exitFor = async (command) =>
    (await runHook(world, 'PreToolUse', { tool_name: 'Bash', tool_input: { command } })).exitCode;
  expect([await exitFor('codex exec hi'), await exitFor('npx tandem-loop install')]).toEqual([2, 1]);
});

test("a newer version's install upgrades in place, and an older one's config set does not downgrade it", async () => {
  const world = createWorld();
  await install(world, '--threads=basic');
  const { stderr } = await unpack(world, '99.0.0').run('install', '--yes');
  expect(stderr).toContain(`${VERSION} → 99.0.0`);
  await world.ok(['config', 'set', 'usageMode', 'none']);
  expect(settingsOf(world).permissions.deny).toContain('mcp__codex');
  expect((await world.run(launcherOf(world), ['--version'])).stdout).toBe('99.0.0');
  expect(readJsonFile(world.tandemPath('config.json')).choices.threads).toBe('basic');
});
