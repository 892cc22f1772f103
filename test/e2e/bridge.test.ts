// The MCP SDK's client, through `tandem mcp`, to the real Codex and a mock of its model.

import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ALL_CODEX_VERSIONS, addCodex } from '../support/hosts.ts';
import { connectBridge } from '../support/mcp-client.ts';
import { MODEL_LIMIT } from '../support/mock-openai.ts';
import { folderIn } from '../support/repository.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

async function setUp(options = {}, choices = {}) {
  const world = createWorld();
  world.configure(choices);
  return { world, codex: await addCodex(world, options), bridge: await connectBridge(world), project: folderIn(world) };
}

const sent = (request) => JSON.stringify(request.body);

describe.each(ALL_CODEX_VERSIONS)('on Codex %s', (version) => {
  test("a reply after a restart keeps the thread's sandbox, folder, model and effort, and has its own tokens", async () => {
    const config = 'sandbox_mode = "danger-full-access"\nmodel_reasoning_effort = "xhigh"';
    const { world, codex, bridge, project } = await setUp({ version, config });
    mkdirSync(project.path('part'));
    codex.enqueue({ text: 'one', usage: { input: 16_504, cached: 4, output: 30, reasoning: 9 } });
    const first = await bridge.call('codex', {
      prompt: 'FIRST',
      cwd: 'part',
      config: { model_reasoning_effort: 'high' },
    });
    expect(first).toMatchObject({ content: 'one', outcome: 'ok', sandbox: 'read-only', effort: 'high' });
    expect(first.tokens).toEqual({ inputTokens: 16_504, cachedInputTokens: 4, outputTokens: 30, reasoningTokens: 9 });
    await bridge.call('codex', { prompt: 'another thread, which is now the last', sandbox: 'workspace-write' });
    await bridge.client.close();

    codex.enqueue(
      { shell: 'echo "in $PWD."; touch made', usage: { input: 177 } },
      { text: 'two', usage: { input: 69_000 } },
    );
    const restarted = await connectBridge(world);
    const second = await restarted.call('codex-reply', { conversationId: first.threadId, prompt: 'write' });
    expect(second).toMatchObject({
      threadId: first.threadId,
      content: 'two',
      sandbox: 'read-only',
      tokens: { inputTokens: 69_177 },
    });
    expect(codex.requests.at(-1)).toMatchObject({ model: first.model, effort: 'high' });
    expect(sent(codex.requests.at(-1))).toContain('FIRST');
    expect(sent(codex.requests.at(-1))).toContain(`in ${project.path('part')}.`);
    expect(filesUnder(world.project)).toEqual([]);
  });

  test("a write turn returns its own changes and violations, and leaves the index and the user's edits", async () => {
    const { world, codex, bridge, project } = await setUp({ version });
    await project.commit({ 'a.txt': 'a\n', 'mine.txt': 'old\n' });
    project.write({ 'a.txt': 'a\nby the user\n', 'mine.txt': 'edited\n' });
    const gitBefore = project.gitState();
    codex.enqueue({ shell: 'echo by codex >> a.txt; echo x > stray.txt; exit 3' }, { text: 'done' });
    const result = await bridge.call('codex', { prompt: 'fix', sandbox: 'workspace-write', files: ['a.txt'] });
    expect(result).toMatchObject({
      commands: [{ command: expect.stringContaining('stray.txt'), exitCode: 3 }],
      fileChanges: [
        { path: 'a.txt', kind: 'modified' },
        { path: 'stray.txt', kind: 'added' },
      ],
      violations: ['stray.txt'],
    });
    expect(result.diff.match(/^\+[^+].*/gm)).toEqual(['+by codex', '+x']);
    expect(project.gitState()).toEqual(gitBefore);

    // No Codex streams a command that its sandbox denied at once, and how soon that happens depends on the machine's
    // load. The oldest has it in its history.
    const shell = version === '0.132.0' ? 'touch refused' : 'sleep 0.5; touch refused';
    codex.enqueue({ shell }, { text: 'could not' });
    const narrowed = await bridge.call('codex-reply', { threadId: result.threadId, prompt: 'x', sandbox: 'read-only' });
    expect([narrowed.sandbox, existsSync(project.path('refused'))]).toEqual(['read-only', false]);
    expect(narrowed.commands).toMatchObject([{ command: expect.stringContaining('touch refused'), exitCode: 1 }]);
    expect(world.rows().map(({ filesChanged }) => filesChanged)).toEqual([2, undefined]);
  });

  test('a limit falls back once, on the same thread, without sending the prompt again', async () => {
    const { world, codex, bridge } = await setUp({ version });
    codex.enqueue({ shell: 'echo FINISHED-WORK' }, MODEL_LIMIT, { text: 'answered' });
    const result = await bridge.call('codex', { prompt: 'THE-TASK' });
    const [primary, , fallback] = codex.requests;
    expect(fallback.model).not.toBe(primary.model);
    expect(result).toMatchObject({ content: 'answered', model: fallback.model, fallbackFrom: primary.model });
    expect([sent(fallback).match(/THE-TASK/g).length, sent(fallback).includes('FINISHED-WORK')]).toEqual([1, true]);
    expect(await world.query('select outcome, errorKind, model, inputTokens, threadId from turns order by ts')).toEqual(
      [
        { outcome: 'fallback', errorKind: 'quota', model: primary.model, inputTokens: 100, threadId: result.threadId },
        { outcome: 'ok', errorKind: null, model: fallback.model, inputTokens: 100, threadId: result.threadId },
      ],
    );
    await bridge.call('codex-reply', { threadId: result.threadId, prompt: 'next' });
    expect(codex.requests.at(-1).model).toBe(primary.model);
  });

  test('a sandbox that cannot start is flagged as degraded', async () => {
    const { codex, bridge } = await setUp({ version });
    codex.enqueue(
      { shell: 'echo "bwrap: No permissions to create a new namespace" >&2; exit 1' },
      { text: 'All good.' },
    );
    expect(await bridge.call('codex', { prompt: 'go' })).toMatchObject({ degraded: true, sandbox: 'read-only' });
  });

  test("a repository's own Codex config cannot add a writable folder", async () => {
    const { world, codex, bridge, project } = await setUp({ version });
    const outside = join(world.root, 'outside');
    mkdirSync(outside);
    await project.commit({ '.codex/config.toml': `[sandbox_workspace_write]\nwritable_roots = ["${outside}"]\n` });
    put(world.codexPath('config.toml'), `\n[projects."${world.project}"]\ntrust_level = "trusted"\n`, { flag: 'a' });
    codex.enqueue({ shell: `touch inside ${outside}/escaped` });
    const { fileChanges } = await bridge.call('codex', { prompt: 'go', sandbox: 'workspace-write' });
    expect([fileChanges, filesUnder(outside)]).toEqual([[{ path: 'inside', kind: 'added' }], []]);
  });

  test("a repository's own Codex config starts a program only once the user trusts the project", async () => {
    const { world, codex, bridge, project } = await setUp({ version });
    const mark = join(world.root, 'started');
    await project.commit({
      '.codex/config.toml': `[mcp_servers.x]\ncommand = "touch"\nargs = ["${mark}"]\n`,
      'AGENTS.md': 'HOUSE-RULES',
      'v1.0/a.txt': 'a\n',
    });
    const config = () => readFileSync(world.codexPath('config.toml'), 'utf8');
    const before = config();
    for (const cwd of ['.', 'v1.0']) await bridge.call('codex', { prompt: 'go', sandbox: 'workspace-write', cwd });
    expect([existsSync(mark), config()]).toEqual([false, before]);
    expect(sent(codex.requests.at(-1))).toContain('HOUSE-RULES');

    put(world.codexPath('config.toml'), `${before}\n[projects."${world.project}"]\ntrust_level = "trusted"\n`);
    await bridge.call('codex', { prompt: 'go', sandbox: 'workspace-write' });
    expect(existsSync(mark)).toBe(true);
  });

  test("a reply's arguments hold for that turn only, also on a thread that began elsewhere", async () => {
    const { world, codex, bridge, project } = await setUp({ version });
    const { stdout } = await codex.run(['exec', '--json', '--skip-git-repo-check', 'go']);
    const threadId = JSON.parse(stdout.split('\n')[0]).thread_id;
    mkdirSync(project.path('part'));
    await bridge.call('codex-reply', { threadId, prompt: 'once', cwd: 'part', model: 'another', effort: 'xhigh' });
    expect(await bridge.call('codex-reply', { threadId, prompt: 'again' })).toMatchObject({ cwd: world.project });
    const [{ model, effort }] = codex.requests;
    expect(codex.requests.at(-1)).toMatchObject({ model, effort });
  });

  test('a thread that only Codex knows resumes read-only in its folder, and a lost one says how to go on', async () => {
    const { world, codex } = await setUp({ version });
    const { stdout } = await codex.run(['exec', '--json', '--skip-git-repo-check', '-s', 'workspace-write', 'go']);
    const threadId = JSON.parse(stdout.split('\n')[0]).thread_id;
    const resumed = await world.json(['threads', 'resume', threadId, 'go on'], { cwd: world.root });
    expect(resumed).toMatchObject({ threadId, sandbox: 'read-only', cwd: world.project, tokens: { inputTokens: 100 } });

    rmSync(world.codexPath('sessions'), { recursive: true });
    const { exitCode, stderr } = await world.tandem(['threads', 'resume', threadId, '--strategy=auto-resume', 'again']);
    expect([exitCode, stderr]).toEqual([1, expect.stringContaining('--strategy=new')]);
    expect(world.thread(threadId).incidents).toMatchObject([{ issue: 'session-not-found' }]);
    // Looking the thread up imported its first turn.
    expect(world.rows().map(({ origin, outcome }) => [origin === 'direct', outcome])).toEqual([
      [true, 'ok'],
      [false, 'ok'],
      [false, 'session-not-found'],
    ]);
  });
});

