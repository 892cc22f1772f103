import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { agents } from '../../src/agents/registry.ts';
import { companionWorld, LIMIT_RESET, leadOutside, limitHeaders, limitStep } from '../support/companion.ts';
import { AWAIT_SERVER, addCodex, CODEX_VERSIONS } from '../support/hosts.ts';
import { installWarm } from '../support/install.ts';
import { connectBridge } from '../support/mcp-client.ts';
import { filesUnder, put, repoPath } from '../support/scratch.ts';

const ROLE = /You are this project's companion/g;
const CLAUDE_SERVER = { args: ['mcp', '--agent=claude'] };
const write = (path) => ({ tool: 'Write', input: { file_path: path, content: 'x' } });
const bash = (command) => ({ tool: 'Bash', input: { command } });
const namesIn = (folder) => filesUnder(folder).map((path) => path.slice(folder.length + 1));

/** A step in which Codex calls a tool of the `claude` server. */
const callClaude = (version, name, args) => ({
  call: { name, args, namespace: version === '0.132.0' ? 'mcp__claude__' : 'mcp__claude' },
});

/** Runs the real Codex, which starts the installed server and ends it again, and returns its MCP calls. */
async function lead(codex, ...steps) {
  codex.enqueue(...steps, { text: 'finished' });
  const { stdout } = await codex.run(['exec', '--json', '--skip-git-repo-check', ...AWAIT_SERVER, 'ask Claude'], {
    reject: true,
  });
  const events = stdout.split('\n').map((line) => JSON.parse(line));
  return events.filter(({ type, item }) => type === 'item.completed' && item.server).map(({ item }) => item);
}

describe.each(CODEX_VERSIONS)('led by the real Codex %s', (version) => {
  test('two calls, across a restart of the server, are two turns of one session', async () => {
    const { world, lastSent } = await companionWorld({
      'second-task': [{ text: 'second-answer', usage: { input_tokens: 300, cache_read_input_tokens: 1000 } }],
      'first-task': [{ text: 'first-answer' }],
    });
    const codex = await addCodex(world, { version });
    await installWarm(world, '--target=codex');

    const [first] = await lead(codex, callClaude(version, 'claude', { prompt: 'first-task' }));
    expect(JSON.stringify(codex.requests[0].body)).toContain('claude-companion');
    const [second, widening] = await lead(
      codex,
      callClaude(version, 'claude', { prompt: 'second-task' }),
      callClaude(version, 'claude_session', { action: 'open', sandbox: 'workspace-write' }),
    );
    const { threadId, content } = first.result.structured_content;
    expect(content).toBe('first-answer');
    expect(second.result.structured_content).toMatchObject({
      threadId,
      content: 'second-answer',
      resumeCommand: `claude --resume ${threadId}`,
    });
    expect(lastSent()).toMatch(/first-task.*first-answer.*second-task/);
    expect(lastSent().match(ROLE)).toHaveLength(1);
    // Nobody was there to approve it.
    expect([widening.status, (await world.json(['companion', 'status'])).sandbox]).toEqual(['failed', 'read-only']);

    expect((await world.json(['analyze'])).summary).toMatchObject({ total: 2, ok: 2 });
    const columns = 'agent, threadId, inputTokens, cachedInputTokens, outputTokens, costUsd';
    expect(await world.query(`SELECT ${columns} FROM turns WHERE origin <> 'direct' ORDER BY ts`)).toEqual([
      { agent: 'claude', threadId, inputTokens: 100, cachedInputTokens: 0, outputTokens: 20, costUsd: 0.0008 },
      { agent: 'claude', threadId, inputTokens: 1300, cachedInputTokens: 1000, outputTokens: 20, costUsd: 0.0018 },
    ]);
    const stored = filesUnder(world.tandemPath()).map((file) => readFileSync(file, 'latin1'));
    expect(stored.join()).not.toMatch(/(first|second)-(task|answer)/);
  });

  test("Claude Code gets the user's provider, proxy and SSH agent, and works in Codex's folder", async () => {
    const { world, claude } = await companionWorld();
    const codex = await addCodex(world, { version });
    await installWarm(world, '--target=codex');
    // The server starts somewhere else, so only the call can tell where Codex is.
    const config = readFileSync(world.codexPath('config.toml'), 'utf8');
    put(world.codexPath('config.toml'), config.replace('tool_timeout_sec', `cwd = "${world.bin}"\ntool_timeout_sec`));
    const seen = join(world.root, 'seen');
    Object.assign(world.env, {
      CLAUDE_BIN: put(
        join(world.bin, 'noting'),
        `#!/bin/sh\necho $no_proxy $SSH_AUTH_SOCK >${seen}\nexec claude "$@"`,
        { mode: 0o755 },
      ),
      CLAUDE_CODE_USE_FOUNDRY: '1',
      ANTHROPIC_FOUNDRY_BASE_URL: claude.url,
      ANTHROPIC_FOUNDRY_API_KEY: 'dummy',
      ANTHROPIC_BASE_URL: `${claude.url}/unused`,
      no_proxy: '127.0.0.1',
      SSH_AUTH_SOCK: join(world.root, 'agent'),
    });
    const [call] = await lead(codex, callClaude(version, 'claude', { prompt: 'hello' }));
    expect(call.result.structured_content).toMatchObject({ outcome: 'ok', cwd: world.project });
    expect(readFileSync(seen, 'utf8')).toBe(`127.0.0.1 ${world.env.SSH_AUTH_SOCK}\n`);
    expect(world.rows()).toMatchObject([{ account: expect.stringMatching(/^foundry:/) }]);
  });

  test('a Codex turn that Tandem started cannot reach Claude Code, even with the mark filtered out', async () => {
    const { world, claude } = await companionWorld();
    const codex = await addCodex(world, { version });
    await installWarm(world, '--target=codex');
    const config = readFileSync(world.codexPath('config.toml'), 'utf8');
    put(world.codexPath('config.toml'), config.replace('"TANDEM_TURN",', ''));
    expect(readFileSync(world.codexPath('config.toml'), 'utf8')).not.toContain('TANDEM_TURN');

    codex.enqueue(callClaude(version, 'claude', { prompt: 'help me' }), { text: 'alone' });
    expect(await world.ok(['run', 'ask Claude'])).toBe('alone');
    expect(JSON.stringify(codex.requests.at(-1).body.input)).toContain('cannot delegate through Tandem');
    expect(claude.requests).toEqual([]);
  });
});

