import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { agents } from '../../src/agents/registry.ts';
import { companionWorld, LIMIT_RESET, leadOutside, limitHeaders, limitStep } from '../support/companion.ts';
import { connectBridge } from '../support/mcp-client.ts';
import { filesUnder, put, readJsonFile } from '../support/scratch.ts';
import { lacks, locate } from '../support/world.ts';

const ROLE = /You are this project's companion/g;
const POLL = { timeout: 20_000, interval: 300 };

async function paneWorld(script) {
  const parts = await companionWorld(script);
  const { world, companion } = parts;
  symlinkSync(locate('tmux'), join(world.bin, 'tmux'));
  world.cleanups.push(() => world.tandem(['companion', 'pane', 'close']));
  return { ...parts, screen: async () => (await companion('pane', 'screen')).screen };
}

describe.skipIf(lacks('tmux'))('the real Claude Code in tmux', () => {
  test("it takes a multi-line task and a /compact on the companion's thread", async () => {
    const usage = { cache_read_input_tokens: 250_000 };
    const { world, claude, companion, refusal, lastSent, screen } = await paneWorld({
      'line three': [{ text: 'Read all three.', usage }],
      afterwards: [{ text: 'Still here.' }],
    });
    put(world.claudePath('settings.json'), { statusLine: { type: 'command', command: 'echo my-own-line' } });
    const { threadId } = await companion('send', 'hello');
    expect(await companion('pane', 'open')).toMatchObject({ state: 'idle', threadId, wasOpen: false });

    const task = 'line one $HOME;\n\n  line two "quoted" ünï\nline three';
    const answer = await world.json(['companion', 'pane', 'send'], { input: task });
    expect(answer).toMatchObject({ outcome: 'ok', threadId, content: 'Read all three.' });
    expect(lastSent()).toContain(JSON.stringify(task).slice(1, -1));
    expect(lastSent().match(ROLE)).toHaveLength(1);
    await expect
      .poll(screen, POLL)
      .toMatch(/Read all three\..*my-own-line · session \$[\d.]+ · today \$\S+ · context 6\d%/s);
    expect(await companion('compact-check')).toMatchObject({ pressure: 'medium', isSafeMoment: true });

    expect(await refusal('send', 'headless')).toContain('in use by its visible pane');
    expect((await world.tandem(['run', '--thread', threadId, 'headless'])).stderr).toContain('a visible pane');

    expect(await companion('compact', `the zebra decision${', and more'.repeat(100)}`)).toMatchObject({
      outcome: 'ok',
    });
    expect(JSON.stringify(claude.requests.map(({ body }) => body.messages?.at(-1)))).toContain(
      'Keep: the zebra decision',
    );
    expect(await companion('compact-check')).toMatchObject({ pressure: 'low' });
    expect(await companion('pane', 'send', 'afterwards')).toMatchObject({ content: 'Still here.' });
    expect(lastSent()).toMatch(/You are this project's companion[^"]*afterwards/);

    await companion('pane', 'close');
    expect(await companion('send', 'back')).toMatchObject({ outcome: 'ok', threadId });
    const turns = await world.query('SELECT agent, skill, outcome, inputTokens FROM turns ORDER BY ts');
    expect(turns.map(({ skill }) => skill.slice(7))).toEqual([
      'companion',
      'companion',
      'compact',
      'companion',
      'companion',
    ]);
    expect(turns[1]).toMatchObject({ agent: 'claude', outcome: 'ok', inputTokens: 250_100 });
    const stored = filesUnder(world.tandemPath()).map((file) => readFileSync(file, 'latin1'));
    expect(stored.join()).not.toMatch(/line two|all three|zebra/);
  });

  test('it follows /clear, a cancel and an API error by hooks, and is replaced only when asked', async () => {
    const { world, companion, refusal, lastSent } = await paneWorld({
      next: [{ text: 'fine' }],
      slow: [{ text: 'late', delayMs: 60_000 }],
      broken: [{ error: { status: 400, type: 'invalid_request_error', message: 'no good' } }],
    });
    await companion('pane', 'open');
    const { threadId } = await companion('pane', 'send', 'first');
    await companion('pane', 'send', '--background', 'slow\ntask\n'.repeat(20));
    expect(await refusal('pane', 'send', 'more')).toContain('at work');
    expect(await companion('compact-check')).toMatchObject({ isSafeMoment: false });
    expect(await companion('cancel')).toMatchObject({ outcome: 'user-cancelled' });
    expect(await companion('pane', 'send', 'ne\u200bxt')).toMatchObject({ content: 'fine', threadId });
    expect(lastSent()).toMatch(/"next(\\n)?"/);
    expect(await refusal('pane', 'send', 'broken')).toContain('no good');

    await world.ok(['companion', 'pane', 'type', '/clear', '--enter']);
    await expect.poll(async () => (await companion('status')).threadId, POLL).not.toBe(threadId);
    await expect.poll(async () => (await companion('status')).pane.state, POLL).toBe('idle');
    const cleared = await companion('pane', 'send', 'next');
    expect(lastSent().match(ROLE)).toHaveLength(1);
    expect(await companion('status')).toMatchObject({ threadId: cleared.threadId });

    expect(await companion('pane', 'open')).toMatchObject({ wasOpen: true });
    expect(await refusal('pane', 'open', '--resume', threadId)).toContain('replace');
    expect(await companion('pane', 'open', '--continue', '--replace')).toMatchObject({ threadId: cleared.threadId });
    expect(await companion('pane', 'open', '--resume', threadId, '--replace')).toMatchObject({
      threadId,
      wasOpen: false,
    });
    expect(await companion('status')).toMatchObject({ threadId });
  });

  test('it shows its own rights, and takes tasks that its input box would act on', async () => {
    const { companion, refusal, lastSent } = await paneWorld({});
    const open = ['pane', 'open', '--sandbox=workspace-write', '--policy=strict'];
    await companion(...open);
    expect(await companion('status')).toMatchObject({ sandbox: 'workspace-write', policy: 'strict' });
    expect(await companion(...open)).toMatchObject({ wasOpen: true });
    expect(await refusal('pane', 'open', '--sandbox=read-only')).toContain('replace');
    for (const task of ['hello', 'exit', 'look in C:\\code\\']) {
      expect(await companion('pane', 'send', task)).toMatchObject({ outcome: 'ok' });
      expect(lastSent()).toContain(JSON.stringify(task).slice(1, -1));
    }
    await companion('pane', 'close');
    expect(await companion('status')).toMatchObject({ sandbox: 'read-only' });
  });

  test('a model gets no shell through it, and it cannot delegate', async () => {
    const { world, companion, lastSent } = await paneWorld((world) => ({
      write: [{ tool: 'Write', input: { file_path: join(world.project, 'written'), content: 'x' } }],
    }));
    const server = await connectBridge(world, { args: ['mcp', '--agent=claude'] });
    const pane = (input) => server.call('claude_pane', input);
    await pane({ action: 'open' });
    await pane({ action: 'send', prompt: 'write' });
    await pane({ action: 'send', prompt: '!touch typed\u001b[201~\r!touch typed' });
    expect(lastSent()).toContain('Task: !touch typed');
    expect(await server.error('claude_pane', { action: 'keys', text: '!touch typed' })).toContain('allowRawInput');
    // The user left the input box in shell mode.
    await world.ok(['companion', 'pane', 'type', '!']);
    await world.ok(['companion', 'pane', 'type', 'echo ']);
    expect(await pane({ action: 'send', prompt: 'touch typed' })).toMatchObject({ outcome: 'ok' });
    expect(filesUnder(world.project)).toEqual([]);

    // The user's own shell command in the pane, with the mark taken out of its environment.
    const tandem = `env -u TANDEM_TURN node ${join(import.meta.dirname, '../../dist/tandem.js')}`;
    await world.ok(['companion', 'pane', 'type', '!']);
    await world.ok(['companion', 'pane', 'type', `${tandem} run hi 2>nested`, '--enter']);
    const said = () => existsSync(join(world.project, 'nested')) && readFileSync(join(world.project, 'nested'), 'utf8');
    await expect.poll(said, POLL).toContain('cannot delegate');
    expect(await companion('pane', 'close')).toEqual({ closed: true });
  });

  test('a compaction that fails, a full exit and a trust dialog leave no task hanging', async () => {
    const error = { status: 400, type: 'invalid_request_error', message: 'no summary' };
    const { world, companion, refusal, setState } = await paneWorld({ unsummable: [{ error }] });
    await companion('pane', 'open');
    const { threadId } = await companion('pane', 'send', 'hello');
    expect(await refusal('compact', 'unsummable')).toContain('no summary');
    await world.ok(['companion', 'pane', 'type', '/exit', '--enter']);
    await expect.poll(async () => (await companion('status')).pane, POLL).toBeUndefined();

    setState({ projects: {} });
    expect(await companion('pane', 'open')).toMatchObject({
      state: 'starting',
      threadId,
      screen: expect.stringMatching(/trust/i),
    });
    expect(await refusal('pane', 'send', 'hello')).toContain('dialog');
  });

  test('it sends no file from outside the workspace', async () => {
    const parts = await paneWorld({});
    const { world, claude, companion, refusal, lastSent } = parts;
    const task = await leadOutside(parts);
    expect(await companion('pane', 'open', '--cwd=a (1)/b')).toMatchObject({ state: 'idle' });
    await companion('pane', 'send', task);
    await companion('pane', 'send', `"${join(world.home, 'private', 'shot.png')}"`);
    await companion('pane', 'send', 'Look at @../../doc');
    expect(lastSent()).toContain(JSON.stringify(task).slice(1, -1));
    expect(lastSent()).toContain('INSIDE-import');
    expect(JSON.stringify(claude.requests).match(/OUTSIDE \S+|"type":"image"/g)).toBeNull();

    symlinkSync(put(join(world.home, 'late.md'), 'OUTSIDE'), join(world.project, '.claude/rules/late.md'));
    expect(await refusal('pane', 'send', 'more')).toMatch(/late\.md.*replace/s);
  });

  test("the project's deny rules hold, and one that is added later stops the tasks", async () => {
    const { world, companion, refusal, lastSent } = await paneWorld(({ project }) => ({
      attempt: [
        { tools: ['.env', 'open'].map((name) => ({ tool: 'Read', input: { file_path: join(project, name) } })) },
      ],
    }));
    for (const name of ['.env', 'open']) put(join(world.project, name), `HELD-IN-${name}`);
    put(join(world.project, '.claude', 'settings.json'), { permissions: { deny: ['Read(./.env)'] } });
    await companion('pane', 'open');
    await companion('pane', 'send', 'attempt');
    expect(lastSent().match(/HELD-IN-[.\w]+/g)).toEqual(['HELD-IN-open']);

    put(join(world.project, '.claude', 'settings.local.json'), { permissions: { deny: ['Read(./open)'] } });
    expect(await refusal('pane', 'send', 'attempt')).toMatch(/deny rule.*replace/s);
  });

  test('a task has the limits on silence and on starting up', async () => {
    const { world, companion } = await paneWorld({ silent: [{ delayMs: 60_000 }], next: [{ text: 'fine' }] });
    const send = async (task) =>
      JSON.parse((await world.tandem(['companion', 'pane', 'send', task, '--format=json'])).stdout);
    await companion('pane', 'open');
    world.configure({ stallTimeoutMs: 2000 });
    expect(await send('silent')).toMatchObject({ outcome: 'timeout', errorKind: 'stall' });
    world.configure({});
    expect(await send('next')).toMatchObject({ content: 'fine' });

    // A frozen Claude Code takes no prompt.
    const { pid } = readJsonFile(filesUnder(world.tandemPath('run/agents'))[0]);
    process.kill(pid, 'SIGSTOP');
    world.configure({ startupTimeoutMs: 2000 });
    expect(await send('next')).toMatchObject({ outcome: 'timeout', errorKind: 'startup' });
    process.kill(pid, 'SIGKILL');
  });

  test("it shows a subscription's quota, and tells which limit a task ran into", async () => {
    const { world, companion, logIn } = await paneWorld(
      () =>
        ({ messages }) =>
          JSON.stringify(messages).includes('use it all up')
            ? limitStep('overage', 'out_of_credits')
            : { text: 'hi', headers: limitHeaders({ status: 'allowed' }) },
    );
    logIn();
    await companion('pane', 'open');
    await companion('pane', 'send', 'hello');
    await expect.poll(() => agents.claude.quota.last()?.windows, POLL).toMatchObject([{ usedPercent: 42 }]);
    const { stdout } = await world.tandem(['companion', 'pane', 'send', 'use it all up', '--format=json']);
    expect(JSON.parse(stdout)).toMatchObject({ errorKind: 'quota', error: expect.stringContaining(LIMIT_RESET) });
    expect(JSON.parse(stdout).error).toContain('The account is out of credits');
  });

  test('a start that fails shows why', async () => {
    const { world, refusal, companion } = await paneWorld({});
    world.env.CLAUDE_BIN = join(world.root, 'missing');
    expect(await refusal('pane', 'open')).toContain('could not be started');
    expect((await companion('status')).pane).toBeUndefined();
    world.env.TANDEM_HOME = join(world.root, 'long'.repeat(25));
    expect(await refusal('pane', 'open')).toContain('shorter TANDEM_HOME');
  });
});
