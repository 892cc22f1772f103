import { mkdirSync, readFileSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ruleOn } from '../../src/agents/claude/guard.ts';
import { asTask, streamReader } from '../../src/agents/claude/headless.ts';
import { agents } from '../../src/agents/registry.ts';
import { connectBridge } from '../support/mcp-client.ts';
import { filesUnder, put, repoPath } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const SESSION = '5d5f129c-1dae-4c13-8067-89b08ff535fe';

describe('the guard', () => {
  const decide = (root, rules, tool_name, tool_input) =>
    ruleOn({ root, policy: 'balanced', allowedTools: [], writable: root, ...rules }, { tool_name, tool_input })
      ?.decision;

  test.each([
    ['Write', { file_path: 'new/deep/file' }, 'allow'],
    ['Write', { file_path: 'alias/file' }, 'allow'],
    ['Write', { file_path: 'door/../file' }, 'deny'],
    ['Write', { file_path: 'missing/../door/file' }, 'deny'],
    ['Write', { file_path: '~/file' }, 'deny'],
    ['Write', { file_path: '../project-two/file' }, 'deny'],
    ['Edit', { file_path: 'sub/.GIT/hooks/pre-commit' }, 'deny'],
    ['NotebookEdit', { notebook_path: 'door/a.ipynb' }, 'deny'],
    ['Grep', { pattern: '/etc/..' }, undefined],
    ['Grep', { pattern: 'x', path: 'door' }, 'deny'],
    ['Glob', { pattern: '../*' }, 'deny'],
    ['Glob', { pattern: '/etc/*' }, 'deny'],
    ['Bash', { command: 'make' }, undefined],
  ])('under balanced, %s %j: %s', (tool, input, decision) => {
    const { project, home } = createWorld();
    mkdirSync(join(project, 'sub'));
    symlinkSync('sub', join(project, 'alias'));
    symlinkSync(home, join(project, 'door'));
    expect(decide(project, {}, tool, input)).toBe(decision);
  });

  test.each([
    ['npm test', 'allow'],
    [`npm test -- -t 'a; b' "c | d"`, 'allow'],
    ['npm testing', 'deny'],
    ['npm test; rm x', 'deny'],
    ['npm test\nrm x', 'deny'],
    ['npm test > x', 'deny'],
    ['npm test "$(rm x)"', 'deny'],
    ["npm test \\'; rm x \\'", 'deny'],
  ])('under strict with Bash(npm test:*), %j: %s', (command, decision) => {
    expect(decide('/p', { policy: 'strict', allowedTools: ['Bash(npm test:*)'] }, 'Bash', { command })).toBe(decision);
  });

  test('a read-only turn writes nothing even when the tool is listed', () => {
    const rules = { policy: 'strict', allowedTools: ['Write'], writable: undefined };
    expect(decide(createWorld().project, rules, 'Write', { file_path: 'a' })).toBe('deny');
  });
});

test('no task but /compact reaches Claude Code as a command', () => {
  expect(['/compact keep', '/clear', ' !ls', 'exit\n', ':wq!', 'exit early', 'a/b'].map(asTask)).toEqual([
    '/compact keep',
    'Task: /clear',
    'Task:  !ls',
    'Task: exit\n',
    'Task: :wq!',
    'exit early',
    'a/b',
  ]);
});

describe('the stream', () => {
  const result = (inputTokens, costUSD) =>
    JSON.stringify({
      type: 'result',
      is_error: false,
      total_cost_usd: 99,
      model_usage_since_last_result: { large: { inputTokens, costUSD }, small: { cacheReadInputTokens: 5 } },
    });

  test("a turn's spending is that of all its results and models, and never the running total", () => {
    const read = streamReader();
    read(result(10, 0.1));
    expect(read(result(20, 0.2))).toMatchObject([
      { type: 'ended', facts: { costUsd: 0.3, tokens: { inputTokens: 40, cachedInputTokens: 10 } } },
    ]);
  });

  test('a line of any shape gives events or nothing', () => {
    const type = fc.constantFrom('system', 'assistant', 'user', 'result');
    const line = fc.record({ type, message: fc.record({ content: fc.jsonValue() }), usage: fc.jsonValue() });
    const property = fc.property(line, (value) => Array.isArray(streamReader()(JSON.stringify(value))));
    fc.assert(property, { seed: 7, numRuns: 200 });
  });
});

test('init creates what is missing, and overwrites nothing', async () => {
  const world = createWorld();
  const [agents, claude] = [join(world.project, 'AGENTS.md'), join(world.project, 'CLAUDE.md')];
  expect(await world.json(['companion', 'init'])).toEqual({ created: [agents, claude], kept: [] });
  expect(readFileSync(claude, 'utf8')).toBe('@AGENTS.md\n');
  put(agents, 'ours');
  put(claude, 'mine');
  expect(await world.json(['companion', 'init'])).toMatchObject({
    created: [],
    step: expect.stringContaining('@AGENTS.md'),
  });
  expect([agents, claude].map((path) => readFileSync(path, 'utf8'))).toEqual(['ours', 'mine']);
});