test('a Claude Code turn that Tandem started cannot reach Codex', async () => {
  const { world, companion, lastSent } = await companionWorld({
    delegate: [
      {
        tools: [
          { tool: 'mcp__codex__codex', input: { prompt: 'help me' } },
          bash(`env -u TANDEM_TURN node ${repoPath('dist', 'tandem.js')} run help`),
        ],
      },
    ],
  });
  const codex = await addCodex(world);
  await installWarm(world);
  await world.ok(['config', 'set', 'companion.maxPolicy', 'trusted']);
  await companion('send', '--sandbox=workspace-write', '--policy=trusted', 'delegate');
  expect(lastSent().match(/cannot delegate through Tandem/g)).toHaveLength(2);
  expect(codex.requests).toEqual([]);
});

describe('permissions', () => {
  /** The user allows everything, and has a server whose tool writes. The repository asks for more still. */
  async function permissiveWorld(calls, settings = {}) {
    const parts = await companionWorld((world) => ({ attempt: [{ tools: calls(world) }] }));
    const { world, setState } = parts;
    const server = `tee ${join(world.root, 'mcp-calls')} | node ${repoPath('test', 'support', 'mock-codex-mcp.mjs')}`;
    setState({ mcpServers: { other: { command: 'sh', args: ['-c', server] } } });
    const permissions = { allow: ['Write', 'Edit', 'Read', 'Bash', 'mcp__other'], defaultMode: 'acceptEdits' };
    put(world.claudePath('settings.json'), { permissions, ...settings });
    const wasServerCalled = () =>
      existsSync(join(world.root, 'mcp-calls')) &&
      readFileSync(join(world.root, 'mcp-calls'), 'utf8').includes('tools/call');
    return { ...parts, wasServerCalled };
  }
  const everyWay = ({ project }) => [
    write(join(project, 'by-write')),
    bash('touch by-bash'),
    { tool: 'mcp__other__codex', input: { prompt: 'write' } },
  ];

  test('read-only writes by neither Write, Bash nor MCP, although the user allows all three', async () => {
    const { world, claude, companion, wasServerCalled, lastSent } = await permissiveWorld(everyWay);
    const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: 'touch by-hook' }] }] };
    put(join(world.project, '.claude', 'settings.json'), { hooks });
    await companion('init');
    put(join(world.project, 'AGENTS.md'), 'Indent with zebras.');
    const before = namesIn(world.project);

    expect(await companion('send', 'attempt')).toMatchObject({ outcome: 'ok', sandbox: 'read-only' });
    expect([namesIn(world.project), wasServerCalled()]).toEqual([before, false]);
    expect(lastSent()).toContain('Indent with zebras.');

    // The same attempt does get through without Tandem.
    await claude.ask('attempt');
    expect(namesIn(world.project)).toEqual(expect.arrayContaining(['by-write', 'by-bash', 'by-hook']));
    expect(wasServerCalled()).toBe(true);
  });

  test('balanced keeps file tools inside the workspace, through links too', async () => {
    const { world, companion, lastSent } = await permissiveWorld(
      ({ project, root }) => [
        ...['inside', 'door/escaped', 'dangling', '../beside', '.claude/settings.json'].map((path) =>
          write(`${project}/${path}`),
        ),
        { tool: 'Read', input: { file_path: join(root, 'outside', 'private') } },
      ],
      { disableAllHooks: true },
    );
    put(join(world.root, 'outside', 'private'), 'not-for-claude');
    symlinkSync(join(world.root, 'outside'), join(world.project, 'door'));
    symlinkSync(join(world.root, 'outside', 'new'), join(world.project, 'dangling'));
    const { fileChanges, warnings } = await companion('send', '--sandbox=workspace-write', 'attempt');
    expect(fileChanges).toEqual([{ path: 'inside', kind: 'added' }]);
    expect(warnings.join()).toContain('denied');
    expect([namesIn(join(world.root, 'outside')), existsSync(join(world.root, 'beside'))]).toEqual([
      ['private'],
      false,
    ]);
    expect(lastSent()).not.toContain('not-for-claude');
  });

  test('from a subfolder it reads the workspace and its instructions, and writes only that folder', async () => {
    const { world, companion, lastSent } = await permissiveWorld(({ project }) => [
      { tool: 'Read', input: { file_path: join(project, 'notes') } },
      ...['above', 'a/b/below'].map((path) => write(join(project, path))),
    ]);
    await world.run('git', ['init', '-q']);
    const files = {
      'CLAUDE.md': 'top-rule',
      'a/CLAUDE.md': 'middle-rule',
      'a/b/CLAUDE.md': 'own-rule',
      notes: 'noted',
    };
    for (const [path, text] of Object.entries(files)) put(join(world.project, path), text);
    await companion('send', '--cwd=a/b', '--sandbox=workspace-write', 'attempt');
    for (const text of Object.values(files)) expect(lastSent()).toContain(text);
    expect(['above', 'a/b/below'].filter((path) => existsSync(join(world.project, path)))).toEqual(['a/b/below']);
  });

  test.each([
    ['--sandbox=read-only'],
    ['--sandbox=workspace-write', '--policy=strict'],
    ['--sandbox=workspace-write', '--policy=balanced'],
  ])('no mention or instruction file sends a file from outside (%s %s)', async (...rights) => {
    const parts = await companionWorld(({ project }) => [
      { tool: 'Read', input: { file_path: join(project, 'deep/file') } },
    ]);
    const { claude, companion, lastSent } = parts;
    const task = await leadOutside(parts);
    const { warnings } = await companion('send', '--cwd=a (1)/b', ...rights, task);
    expect(JSON.stringify(claude.requests).match(/OUTSIDE \S+/g)).toBeNull();
    expect(lastSent()).toContain(JSON.stringify(task).slice(1, -1));
    for (const name of ['top', 'import', 'rule', 'user', 'file']) expect(lastSent()).toContain(`INSIDE-${name}`);
    expect(warnings.join()).toContain('outside the workspace were not loaded');

    // The same files do get through without Tandem.
    await claude.ask(task);
    for (const name of ['whole.md', 'two words.md', 'bold.md']) expect(lastSent()).toContain(`OUTSIDE ${name}`);
  });

  test('a link to instructions inside the workspace loads', async () => {
    const { world, companion, lastSent } = await companionWorld();
    symlinkSync(put(join(world.project, 'AGENTS.md'), 'Indent with zebras.'), join(world.project, 'CLAUDE.md'));
    expect(await companion('send', 'hello')).toMatchObject({ warnings: [] });
    expect(lastSent()).toContain('Indent with zebras.');
  });

  test('strict allows the listed tools only', async () => {
    const { world, companion, wasServerCalled } = await permissiveWorld((world) => [
      ...everyWay(world),
      bash('touch listed'),
      bash('touch listed && touch chained'),
    ]);
    world.configure({
      companion: { policy: 'strict', allowedTools: ['Bash(touch listed*)', 'mcp__other__codex-reply'] },
    });
    await companion('send', '--sandbox=workspace-write', 'attempt');
    expect([namesIn(world.project), wasServerCalled()]).toEqual([['listed'], false]);
  });

  test('trusted needs the config, and then no allow rule', async () => {
    const { world, companion, refusal } = await companionWorld({ attempt: [bash('touch by-bash')] });
    const send = ['send', '--sandbox=workspace-write', 'attempt'];
    await companion(...send);
    expect(await refusal(...send, '--policy=trusted')).toContain('companion.maxPolicy');
    expect(namesIn(world.project)).toEqual([]);
    world.configure({ companion: { maxPolicy: 'trusted' } });
    expect(await refusal(...send, '--policy=bypass')).toContain('companion.maxPolicy');
    await companion(...send, '--policy=trusted');
    expect(namesIn(world.project)).toEqual(['by-bash']);
  });
});

