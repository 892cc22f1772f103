// Background turns, leases and cancellation, with the real Codex.
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { agentProcesses } from '../support/fake-codex.ts';
import { addCodex, CODEX_VERSIONS } from '../support/hosts.ts';
import { connectBridge } from '../support/mcp-client.ts';
import { put, repoPath } from '../support/scratch.ts';
import { createWorld, lacks } from '../support/world.ts';

const eventually = (read) => expect.poll(read, { timeout: 45_000, interval: 200 });
const LONG_COMMAND = { shell: 'sleep 600', args: { yield_time_ms: 30_000 } };
const untilFile = (path) => ({ shell: `until [ -e ${path} ]; do sleep 0.1; done`, args: { yield_time_ms: 30_000 } });

async function setUp(options = {}) {
  const world = createWorld();
  return { world, codex: await addCodex(world, { viaNpm: true, ...options }), bridge: await connectBridge(world) };
}

describe.each(CODEX_VERSIONS)('on Codex %s', (version) => {
  test.each([
    ['a cancel notification', 'user-cancelled', ({ call }) => call.abort()],
    [
      'codex-cancel',
      'user-cancelled',
      async ({ world, bridge }) =>
        bridge.call('codex-cancel', { jobId: (await world.json(['jobs', 'list']))[0].jobId }),
    ],
    ['the host closing the pipe', 'user-cancelled', ({ bridge }) => bridge.client.close()],
    ['kill -9 of the server', 'lost', ({ bridge }) => process.kill(bridge.pid, 'SIGKILL')],
  ])('%s leaves no process, and the thread can go on', async (_, outcome, end) => {
    const { world, codex, bridge } = await setUp({ version, script: [LONG_COMMAND, { hang: true }] });
    const call = new AbortController();
    const running = bridge.raw('codex', { prompt: 'go' }, { signal: call.signal }).catch(() => {});
    await eventually(() => agentProcesses(world)).toContain('sleep 600');
    await end({ world, bridge, call });
    await running;
    await eventually(() => agentProcesses(world)).toEqual([]);
    await eventually(() => world.json(['jobs', 'list'])).toMatchObject([{ state: outcome }]);
    expect(world.rows()).toMatchObject([{ outcome, turnId: expect.any(String) }]);
    codex.reset();
    expect(await world.ok(['run', '--thread', world.rows()[0].threadId, 'go on'])).toBe('OK');
  });

  test('a background turn outlives the server, and is followed from a cursor to its own answer', async () => {
    const { world, codex, bridge } = await setUp({ version });
    const patch = '*** Begin Patch\n*** Add File: a.txt\n+new\n*** End Patch';
    codex.enqueue({ patch }, untilFile(join(world.root, 'go')), { text: 'the answer' });
    const { jobId, threadId, outcome } = await bridge.call('codex', {
      prompt: 'go',
      background: true,
      sandbox: 'workspace-write',
    });
    expect(outcome).toBe('unknown');
    await bridge.client.close();

    const restarted = await connectBridge(world);
    const look = () => restarted.call('codex-wait', { jobId, waitMs: 10 });
    await eventually(look).toMatchObject({ done: false, cursor: 1, events: [expect.stringContaining('a.txt')] });
    expect(await restarted.error('codex-reply', { threadId, prompt: 'x' })).toContain(`in use by job ${jobId}`);
    put(join(world.root, 'go'), '');
    const result = await restarted.call('codex-wait', { jobId, cursor: 1 });
    expect(result).toMatchObject({
      done: true,
      content: 'the answer',
      events: [expect.stringContaining('until'), 'the answer'],
    });
    expect(result).toMatchObject({ fileChanges: [{ path: 'a.txt' }], diff: expect.stringContaining('\n+new\n') });
    expect(result).not.toHaveProperty('warnings');

    codex.enqueue({ shell: 'touch b.txt' });
    const later = await restarted.call('codex-reply', { threadId, prompt: 'a later turn', background: true });
    expect(await restarted.call('codex-wait', { jobId: later.jobId })).toMatchObject({
      fileChanges: [{ path: 'b.txt' }],
      warnings: [expect.stringContaining('No diff is kept for 1 changed file')],
    });
    expect(await world.ok(['jobs', 'result', result.turnId])).toBe('the answer');
    expect(await world.ok(['jobs', 'tail', jobId])).toMatch(/^edited .*a\.txt\n\$ .*\(exit 0\)\nthe answer$/);
    rmSync(world.codexPath('sessions'), { recursive: true });
    expect(await restarted.error('codex-wait', { jobId })).toContain('no longer has the turn');
  });
});