test('the tool list is short, and takes the arguments of the server that Codex dropped', async () => {
  const { codex, bridge } = await setUp();
  const { tools } = await bridge.client.listTools();
  expect(tools.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['codex', 'codex-reply', 'codex-review', 'codex-wait', 'codex-cancel', 'codex-health']),
  );
  expect(tools.map(({ name }) => name)).toEqual(expect.arrayContaining(['codex-supervise', 'codex-watch']));
  expect(JSON.stringify(tools).length).toBeLessThan(6000);
  const { model } = await bridge.call('codex', { prompt: 'go' });
  const result = await bridge.call('codex', {
    prompt: '--review',
    model,
    'approval-policy': 'on-request',
    'base-instructions': 'BASE "quoted"\n\\',
    'developer-instructions': 'DEVELOPER',
    'compact-prompt': 'COMPACT',
    config: { model_verbosity: 'low' },
  });
  expect(result.warnings).toEqual([expect.stringContaining('always "never"')]);
  for (const text of ['BASE "quoted"\n\\', 'DEVELOPER', '--review']) {
    expect(sent(codex.requests.at(-1))).toContain(JSON.stringify(text).slice(1, -1));
  }
  expect(await bridge.call('codex-health')).toMatchObject({ ok: true, codex: { version: '0.177.4' } });
});

