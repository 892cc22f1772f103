import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readHookFaults } from '../../src/log/faults.ts';
import { promptFingerprint } from '../../src/log/fingerprint.ts';
import { hookPayload } from '../support/install.ts';
import { filesUnder, put, repoPath } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const MCP_THREAD = '019a0000-0000-7000-8000-000000000001';
const SHELL_THREAD = '019a0000-0000-7000-8000-000000000002';

async function feed(world, payload) {
  const input = typeof payload === 'string' ? payload : JSON.stringify(payload);
  const result = await world.run(process.execPath, [repoPath('dist', 'hook.cjs'), 'log'], { input });
  expect(result).toMatchObject({ exitCode: 0, stdout: '', stderr: '' });
}

const answering = (content, rest = {}) => ({
  ...hookPayload('PostToolUse.mcp-structured'),
  tool_response: JSON.stringify({ threadId: MCP_THREAD, content }),
  ...rest,
});

test.each([
  [
    'PostToolUse.mcp-structured',
    {
      outcome: 'ok',
      origin: 'mcp',
      threadId: MCP_THREAD,
      sandbox: 'read-only',
      promptChars: 6,
      responseChars: 11,
      elapsedMs: 18,
      viaAgent: false,
    },
  ],
  ['PostToolUse.mcp-plain', { outcome: 'ok', responseChars: 18 }],
  ['PostToolUse.mcp-plugin', { outcome: 'ok', threadId: MCP_THREAD }],
  [
    'PostToolUse.mcp-in-subagent',
    { outcome: 'ok', viaAgent: true, subagent: hookPayload('PostToolUse.mcp-in-subagent').agent_type },
  ],
  ['PostToolUse.mcp-spilled', { outcome: 'ok', responseChars: 300_064 }],
  ['PostToolUse.mcp-spilled-plain', { outcome: 'ok', responseChars: 300_007 }],
  ['PostToolUse.mcp-auto-backgrounded', { outcome: 'unknown' }],
  ['PostToolUse.bash', { outcome: 'ok', origin: 'shell', threadId: SHELL_THREAD, inputTokens: 10, outputTokens: 5 }],
  ['PostToolUse.bash-large', { outcome: 'ok', responseChars: 135_285 }],
  ['PostToolUse.bash-background', { outcome: 'unknown' }],
  ['PostToolUse.bash-timed-out', { outcome: 'unknown', threadId: SHELL_THREAD }],
  ['PostToolUse.bash-failure-hidden-by-pipe', { outcome: 'tool-error', errorKind: 'quota' }],
  ['PostToolUseFailure.bash-exit-1', { outcome: 'tool-error', errorKind: 'quota', threadId: SHELL_THREAD }],
  ['PostToolUseFailure.bash-timed-out-no-background', { outcome: 'timeout' }],
  ['PostToolUseFailure.mcp-crash', { outcome: 'tool-error' }],
  ['PostToolUseFailure.mcp-rpc-error', { outcome: 'tool-error' }],
  ['PostToolUseFailure.mcp-timeout', { outcome: 'timeout' }],
  ['PostToolUseFailure.mcp-idle-timeout', { outcome: 'timeout' }],
  [
    'PostToolUseFailure.mcp-is-error',
    { outcome: 'session-not-found', threadId: '019a0000-0000-7000-8000-00000000dead' },
  ],
])('%s gives one row', async (name, row) => {
  const world = createWorld();
  await feed(world, hookPayload(name));
  expect(world.rows()).toMatchObject([row]);
  expect(readHookFaults()).toEqual([]);
});

test.each([
  ['PostToolUse.bash-timed-out', 'UserPromptSubmit.bash-task-completed', SHELL_THREAD],
  ['PostToolUse.mcp-auto-backgrounded', 'UserPromptSubmit.mcp-task-completed', MCP_THREAD],
])('%s is completed by its notification, and counts once', async (launch, notification, threadId) => {
  const world = createWorld();
  await feed(world, hookPayload(launch));
  await feed(world, hookPayload(notification));
  expect(await world.query('select outcome, threadId from turns')).toEqual([{ outcome: 'ok', threadId }]);
  expect(filesUnder(world.tandemPath('run', 'pending'))).toEqual([]);
});

test('what is no delegation gives no row', async () => {
  const world = createWorld();
  await feed(world, hookPayload('PostToolUse.skill'));
  await feed(world, hookPayload('UserPromptSubmit.typed-skill'));
  await feed(world, hookPayload('UserPromptSubmit.bash-task-failed'));
  await feed(world, { ...hookPayload('PostToolUse.bash'), tool_input: { command: 'grep "codex exec" notes' } });
  await feed(world, answering('done', { tool_name: 'mcp__codex__codex-wait' }));
  expect(world.rows()).toEqual([]);
});

test("a turn of Tandem's bridge is left to the bridge's own row and count, and gets the caller's view", async () => {
  const world = createWorld();
  const turn = { threadId: MCP_THREAD, turnId: SHELL_THREAD, outcome: 'ok' };
  const payload = answering('', { tool_response: JSON.stringify({ ...turn, content: 'fine' }), agent_id: 'a1' });
  const fingerprint = promptFingerprint(payload.tool_input.prompt);
  world.addRows([{ ...turn, ts: new Date().toISOString(), observer: 'runner', origin: 'tandem', fingerprint }]);
  world.addThread({ threadId: MCP_THREAD, turnCount: 1 });
  await feed(world, payload);
  expect(await world.query('select fingerprint, viaAgent from turns')).toEqual([{ fingerprint, viaAgent: true }]);
  expect(world.thread(MCP_THREAD).turnCount).toBe(1);
});

