import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { sessionOptions } from '../../src/agents/claude/headless.ts';
import { agents } from '../../src/agents/registry.ts';
import { checkManaged } from '../../src/install/doctor/claude-settings.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

// No variable moves the managed folder, since a user could then step around it.
vi.mock('../../src/system/home.ts', async (original) => ({
  ...(await original()),
  claudeManagedPath: (...parts) => join(process.env.HOME, 'managed', ...parts),
}));

function managing(files) {
  const world = createWorld();
  for (const [name, content] of Object.entries(files)) put(join(world.home, 'managed', name), content);
  return { cwd: world.project, sandbox: 'read-only' as const };
}

test.each([
  [{ 'managed-settings.json': { allowManagedHooksOnly: true } }, 'sets "allowManagedHooksOnly"'],
  [{ 'managed-settings.d/10-hooks.json': { disableAllHooks: true } }, '10-hooks.json sets "disableAllHooks"'],
  [{ 'managed-settings.json': { deniedMcpServers: [{ serverName: 'codex' }] } }, 'denies the server'],
  [{ 'managed-settings.json': { permissions: { deny: ['mcp__codex'] } } }, 'denies the server'],
  [{ 'managed-settings.json': { allowedMcpServers: [] } }, 'allowedMcpServers'],
  [{ 'managed-mcp.json': { mcpServers: {} } }, 'has no server "codex"'],
])('doctor names what blocks Tandem in %j', async (files, detail) => {
  managing(files);
  expect(await checkManaged()).toMatchObject({ status: 'fail', detail: expect.stringContaining(detail) });
});

test('doctor passes managed settings that allow Tandem, and a later file wins', async () => {
  managing({
    'managed-settings.json': { disableAllHooks: true, allowedMcpServers: [{ serverName: 'codex' }] },
    'managed-settings.d/later.json': { disableAllHooks: false },
  });
  expect(await checkManaged()).toMatchObject({ status: 'ok' });
});

test('with a managed MCP file, a turn denies its tools instead of passing the flag that Claude Code refuses', () => {
  const session = managing({ 'managed-mcp.json': { mcpServers: {} } });
  const { args } = sessionOptions(session);
  expect(args.filter((arg) => /^--.*mcp/.test(arg) && !arg.startsWith('--settings'))).toEqual([
    '--disallowedTools=mcp__*',
  ]);
  const server = { name: 'watch', command: ['tandem'] as [string], tool: 'codex-watch' };
  expect(() => sessionOptions({ ...session, server })).toThrow('managed-mcp.json');
});

test('a turn whose guard could not run is refused', () => {
  const session = managing({ 'managed-settings.json': { allowManagedHooksOnly: true } });
  expect(() => sessionOptions(session)).toThrow('allowManagedHooksOnly');
});

test('on Windows, a check of several lines is refused before anything runs', async () => {
  const { cwd } = managing({});
  const platform = vi.spyOn(process, 'platform', 'get').mockReturnValue('win32');
  onTestFinished(() => platform.mockRestore());
  await expect(agents.codex.supervision.sandboxInvocation('a\nb', cwd, 'read-only')).rejects.toThrow('several lines');
});
