import { chmodSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { codexListing, install, runHook, settingsOf } from '../support/install.ts';
import { filesUnder, put, readJsonFile } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

async function installedWorld(...flags) {
  const world = createWorld();
  for (const agent of ['codex', 'claude']) put(join(world.bin, agent), codexListing({ current: ['low'] }));
  await install(world, ...flags);
  return world;
}

async function examine(world) {
  const { stdout, exitCode } = await world.tandem(['doctor', '--format=json']);
  const results = JSON.parse(stdout);
  const faults = results.filter(({ status }) => status !== 'ok');
  for (const { fix } of faults) expect(fix).toBeTruthy();
  return { exitCode, results, faults: Object.fromEntries(faults.map(({ name, detail }) => [name, detail])) };
}

test('a fresh install passes, and the samples stay out of the log', async () => {
  const world = await installedWorld('--usage-mode=none');
  world.addRows([{ ts: new Date(Date.now() - 3 * 3600_000).toISOString() }]);
  const { exitCode, results, faults } = await examine(world);
  expect({ exitCode, faults }).toEqual({ exitCode: 0, faults: {} });
  expect(results.map(({ name }) => name)).toEqual(expect.arrayContaining(['Log hook', 'Gate', 'MCP server', 'DuckDB']));
  expect(results.at(-1)).toMatchObject({ name: 'Last row', detail: '3h ago' });
  expect(world.rows()).toHaveLength(1);
});

test('commands that are registered but do not start fail', async () => {
  const world = await installedWorld();
  rmSync(world.tandemPath('runtime'), { recursive: true });
  const { exitCode, faults } = await examine(world);
  expect([exitCode, Object.keys(faults)]).toEqual([1, ['Set-up', 'Log hook', 'MCP server', 'DuckDB']]);
});

test.each([
  [(settings) => ({ ...settings, hooks: {} }), 'Set-up', '10 parts missing'],
  [
    (settings) => ({ hooks: { ...settings.hooks, PreToolUse: [{ matcher: 'Bash' }] } }),
    'Claude settings',
    'PreToolUse.0.hooks',
  ],
  [(settings) => ({ ...settings, disableAllHooks: true }), 'Claude settings', 'every hook off'],
])('a fault in the settings is named (%#)', async (spoil, name, detail) => {
  const world = await installedWorld();
  put(world.claudePath('settings.json'), spoil(settingsOf(world)));
  expect((await examine(world)).faults[name]).toContain(detail);
});

test("an open home, the hook's faults and a retired model are warnings", async () => {
  const world = await installedWorld();
  chmodSync(world.tandemPath(), 0o755);
  await runHook(world, 'PostToolUse', 'not an object');
  await world.ok(['config', 'set', 'model.codex.primary.id', 'retired']);
  expect((await examine(world)).faults).toMatchObject({
    Config: expect.stringContaining('retired'),
    Permissions: expect.stringContaining('Other users'),
    'Hook faults': expect.stringContaining('not a JSON object'),
  });
});

test('its fix repairs a DuckDB that was cut short', async () => {
  const world = await installedWorld();
  const files = filesUnder(world.tandemPath('runtime'));
  truncateSync(files.find((file) => file.endsWith('duckdb.node')));
  expect(Object.keys((await examine(world)).faults)).toEqual(['Set-up', 'DuckDB']);
  await install(world);
  expect((await examine(world)).faults).toEqual({});
});

test("a project's own server that hides Tandem's is named", async () => {
  const world = await installedWorld();
  const state = join(world.home, '.claude.json');
  put(state, { ...readJsonFile(state), projects: { [world.project]: { mcpServers: { codex: { command: 'mine' } } } } });
  expect((await examine(world)).faults).toEqual({ 'MCP server': expect.stringContaining(world.project) });
});

test('an agent that is too old is named', async () => {
  const world = await installedWorld();
  put(join(world.bin, 'claude'), '#!/bin/sh\necho "2.1.99 (Claude Code)"');
  put(join(world.bin, 'codex'), '#!/bin/sh\necho codex-cli 0.98.0');
  expect((await examine(world)).faults).toMatchObject({
    'Claude Code': expect.stringContaining('2.1.99 is older than 2.1.358'),
    Codex: expect.stringContaining('0.98.0 is older than 0.132.0'),
  });
});

test('before an install it says what is missing', async () => {
  expect(Object.keys((await examine(createWorld())).faults)).toEqual(['Claude Code', 'Codex', 'Set-up']);
});