test('a good answer that mentions a failure is ok', async () => {
  const world = createWorld();
  await feed(world, answering('Handle "session not found" and the quota error.'));
  expect(world.rows()).toMatchObject([{ outcome: 'ok' }]);
});

test.each([
  [{}, 1, 1],
  [{ improvementLoop: 'manual' }, 0, 1],
  [{ improvementLoop: 'periodic', threads: 'off' }, 1, 0],
  [{ improvementLoop: 'off', threads: 'off' }, 0, 0],
])('with %j it writes %i row and %i thread', async (choices, rows, threads) => {
  const world = createWorld();
  world.configure(choices);
  await feed(world, answering('fine'));
  expect([world.rows().length, filesUnder(world.tandemPath('threads')).length]).toEqual([rows, threads]);
});

test('its own faults are kept for doctor', async () => {
  const world = createWorld();
  await feed(world, '{"tool_name":');
  put(world.tandemPath('config.json'), '{');
  await feed(world, answering('fine'));
  expect(readHookFaults().map(({ message }) => message)).toEqual([
    expect.stringContaining('not a JSON object'),
    expect.stringContaining('config.json is not valid JSON'),
  ]);
});

test('no prompt, answer or command reaches the disk', async () => {
  const world = createWorld();
  const text = 'CANARY words';
  const shell = { tool_input: { command: `codex exec --json "${text}"`, description: text } };
  await feed(world, answering(text, { tool_input: { prompt: text } }));
  await feed(world, { ...hookPayload('PostToolUse.bash-background'), ...shell });
  await feed(world, { ...hookPayload('PostToolUseFailure.bash-exit-1'), ...shell, error: `Exit code 1\n${text}` });
  await feed(world, `{"prompt": ${text}`);
  expect(world.rows()).toHaveLength(3);
  expect(filesUnder(world.root).filter((file) => /canary/i.test(readFileSync(file, 'latin1')))).toEqual([]);
});

test('64 hooks at once lose no row and no turn of their thread', async () => {
  const world = createWorld();
  await Promise.all(
    Array.from({ length: 64 }, (_, n) => feed(world, answering('fine', { tool_use_id: `toolu_${n}` }))),
  );
  expect(new Set(world.rows().map(({ toolUseId }) => toolUseId)).size).toBe(64);
  expect(world.thread(MCP_THREAD).turnCount).toBe(64);
});

test('a damaged or deleted code cache is rebuilt, and costs no row', async () => {
  const world = createWorld();
  const dist = join(world.root, 'dist');
  cpSync(repoPath('dist'), dist, { recursive: true, filter: (path) => !path.endsWith('cache') });
  const input = JSON.stringify(answering('fine'));
  const run = () => world.run(process.execPath, [join(dist, 'hook.cjs'), 'log'], { input, reject: true });
  await run();
  const [cache] = filesUnder(join(dist, 'cache'));
  writeFileSync(cache, readFileSync(cache).subarray(0, 5000));
  await run();
  expect(readFileSync(cache).length).toBeGreaterThan(5000);
  rmSync(join(dist, 'cache'), { recursive: true });
  await run();
  expect(world.rows()).toHaveLength(3);
});

test('a code cache from a run that needed little gives way in time to a better one', async () => {
  const world = createWorld();
  const dist = join(world.root, 'dist');
  cpSync(repoPath('dist'), dist, { recursive: true, filter: (path) => !path.endsWith('cache') });
  const lucky = put(join(world.root, 'lucky.cjs'), 'Math.random = () => 0;');
  const cachedAfter = async (input) => {
    await world.run(process.execPath, ['-r', lucky, join(dist, 'hook.cjs'), 'log'], { input, reject: true });
    return readFileSync(filesUnder(join(dist, 'cache'))[0]).length;
  };
  const first = await cachedAfter('{}');
  expect(await cachedAfter(JSON.stringify(hookPayload('PostToolUse.bash')))).toBeGreaterThan(first);
});

test('a shell command past the limit is not parsed, and doctor is told why', async () => {
  const world = createWorld();
  await feed(world, { ...hookPayload('PostToolUse.bash'), tool_input: { command: 'codex exec go;'.repeat(40_000) } });
  expect([world.rows(), readHookFaults()]).toMatchObject([[], [{ message: expect.stringContaining('500,000') }]]);
});

test('a turn that the PowerShell tool ran is logged', async () => {
  const world = createWorld();
  const tool_input = { command: "& 'C:\\tools\\codex.cmd' exec --json `\n 'review it'" };
  await feed(world, { ...hookPayload('PostToolUse.bash'), tool_name: 'PowerShell', tool_input });
  expect(world.rows()).toMatchObject([{ threadId: SHELL_THREAD, outcome: 'ok', promptChars: 9 }]);
});

test.each([
  ['codex exec -m chosen --json go', true],
  ['codex exec --json go', null],
])('`%s` says whether the caller chose the model, which is then no new default', async (command, modelPinned) => {
  const world = createWorld();
  await feed(world, { ...hookPayload('PostToolUse.bash'), tool_input: { command } });
  expect(await world.query('select modelPinned from turns')).toEqual([{ modelPinned }]);
});