test('a second writer fails fast and names the first, while readers and other workspaces run', async () => {
  const { world, codex, bridge } = await setUp({ script: [{ hang: true }] });
  const write = ['run', '--sandbox=workspace-write', 'go'];
  const { jobId } = await bridge.call('codex', {
    prompt: 'go',
    sandbox: 'workspace-write',
    background: true,
    skill: 'fix',
  });
  await eventually(() => codex.requests).toHaveLength(1);
  expect((await world.tandem(write)).stderr).toContain(`job ${jobId} (fix)`);
  mkdirSync(join(world.root, 'other'));
  expect(await Promise.all([world.ok(['run', 'read']), world.ok([...write, '--cwd=../other'])])).toEqual(['OK', 'OK']);

  process.kill((await world.json(['jobs', 'list'])).find((job) => job.jobId === jobId).pid, 'SIGKILL');
  expect(await bridge.error('codex-wait', { jobId })).toContain('lost');
  expect(await world.ok(write)).toBe('OK');
  await eventually(() => agentProcesses(world)).toEqual([]);
});

test('a request id gives the first turn again, across processes, and refuses other input', async () => {
  const { world, codex, bridge } = await setUp({ script: [{ text: 'once', delayMs: 500 }] });
  const request = { prompt: 'go', requestId: 'build/7' };
  const other = await connectBridge(world);
  const replies = await Promise.all([bridge.call('codex', request), other.call('codex', request)]);
  rmSync(world.tandemPath('run'), { recursive: true });
  replies.push(await other.call('codex', { ...request, background: true }));
  expect(replies.map(({ content }) => content)).toEqual(['once', 'once', 'once']);
  expect(replies.filter(({ replayed }) => replayed)).toHaveLength(2);
  expect(await bridge.error('codex', { ...request, prompt: 'else' })).toContain('other input');
  expect([codex.requests.length, world.rows().length]).toEqual([1, 1]);
});

test("an answer is read back only for Tandem's own turns", async () => {
  const { world, codex } = await setUp();
  await codex.run(['exec', '--skip-git-repo-check', 'private']);
  await world.ok(['import']);
  const [{ turnId }] = world.rows();
  expect(await world.tandem(['jobs', 'result', turnId])).toMatchObject({ exitCode: 1, stdout: '' });
});

test.skipIf(lacks('tmux'))(
  'terminal opens a live view in tmux, and a thread that asks lets the user pick',
  async () => {
    const { world, codex } = await setUp({ script: [{ shell: 'echo hi' }, { text: 'SEEN-LIVE' }] });
    const socket = join(world.root, 'tmux');
    const tmux = async (...args) => (await world.run('tmux', ['-S', socket, ...args])).stdout;
    await tmux('new-session', '-d', '-x', '200', '-y', '50', 'sh');
    world.cleanups.push(() => tmux('kill-server'));
    const inside = await connectBridge(world, { env: { TMUX: `${socket},0,0`, TMUX_PANE: '%0' } });
    const { threadId } = await inside.call('codex', { prompt: 'go', background: true, terminal: true });
    await eventually(() => tmux('capture-pane', '-p', '-t', '%1')).toMatch(/echo hi.*SEEN-LIVE.*Finished/s);

    codex.enqueue({ text: 'PICKED' });
    await tmux(
      'send-keys',
      '-t',
      '%0',
      `node ${repoPath('dist', 'tandem.js')} threads resume ${threadId} more`,
      'Enter',
    );
    await eventually(() => tmux('capture-pane', '-p', '-t', '%0')).toContain('Resume this thread');
    await tmux('send-keys', '-t', '%0', 'Enter');
    await eventually(() => tmux('capture-pane', '-p', '-t', '%0')).toContain('PICKED');
  },
);