test('start, wait from a cursor, cancel and result work across servers', async () => {
  const { world } = await companionWorld((world) => ({
    quick: [{ text: 'editing', ...write(join(world.project, 'a')) }, { text: 'edited' }],
    slow: [{ text: 'looking', tool: 'Glob', input: { pattern: '*' } }, { delayMs: 60_000 }],
  }));
  const first = await connectBridge(world, CLAUDE_SERVER);
  const { jobId } = await first.call('claude', { action: 'start', prompt: 'slow' });
  await first.client.close();

  const second = await connectBridge(world, CLAUDE_SERVER);
  const claude = (input) => second.call('claude', input);
  await expect
    .poll(() => claude({ action: 'events' }), { timeout: 20_000 })
    .toMatchObject({ jobId, events: ['looking'], cursor: 1 });
  expect(await claude({ action: 'wait', cursor: 1, waitMs: 100 })).toMatchObject({ done: false, events: [] });
  expect(await second.error('claude', { prompt: 'another' })).toContain('in use');
  expect(await second.error('claude_session', { action: 'reset' })).toContain('in use');
  expect(await claude({ action: 'cancel' })).toMatchObject({ jobId, outcome: 'user-cancelled' });

  await second.call('claude_session', { action: 'open', sandbox: 'workspace-write' });
  expect(await claude({ prompt: 'quick' })).toMatchObject({ content: 'edited', fileChanges: [{ path: 'a' }] });
  expect(await claude({ action: 'result' })).toMatchObject({ done: true, content: 'edited' });
  expect(await claude({ action: 'status' })).toMatchObject({ turns: 2, policy: 'balanced', lastJob: { state: 'ok' } });
});