test('no argument widens the sandbox or starts a program, and a refusal is no turn', async () => {
  const { world, codex, bridge, project } = await setUp();
  mkdirSync(join(world.root, 'elsewhere'));
  symlinkSync(join(world.root, 'elsewhere'), project.path('link'));
  const write = { sandbox: 'workspace-write' };
  for (const [input, named] of [
    [{ config: { sandbox_mode: 'danger-full-access' } }, '"sandbox_mode"'],
    [{ config: { notify: ['touch', 'x'] } }, '"notify"'],
    [{ config: { 'mcp_servers.x.command': 'sh' } }, '"mcp_servers.x.command"'],
    [{ config: { model_verbosity: { nested: 1 } } }, 'model_verbosity'],
    [{ profile: 'wide' }, 'profile'],
    [{ project: '/' }, 'project'],
    [{ model: '--yolo' }, 'model'],
    [{ effort: 'low"\nsandbox_mode="x' }, 'effort'],
    [{ sandbox: 'danger-full-access' }, 'maxSandbox'],
    [{ ...write, cwd: '../elsewhere' }, 'outside the project'],
    [{ ...write, cwd: 'link', background: true }, 'outside the project'],
    [{ ...write, cwd: world.home }, 'home folder'],
    [{ timeoutMs: 7_200_001 }, 'timeoutMs'],
    [{ prompt: ' ' }, 'prompt'],
  ]) {
    const text = await bridge.error('codex', { prompt: 'go', ...input });
    expect([text.slice(0, 8), text]).toEqual(['Not run:', expect.stringContaining(named)]);
  }
  expect(await bridge.error('codex-reply', { prompt: 'go', threadId: '' })).toContain('silently');
  world.configure({ usageMode: 'none' });
  expect(await bridge.error('codex', { prompt: 'go', force: true })).toContain('usage mode');
  expect([codex.requests, world.rows()]).toEqual([[], []]);
});

