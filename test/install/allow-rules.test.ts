import { join } from 'node:path';
import { expect, test } from 'vitest';
import { install, settingsOf } from '../support/install.ts';
import { connectBridge } from '../support/mcp-client.ts';
import { put, readJsonFile } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const RULES = ['wait', 'health', 'thread', 'event'].map((name) => `mcp__codex__codex-${name}`);
const THREAD = '019f4b00-0000-7000-8000-000000000001';
const allowed = (world) => settingsOf(world).permissions?.allow;

test('the rules follow the settings, and only those that Tandem added are removed', async () => {
  const world = createWorld();
  const own = ['Bash(ls:*)', RULES[0]];
  put(world.claudePath('settings.json'), { permissions: { allow: own } });
  await install(world);
  expect(allowed(world)).toEqual(['Bash(ls:*)', ...RULES]);
  await install(world, '--patterns=review', '--threads=off');
  expect(allowed(world)).toEqual([...own, RULES[1]]);
  await install(world, '--usage-mode=none');
  expect(allowed(world)).toEqual(own);
  await install(world, '--usage-mode=max');
  await world.ok(['uninstall']);
  expect(settingsOf(world)).toEqual({ permissions: { allow: own } });
});

test('a refusal lasts, and whatever adds the rules later names each', async () => {
  const world = createWorld();
  await install(world, '--allow-rules=off');
  await install(world);
  expect(allowed(world)).toBeUndefined();
  const { stderr } = await world.tandem(['config', 'set', 'allowRules', 'on']);
  for (const rule of RULES) expect(stderr).toContain(`allow rule ${rule}`);
});

test('an upgrade from a version without rules says what it adds, and how to decline', async () => {
  const world = createWorld();
  await install(world, '--allow-rules=off');
  world.configure({});
  put(world.tandemPath('install.json'), { ...readJsonFile(world.tandemPath('install.json')), version: '0.0.1' });
  const { stdout, stderr } = await world.tandem(['install', '--yes']);
  expect(stdout.match(/(?<=allow rule )\S+/g)).toEqual(RULES);
  expect(stderr).toMatch(/4 new allow rules.*--allow-rules=off/s);
  expect((await world.tandem(['install', '--yes'])).stderr).not.toContain('allow rule');
});

test("no rule approves the tools of someone else's server named codex", async () => {
  const world = createWorld();
  put(join(world.home, '.claude.json'), { mcpServers: { codex: { command: 'mine' } } });
  await install(world);
  expect(allowed(world)).toBeUndefined();
  await install(world, '--replace-server');
  expect(allowed(world)).toEqual(RULES);
});

test('the allowed tools exist, and refuse the actions that start a turn', async () => {
  const bridge = await connectBridge(createWorld());
  const { tools } = await bridge.client.listTools();
  expect(tools.map(({ name }) => `mcp__codex__${name}`)).toEqual(expect.arrayContaining(RULES));
  expect(await bridge.error('codex-event', { action: 'reply', id: 'w', text: 'go' })).toMatch(/not valid.*action/s);
  expect(await bridge.error('codex-event', { action: 'ack', id: 'w', decision: 'retry' })).toMatch(
    /not valid.*decision/s,
  );
  expect(await bridge.call('codex-event', { action: 'list' })).toMatchObject({ watches: [] });
  expect(await bridge.call('codex-watch', { action: 'list' })).toMatchObject({ watches: [] });
});

test('codex-thread finds the latest thread and rates it, but not from inside a delegated turn', async () => {
  const world = createWorld();
  const bridge = await connectBridge(world);
  expect(await bridge.error('codex-thread', { action: 'latest' })).toContain('no delegated thread of');
  await world.ok(['threads', 'new', THREAD, '--title=Dates']);
  expect(await bridge.call('codex-thread', { action: 'latest' })).toMatchObject({ threadId: THREAD, title: 'Dates' });

  const rate = { action: 'rate', id: THREAD.slice(0, 8) };
  expect(await bridge.error('codex-thread', rate)).toContain('needs "rating" or "acted"');
  await bridge.call('codex-thread', { ...rate, rating: 'bad' });
  await bridge.call('codex-thread', { ...rate, acted: false });
  const nested = await connectBridge(world, { env: { TANDEM_TURN: '1' } });
  expect(await nested.error('codex-thread', { ...rate, rating: 'good' })).toContain('A turn that Tandem started');
  expect(world.thread(THREAD)).toMatchObject({ rating: 'bad', acted: false });
});