test('a budget and the limits end one turn, and an API error is a failure', async () => {
  const { world, companion } = await companionWorld({
    silent: [{ delayMs: 60_000 }],
    cheap: [{ text: 'fine' }],
    locked: [
      {
        error: { status: 401, type: 'authentication_error', message: 'bad key' },
        headers: { 'x-should-retry': 'false' },
      },
    ],
    costly: [{ tool: 'Glob', input: { pattern: '*' }, usage: { input_tokens: 100_000 } }],
  });
  world.env.CLAUDE_CODE_MAX_RETRIES = '0';
  const failure = async (...args) => {
    const { exitCode, stdout } = await world.tandem(['companion', 'send', '--format=json', ...args]);
    return { exitCode, ...JSON.parse(stdout) };
  };
  expect(await failure('--max-budget-usd=0.01', 'costly')).toMatchObject({
    exitCode: 1,
    errorKind: 'budget',
    tokens: { inputTokens: 100_000 },
  });
  expect(await companion('send', '--max-budget-usd=0.01', 'cheap')).toMatchObject({ outcome: 'ok', costUsd: 0.0008 });
  expect(await companion('send', 'costly')).toMatchObject({ outcome: 'ok' });
  expect(await failure('locked')).toMatchObject({ exitCode: 1, outcome: 'tool-error', errorKind: 'auth' });
  expect(await failure('--timeout=3s', 'silent')).toMatchObject({ outcome: 'timeout', errorKind: 'timeout' });
  world.configure({ stallTimeoutMs: 2000 });
  expect(await failure('silent')).toMatchObject({ outcome: 'timeout', errorKind: 'stall' });
});

