import { existsSync, lstatSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseToml } from '../../src/system/documents/toml.ts';
import { install, userFiles } from '../support/install.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const CONFIG = '# mine\nmodel = "m" # why\n\n[mcp_servers.other]\ncommand = "ünï"\n\n# the end\n';
const textOf = (path) => readFileSync(path, 'utf8');
const serverIn = (path) => (parseToml(textOf(path)).mcp_servers as Record<string, object>).claude;

test.each([
  ['comments', CONFIG],
  ['a BOM and CRLF', `\ufeff${CONFIG.replaceAll('\n', '\r\n')}`],
  ['no final line break', 'model = "m"'],
  ['nothing', ''],
  ['no file', undefined],
])('a config.toml with %s gets the server, and is as before after an uninstall', async (_, text) => {
  const world = createWorld();
  const path = world.codexPath('config.toml');
  if (text !== undefined) put(path, text);
  const before = userFiles(world);
  await install(world, '--target=codex');
  expect(textOf(path).startsWith(text ?? '')).toBe(true);
  expect(serverIn(path)).toMatchObject({ command: world.tandemPath('bin', 'tandem'), args: ['mcp', '--agent=claude'] });
  expect(Object.keys(userFiles(world))).toEqual([
    '.codex/config.toml',
    '.codex/skills/claude-companion/SKILL.md',
    '.codex/skills/codex-supervise/SKILL.md',
  ]);
  await world.ok(['uninstall']);
  expect(userFiles(world)).toEqual(before);
  expect(existsSync(world.codexPath())).toBe(text !== undefined);
});

test("a change of target keeps the user's additions, and a dotfiles link", async () => {
  const world = createWorld();
  const path = put(join(world.home, 'dotfiles', 'codex.toml'), CONFIG);
  put(world.codexPath('keep'), '');
  symlinkSync(path, world.codexPath('config.toml'));
  await install(world, '--target=both');
  expect(existsSync(world.claudePath('settings.json'))).toBe(true);
  const later = '\n# trusted\n[projects."/p"]\ntrust_level = "trusted"\n';
  put(path, textOf(path).replace('1800', '99') + later);
  expect((await world.json(['install', '--yes'])).steps).toEqual([]);
  expect((await world.tandem(['doctor'])).stdout).toMatch(/ok +Companion +answered .* 5 tools/);

  await install(world, '--target=codex');
  expect([serverIn(path), existsSync(world.claudePath('settings.json'))]).toMatchObject([
    { tool_timeout_sec: 99 },
    false,
  ]);
  await world.ok(['config', 'set', 'target', 'claude']);
  expect([textOf(path), lstatSync(world.codexPath('config.toml')).isSymbolicLink()]).toEqual([CONFIG + later, true]);
});

test.each([
  ['model = ', 'not valid TOML at line 1'],
  ['mcp_servers = { a = { command = "x" } }\n', 'inline'],
])('%j is refused before anything changes, and does not hinder the other target', async (text, cause) => {
  const world = createWorld();
  put(world.codexPath('config.toml'), text);
  const before = userFiles(world);
  expect((await world.tandem(['install', '--yes', '--target=both'])).stderr).toContain(cause);
  expect(userFiles(world)).toEqual(before);
  await install(world);
});

test('another server named claude is left alone', async () => {
  const world = createWorld();
  const text = '[mcp_servers.claude]\ncommand = "claude"\n';
  const path = put(world.codexPath('config.toml'), text);
  expect(await install(world, '--target=codex')).toMatch(/keep .*another MCP server "claude"/);
  await world.ok(['uninstall']);
  expect(textOf(path)).toBe(text);
});

test("an older entry gains the new variables, and keeps the user's own", async () => {
  const world = createWorld();
  await install(world, '--target=codex');
  const path = world.codexPath('config.toml');
  const older = 'env_vars = ["MINE", { name = "HTTP_PROXY", source = "local" }]';
  put(
    path,
    textOf(path)
      .replace(/env_vars = .*/, older)
      .replace('1800', '99'),
  );
  await install(world);
  const { env_vars: names, ...rest } = serverIn(path) as { env_vars: unknown[] };
  expect(names.slice(0, 2)).toEqual(['MINE', { name: 'HTTP_PROXY', source: 'local' }]);
  expect(names).toEqual(expect.arrayContaining(['CLAUDE_CODE_USE_BEDROCK', 'https_proxy', 'SSH_AUTH_SOCK']));
  expect(names).not.toContain('HTTP_PROXY');
  expect(rest).toMatchObject({ tool_timeout_sec: 99 });
  expect((await world.json(['install', '--yes'])).steps).toEqual([]);
});
