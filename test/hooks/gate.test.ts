import { expect, test } from 'vitest';
import { put, repoPath } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const bash = (command) => ({ hook_event_name: 'PreToolUse', tool_name: 'Bash', tool_input: { command } });
const tool = (name) => ({ hook_event_name: 'PreToolUse', tool_name: name, tool_input: { prompt: 'codex exec x' } });

/** The reason for a denial, or undefined. */
async function refusal(world, payload) {
  const input = typeof payload === 'string' ? payload : JSON.stringify(payload);
  const result = await world.run(process.execPath, [repoPath('dist', 'hook.cjs'), 'gate'], { input });
  expect(result).toMatchObject({ exitCode: 0, stderr: '' });
  return result.stdout ? JSON.parse(result.stdout).hookSpecificOutput.permissionDecisionReason : undefined;
}

function worldWith(choices) {
  const world = createWorld();
  world.configure(choices);
  return world;
}

test.each([
  'codex exec hi',
  'codex',
  'timeout 60 codex exec hi',
  'env -u A B=1 codex exec hi',
  'VAR=x codex exec hi',
  'sh -c "codex exec hi"',
  'npx -y @openai/codex@latest exec hi',
  'pnpm dlx @openai/codex exec hi',
  'pnpm --silent dlx @openai/codex exec hi',
  'yarn codex exec hi',
  'npx -p @openai/codex -c "codex exec hi"',
  'npx @openai/codex -c key=value exec hi',
  'env -S "codex exec hi"',
  'find . -name "*.js" -exec codex exec {} \\;',
  'watch -n 60 codex exec hi',
  '"$(which codex)" exec hi',
  '/opt/bin/codex exec hi',
  'git diff | codex exec -',
  'echo one\ncodex exec hi',
  'echo "$(codex exec hi)"',
  'codex app-server',
  'node "/p/scripts/codex-companion.mjs" task hi',
  'tandem run hi',
  "'/a b/.tandem/bin/tandem' review --base main",
  'npx tandem-loop threads resume 019a hi',
])('mode none denies %j', async (command) => {
  expect(await refusal(worldWith({ usageMode: 'none' }), bash(command))).toContain('"none"');
});

test.each([
  'grep codex notes.txt',
  'cat docs/codex.md',
  'codex --version',
  'codex execpolicy check ls',
  'which codex',
  'pnpm add -g @openai/codex',
  'yarn why codex',
  'pnpm --filter codex build',
  'find . -name codex -exec grep codex {} +',
  'cp .env ~/codex-notes/',
  'bash build.sh docs/codex.md',
  'git commit -m "codex exec is slow"',
  'tandem reconfigure --usage-mode=synergy',
  'tandem threads list',
  'tandem run --help',
])('mode none allows %j', async (command) => {
  expect(await refusal(worldWith({ usageMode: 'none' }), bash(command))).toBeUndefined();
});

test('mode none denies the tools of a codex server and no others', async () => {
  const world = worldWith({ usageMode: 'none' });
  expect(await refusal(world, tool('mcp__codex__codex-reply'))).toContain('"none"');
  expect(await refusal(world, tool('mcp__plugin_tandem_codex__codex'))).toContain('"none"');
  expect(await refusal(world, tool('mcp__codexa__search'))).toBeUndefined();
  expect(await refusal(world, tool('Write'))).toBeUndefined();
});

test('other modes deny nothing', async () => {
  const world = worldWith({ usageMode: 'max' });
  expect(await refusal(world, bash('codex exec hi'))).toBeUndefined();
  expect(await refusal(world, tool('mcp__codex__codex'))).toBeUndefined();
});

test('bridgeOnly sends the shell and the plugin to the MCP tools, and lets Tandem through', async () => {
  const world = worldWith({ bridgeOnly: true });
  expect(await refusal(world, bash('codex exec hi'))).toContain('mcp__codex__codex');
  expect(await refusal(world, bash('node codex-companion.mjs review'))).toContain('mcp__codex__codex');
  expect(await refusal(world, bash('tandem run "ask codex"'))).toBeUndefined();
  expect(await refusal(world, tool('mcp__codex__codex'))).toBeUndefined();
});

test('it fails closed for what looks like Codex, and open for all else', async () => {
  const world = worldWith({ usageMode: 'none' });
  expect(await refusal(world, '{"tool_name":"mcp__codex__codex","tool_in')).toContain('"none"');
  expect(await refusal(world, '{"tool_name":"Bash","tool_input":{"command":"codex ex')).toContain('"none"');
  expect(await refusal(world, bash('codex exec "unclosed'))).toContain('"none"');
  expect(await refusal(world, '{"tool_name":"Bash","tool_input":{"command":"ls')).toBeUndefined();
  expect(await refusal(world, '')).toBeUndefined();

  put(world.tandemPath('config.json'), '{"choices":');
  expect(await refusal(world, bash('codex exec hi'))).toContain('config.json is not valid JSON');
  expect(await refusal(world, bash('ls codex'))).toBeUndefined();
});

test('the full command line gives the same answer', async () => {
  const output = await worldWith({ usageMode: 'none' }).ok(['gate', '--from-stdin'], {
    input: JSON.stringify(bash('codex')),
  });
  expect(JSON.parse(output).hookSpecificOutput).toMatchObject({
    hookEventName: 'PreToolUse',
    permissionDecision: 'deny',
  });
});

test.each([
  ['codex exec hi', true],
  ['& "C:\\Program Files\\nodejs\\codex.cmd" exec hi', true],
  ['C:\\tools\\codex.exe exec hi', true],
  ['$answer = codex `\r\n  exec hi', true],
  ["@'\nit's long\n'@ | codex exec -", true],
  ['if (Test-Path a) { codex exec "say `"hi`"" }', true],
  ['cd C:\\code\\; cmd /c codex exec hi', true],
  ['pwsh -NoProfile -Command "codex exec hi"', true],
  ["Start-Process codex -ArgumentList 'exec'", true],
  ['.\\tandem.cmd run hi', true],
  ['Select-String codex .\\notes.txt # codex exec', false],
  ["Write-Output 'it''s (codex exec)'", false],
  ['& codex --version', false],
])('mode none, for PowerShell %j, denies: %s', async (command, isDenied) => {
  const payload = { ...bash(command), tool_name: 'PowerShell' };
  expect((await refusal(worldWith({ usageMode: 'none' }), payload))?.includes('"none"') ?? false).toBe(isDenied);
});