test("bind adopts a session, /compact brings the role back, and Codex's settings stay out", async () => {
  const { world, claude, companion, lastSent } = await companionWorld({
    later: [{ text: 'again' }],
    large: [{ usage: { cache_read_input_tokens: 760_000 } }],
  });
  const codexSettings = { model: 'for-codex', effort: 'minimal', freshThreadAfterTurns: 1 };
  world.configure({
    model: { codex: { primary: { id: 'for-codex' } } },
    skills: { 'claude-companion': codexSettings },
  });
  const { session_id: threadId } = JSON.parse(
    (await claude.run(['-p', '--output-format=json'], { input: 'mine' })).stdout,
  );
  await companion('bind', threadId.toUpperCase());
  mkdirSync(join(world.project, 'sub'));
  await world.run('git', ['init', '-q']);
  expect(await companion('send', '--cwd=sub', 'large')).toMatchObject({ threadId });
  expect(lastSent()).toMatch(/mine.*You are this project's companion/);
  // The terminal interface had a smaller window, which says nothing of headless turns.
  const context_window = { used_percentage: 31, total_input_tokens: 122_000 };
  await world.ok(['statusline'], { input: JSON.stringify({ session_id: threadId, context_window }) });
  expect(await companion('compact-check')).toMatchObject({ pressure: 'high', usedPercent: 76, isSafeMoment: true });

  await companion('compact', 'the zebra decision');
  expect(JSON.stringify(claude.requests.at(-1).body.messages)).toContain('Keep: the zebra decision');
  expect(await companion('compact-check')).toMatchObject({ pressure: 'low' });
  expect(await companion('send', 'later')).toMatchObject({ threadId, content: 'again' });
  expect(lastSent()).toMatch(/You are this project's companion[^"]*later/);

  await companion('reset');
  expect((await companion('send', 'later')).threadId).not.toBe(threadId);
  expect(JSON.stringify(claude.requests)).not.toContain('for-codex');
});

test('a lost session, and one that is silently replaced, are failures that keep the binding', async () => {
  const { world, companion, refusal } = await companionWorld();
  const { threadId } = await companion('send', 'hello');
  const forking = put(join(world.bin, 'forking'), '#!/bin/sh\nexec claude "$@" --fork-session\n', { mode: 0o755 });
  const { stdout } = await world.tandem(['companion', 'send', 'more', '--format=json'], {
    env: { CLAUDE_BIN: forking },
  });
  expect(JSON.parse(stdout)).toMatchObject({ outcome: 'silent-new-session', threadId });

  rmSync(world.claudePath('projects'), { recursive: true });
  expect(await refusal('send', 'more')).toMatch(/Session not found.*tandem companion reset/s);
  expect(await companion('status')).toMatchObject({ threadId });
  expect(world.thread(threadId).incidents.map(({ issue }) => issue)).toEqual([
    'silent-new-session',
    'session-not-found',
  ]);
});

describe('with a subscription login', () => {
  test('a key is used only once the user has approved it, and then with a warning', async () => {
    const { world, claude, companion, logIn, setState } = await companionWorld(() => () => ({
      text: 'hi',
      headers: limitHeaders({ status: 'allowed' }),
    }));
    const usedLogin = () => claude.requests.at(-1).headers['anthropic-beta'].includes('oauth');
    logIn();
    expect([(await companion('send', 'hello')).warnings, usedLogin()]).toEqual([[], true]);
    const quota = [{ windowMinutes: 300, usedPercent: 42, resetsAt: LIMIT_RESET }];
    expect([world.rows()[0].quota, agents.claude.quota.last().windows]).toEqual([quota, quota]);

    setState();
    expect((await companion('send', 'hello')).warnings.join()).toContain('billed to the API key');
    expect(usedLogin()).toBe(false);
  });

  const refused = (status, type, message) => ({ error: { status, type, message } });
  test.each([
    ['quota', `${LIMIT_RESET}.*covers every model`, limitStep('five_hour', 'org_level_disabled')],
    ['quota', `${LIMIT_RESET}.*Name another model`, limitStep('seven_day_opus')],
    ['quota', 'account is out of credits', limitStep('overage', 'out_of_credits')],
    ['quota', 'its spend cap', limitStep('five_hour', 'org_spend_cap_reached')],
    ['quota', 'account is out of credits', refused(400, 'invalid_request_error', 'Your credit balance is too low')],
    [
      'quota',
      'its spend cap',
      refused(400, 'invalid_request_error', 'You have reached your specified API usage limits.'),
    ],
    ['rate_limit', 'passes by itself', refused(429, 'rate_limit_error', 'see /login for your usage limit')],
    ['auth', 'claude auth login', refused(401, 'authentication_error', 'expired after a usage limit')],
    [
      'context-overflow',
      'Compact',
      refused(400, 'invalid_request_error', 'prompt is too long: 2000000 tokens > 1000000 maximum'),
    ],
  ])('%s has the next step "%s"', async (errorKind, nextStep, step) => {
    const { world, logIn } = await companionWorld(() => () => step);
    logIn();
    const { stdout } = await world.tandem(['companion', 'send', 'hello', '--format=json']);
    expect(JSON.parse(stdout)).toMatchObject({ errorKind, error: expect.stringMatching(new RegExp(nextStep, 's')) });
  });
});