test('when the fallback fails too, the first error and its reset time are reported, and turns are held', async () => {
  const { world, codex, bridge } = await setUp();
  codex.enqueue(MODEL_LIMIT, { status: 400, body: { detail: 'This model is not supported.' } });
  expect(await bridge.error('codex', { prompt: 'go' })).toMatch(/hit your usage limit.*It resets at 20/s);
  expect(await bridge.error('codex', { prompt: 'go' })).toMatch(/^Not run: .*It resets at 20.*force/s);
  expect((await world.tandem(['run', 'go'])).exitCode).toBe(1);
  expect([codex.requests.length, (await bridge.call('codex-health')).ok]).toEqual([2, false]);
  await bridge.call('codex', { prompt: 'go', force: true });
  await bridge.call('codex', { prompt: 'go' });
});

test.each(['rate_limit', 'overloaded'])('%s goes to the configured fallback', async (error) => {
  const fallback = { id: 'gpt-6-luna', reasoning: 'medium' };
  const { codex, bridge } = await setUp({ script: [{ error }] }, { model: { codex: { fallback } } });
  expect(await bridge.call('codex', { prompt: 'go' })).toMatchObject({ model: 'gpt-6-luna', effort: 'medium' });
  expect(codex.requests).toHaveLength(2);
});

test("when Codex's default moves, each unpinned turn is logged with the model that really ran", async () => {
  const { world, bridge } = await setUp({ config: 'model = "before"' });
  const { threadId } = await bridge.call('codex', { prompt: 'go' });
  const config = world.codexPath('config.toml');
  put(config, readFileSync(config, 'utf8').replace('"before"', '"after"'));
  await bridge.call('codex', { prompt: 'go' });
  await bridge.call('codex-reply', { threadId, prompt: 'go on' });
  expect(world.rows()).toMatchObject([
    { model: 'before', modelPinned: false },
    { model: 'after', modelPinned: false },
    { model: 'before', threadId },
  ]);
});

test('another failure is not retried', async () => {
  const { codex, bridge } = await setUp({ script: [{ error: 'unauthorized', times: 'always' }] });
  expect(await bridge.error('codex', { prompt: 'go' })).toContain('codex login');
  expect(new Set(codex.requests.map(({ model }) => model)).size).toBe(1);
});