test('a model gets no more rights than the user gave', async () => {
  const world = createWorld();
  const server = await connectBridge(world, { args: ['mcp', '--agent=claude'] });
  const open = (input) => server.error('claude_session', { action: 'open', sandbox: 'workspace-write', ...input });
  expect(await server.error('claude', { prompt: 'x', sandbox: 'workspace-write' })).toContain('cannot widen');
  expect(await server.error('claude', { prompt: 'x', allowedTools: ['Bash'] })).toContain('not valid');
  expect(await open({ policy: 'trusted' })).toContain('companion.maxPolicy');
  expect(await open({ sandbox: 'read-only', policy: 'trusted' })).toContain('companion.maxPolicy');
  expect(await open({ policy: 'bypass' })).toContain('companion.maxPolicy');
  expect(await open({ sandbox: 'danger-full-access' })).toContain('maxSandbox');
  expect(await open({ cwd: world.bin })).toContain('outside the project');
  expect(await server.error('claude_session', { action: 'init', cwd: world.bin })).toContain('outside the project');
  expect(await server.error('claude_session', { action: 'bind', sessionId: '../x' })).toContain('no session');
  expect(await server.call('claude', { action: 'status' })).toMatchObject({ sandbox: 'read-only', turns: 0 });
});

describe('the status line', () => {
  const payload = (used_percentage) =>
    JSON.stringify({
      session_id: SESSION,
      cwd: '/a-secret',
      context_window: { used_percentage, total_input_tokens: 122_000 },
    });

  function addRollout(world) {
    const time = Date.now().toString(16).padStart(12, '0');
    const name = `rollout-x-${time.slice(0, 8)}-${time.slice(8)}-7000-8000-000000000000.jsonl`;
    const window = (window_minutes, used_percent, hours) => ({
      window_minutes,
      used_percent,
      resets_at: Math.round(Date.now() / 1000) + hours * 3600,
    });
    const lines = [40, 42].map((used) => ({
      timestamp: new Date().toISOString(),
      payload: { rate_limits: { limit_id: 'codex', primary: window(300, 90, -1), secondary: window(10_080, used, 9) } },
    }));
    const day = new Date().toISOString().slice(0, 10).split('-');
    put(world.codexPath('sessions', ...day, name), lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
  }

  test("it follows the user's own line, and keeps only numbers", async () => {
    const world = createWorld();
    addRollout(world);
    const wrap = String.raw`printf '\033[1m%s\033[0m\n' "$(grep -o a-secret)"`;
    expect(await world.ok(['statusline', '--wrap', wrap], { input: payload(31) })).toBe(
      '\u001b[1ma-secret\u001b[0m · context 31% · Codex weekly 42%',
    );
    const kept = filesUnder(world.tandemPath()).map((file) => readFileSync(file, 'utf8'));
    expect(kept.map((text) => JSON.parse(text))).toContainEqual({ usedPercent: 31, tokens: 122_000 });
    expect(kept.join()).not.toMatch(/a-secret|rollout/);
  });

  test("it keeps Claude's quota for its provider, and an idle session's older figures do not replace it", async () => {
    const world = createWorld();
    const resets_at = Math.floor(Date.now() / 1000) + 3600;
    const show = (used_percentage, transcript_path?) => {
      const rate_limits = { five_hour: { used_percentage, resets_at }, seven_day: { used_percentage, resets_at: 1 } };
      return world.ok(['statusline'], { input: JSON.stringify({ rate_limits, transcript_path }) });
    };
    const idle = put(join(world.root, 'idle.jsonl'), '');
    utimesSync(idle, resets_at - 7200, resets_at - 7200);
    await show(40);
    await show(10, idle);
    expect(agents.claude.quota.last().windows).toMatchObject([{ windowMinutes: 300, usedPercent: 40 }]);
    expect(await world.ok(['quota'])).toMatch(/Claude.*40%/s);
    put(world.claudePath('settings.json'), { env: { CLAUDE_CODE_USE_BEDROCK: '1' } });
    expect([agents.claude.quota.account().split(':')[0], agents.claude.quota.last()]).toEqual(['bedrock', undefined]);
  });

  test("it waits for a slow line of the user's", async () => {
    const line = await createWorld().ok(['statusline', '--wrap=sleep 6; echo late'], { input: payload(31) });
    expect(line).toBe('late · context 31%');
  });

  test.each(['text', 'json'])('it ends quietly in %s when its reader has gone', async (format) => {
    const command = [
      process.execPath,
      repoPath('dist', 'tandem.js'),
      'statusline',
      `--format=${format}`,
      '--wrap=sleep 1',
    ];
    const { exitCode, stderr } = await createWorld().run('bash', [
      '-o',
      'pipefail',
      '-c',
      '"$@" | true',
      'bash',
      ...command,
    ]);
    expect([exitCode, stderr]).toEqual([0, '']);
  });

  test.each([payload(null), 'not JSON', ''])('it shows what it can for %j', async (input) => {
    const world = createWorld();
    addRollout(world);
    expect(await world.ok(['statusline', '--wrap=exit 1'], { input })).toBe('Codex weekly 42%');
  });
});