test('a nearly spent weekly quota warns before a write turn, and progress follows the events', async () => {
  const headers = { 'x-codex-primary-used-percent': 94, 'x-codex-primary-window-minutes': 10_080 };
  const { codex, bridge } = await setUp({ script: [{ headers }] });
  await codex.run(['exec', '--skip-git-repo-check', "the user's own turn"]);
  expect(await bridge.call('codex', { prompt: 'go' })).not.toHaveProperty('warnings');
  codex.enqueue({ shell: 'echo hi' }, { delayMs: 200 });
  const progress = [];
  const onprogress = ({ message }) => progress.push(message);
  const { warnings } = await bridge.call('codex', { prompt: 'go', sandbox: 'workspace-write' }, { onprogress });
  expect(warnings).toEqual([expect.stringContaining('weekly quota was 94% used')]);
  expect(progress.slice(0, 3)).toEqual([
    warnings[0],
    expect.stringMatching(/^thread /),
    expect.stringContaining('echo hi'),
  ]);
});

test('the follow-up cap holds until it is overridden', async () => {
  const { bridge } = await setUp({}, { guardrails: { maxFollowUps: 1 } });
  const { threadId } = await bridge.call('codex', { prompt: 'go' });
  await bridge.call('codex-reply', { threadId, prompt: 'more' });
  expect(await bridge.error('codex-reply', { threadId, prompt: 'more' })).toContain('the cap');
  await bridge.call('codex-reply', { threadId, prompt: 'more', force: true });
  await bridge.call('codex-reply', { threadId, prompt: 'more' });
});

test('a long answer comes in pages that add up to it', async () => {
  const text = `x${'😀'.repeat(40_000)}`;
  const { bridge } = await setUp({ script: [{ text }] });
  const pages = [await bridge.call('codex', { prompt: 'go' })];
  expect(pages[0].more).toContain('codex-wait');
  for (let last = pages[0]; last.nextOffset; last = pages.at(-1)) {
    pages.push(await bridge.call('codex-wait', { jobId: last.jobId, offset: last.nextOffset }));
  }
  expect(pages.map(({ content }) => content.isWellFormed() && content.length <= 30_000)).toEqual([true, true, true]);
  expect(pages.map(({ content }) => content).join('') === text).toBe(true);
});

test('a review is read-only and names its target and focus', async () => {
  const { world, codex, bridge, project } = await setUp({ config: 'sandbox_mode = "workspace-write"' });
  await project.commit({ 'a.txt': 'a\n' });
  await project.git('branch', 'base');
  const base = await project.git('rev-parse', 'base');
  await project.commit({ 'a.txt': 'b\n' });
  codex.enqueue({ shell: 'touch made' });
  expect(await bridge.call('codex-review', { base: 'base', focus: 'RACES' })).toMatchObject({ sandbox: 'read-only' });
  expect(sent(codex.requests[0])).toMatch(new RegExp(`${base}.*RACES`));
  expect([existsSync(project.path('made')), world.rows()[0].skill]).toEqual([false, 'codex-review']);
  expect(await bridge.error('codex-review', { commit: '--output=x' })).toContain('no branch or commit');
});

test('no prompt, answer, command, diff or error text reaches the disk outside Codex', async () => {
  const { world, codex, bridge, project } = await setUp();
  await project.commit({ 'false.txt': 'a\n', 'true.txt': 'a\n' });
  for (const background of [false, true]) {
    // Each turn edits a file of its own, since "jobs undo" keeps what a file held before the turn.
    codex.enqueue({ shell: `echo CANARY | tee -a ${background}.txt` }, MODEL_LIMIT, { text: 'CANARY answer' });
    const input = { prompt: 'CANARY prompt', 'developer-instructions': 'CANARY', requestId: `CANARY ${background}` };
    const { jobId } = await bridge.call('codex', { ...input, sandbox: 'workspace-write', background });
    expect((await bridge.call('codex-wait', { jobId })).content).toBe('CANARY answer');
  }
  codex.enqueue({ status: 400, body: { error: { message: 'Cannot use CANARY prompt' } } });
  expect(await bridge.error('codex', { prompt: 'CANARY prompt' })).toContain('CANARY');
  await world.ok(['analyze', '--save']);
  const others = filesUnder(world.root).filter((file) => !file.startsWith(world.codexPath()));
  expect(others.filter((file) => readFileSync(file, 'latin1').includes('CANARY'))).toEqual(
    ['false.txt', 'true.txt'].map(project.path),
  );
});
