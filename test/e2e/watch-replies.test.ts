// Tasks, replies and checks with the real Codex, whose model is scripted.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { jobStore } from '../../src/runner/job.ts';
import { acquireLock } from '../../src/system/lock.ts';
import { listActiveIds, watchStore } from '../../src/workflows/supervise/watch.ts';
import { addCodex, CODEX_VERSIONS } from '../support/hosts.ts';
import { connectBridge } from '../support/mcp-client.ts';
import { MODEL_LIMIT } from '../support/mock-openai.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { HELD_COMMAND } from '../support/supervisor.ts';
import { until, watchWorld } from '../support/watch.ts';
import { lacks } from '../support/world.ts';

const promptsOf = (codex) =>
  codex.requests.map(({ body }) => body.input.findLast(({ role }) => role === 'user').content.at(-1).text);
const reply = (world, watchId, ...args) => world.json(['watch', 'reply', watchId, ...args]);
const states = async (world, watchId) => (await world.json(['watch', 'delivery', watchId])).map(({ state }) => state);

test.each(CODEX_VERSIONS)("on Codex %s the check and the replies keep the thread's sandbox", async (version) => {
  const world = watchWorld();
  const codex = await addCodex(world, { version, script: [{ text: 'secret one' }, { shell: 'touch made' }, {}] });
  const check = '--check=touch inside; touch ../outside; test -f made || exit 7';
  const watchId = await world.supervise('--sandbox=workspace-write', check, 'secret task');
  const first = await world.json(['watch', 'handle', await world.wait(watchId)]);
  expect(first).toMatchObject({ event: { kind: 'ended', check: { exitCode: 7 } }, preview: 'secret one' });
  expect([join(world.project, 'inside'), join(world.root, 'outside')].map(existsSync)).toEqual([true, false]);

  const bridge = await connectBridge(world);
  const complete = { action: 'ack', id: `${watchId}-1`, decision: 'complete' };
  expect(await bridge.error('codex-watch', complete)).toContain('check has not passed');
  const text = '  -secret "reply"\n\t$(verbatim) 😀\n';
  const call = { action: 'reply', id: watchId, text, requestId: 'r1' };
  const [sent, repeated] = await Promise.all([1, 2].map(() => bridge.call('codex-watch', call)));
  expect([sent.requestId, repeated.requestId]).toEqual(['r1', 'r1']);
  expect(await bridge.error('codex-watch', { ...call, text: 'other' })).toContain('another reply');
  const { eventId } = await bridge.call('codex-watch', { action: 'wait', id: watchId });
  expect((await bridge.call('codex-watch', { action: 'report', id: eventId })).text).toContain('touch made');
  expect(await bridge.call('codex-watch', { ...complete, id: eventId })).toMatchObject({ state: 'complete' });
  expect(promptsOf(codex)).toEqual(['secret task', text, text]);
  expect(await states(world, watchId)).toEqual(['answered', 'answered']);
  expect(world.everythingStored()).not.toContain('secret');
});

test('a read-only thread has a read-only check, and a fallback is one event', async () => {
  const world = watchWorld();
  const codex = await addCodex(world, { script: [MODEL_LIMIT, { text: 'second try' }] });
  const watchId = await world.supervise('--check=touch inside', 'task');
  expect(await world.json(['watch', 'handle', await world.wait(watchId)])).toMatchObject({
    event: { kind: 'ended', check: { exitCode: 1 } },
    preview: 'second try',
    laterEvents: 0,
  });

  codex.enqueue({ error: 'usage_limit', times: 'always' });
  await reply(world, watchId, 'more');
  expect(await world.event(watchId, 2)).toMatchObject({ kind: 'failed', errorKind: 'quota' });
  const requests = codex.requests.length;
  expect((await world.tandem(['watch', 'reply', watchId, 'again'])).stderr).toContain('hit a limit');
  expect(codex.requests).toHaveLength(requests);
  expect(await states(world, watchId)).toEqual(['answered', 'failed', 'refused']);
});

test('a check that passed before the latest turn lets no model complete the watch', async () => {
  const world = watchWorld();
  await addCodex(world, { viaNpm: true, script: [{ text: 'one' }, { hang: true }] });
  const watchId = await world.supervise('--check=true', 'task');
  const complete = { action: 'ack', id: await world.wait(watchId), decision: 'complete' };
  const bridge = await connectBridge(world);
  await world.ok(['watch', 'service', 'stop']);
  await reply(world, watchId, 'more');
  expect(await bridge.error('codex-watch', complete)).toContain('has yet to run');
  await reply(world, watchId, 'enough', '--interrupt');
  await until(async () => (await states(world, watchId)).at(-1) === 'answered');
  expect(await bridge.error('codex-watch', complete)).toContain('has yet to run');
  await world.ok(['watch', 'service', 'start']);
  const id = await world.wait(watchId);
  expect(await bridge.call('codex-watch', { ...complete, id })).toMatchObject({ state: 'complete' });
});

test('a turn that was killed before a watch began is no event of the new task', async () => {
  const world = watchWorld();
  const codex = await addCodex(world, { viaNpm: true, script: [{ hang: true }] });
  const { jobId, threadId } = await world.json(['run', '--background', 'earlier']);
  await until(() => codex.requests.length === 1);
  process.kill(-jobStore.read(jobId).agentPid, 'SIGKILL');
  await world.tandem(['jobs', 'wait', jobId]);
  const watchId = await world.supervise('--thread', threadId, 'task');
  expect(await world.event(watchId, 1)).toMatchObject({ kind: 'ended' });
});

test('a question is an event while the turn runs; replies queue in order, or interrupt', async () => {
  const world = watchWorld();
  const ask = { call: { name: 'request_user_input_async', args: { questions: [{ title: 'Which one?' }] } } };
  const codex = await addCodex(world, { viaNpm: true, script: [ask, { hang: true }] });
  const watchId = await world.supervise('task');
  expect(await world.json(['watch', 'handle', await world.wait(watchId)])).toMatchObject({
    event: { kind: 'question', isTurnOver: false },
    threadState: 'running',
    preview: 'Which one?',
  });
  for (const text of ['first', 'doomed', 'second']) {
    expect((await reply(world, watchId, `secret ${text}`, `--request-id=${text}`)).state).toBe('queued');
  }
  expect(world.everythingStored()).not.toContain('secret');
  process.kill(world.stored(watchId).receipts[2].pid, 'SIGKILL');
  expect(await world.json(['watch', 'handle', await world.wait(watchId)])).toMatchObject({
    event: { kind: 'failed', errorKind: 'reply-not-sent' },
    unsentReplies: [{ state: 'queued' }, { requestId: 'doomed', state: 'lost' }, { state: 'queued' }],
  });

  await reply(world, watchId, 'urgent', '--interrupt');
  await world.event(watchId, 5);
  await reply(world, watchId, 'secret doomed', '--request-id=doomed');
  await world.event(watchId, 6);
  expect(promptsOf(codex).slice(2)).toEqual(['urgent', 'secret first', 'secret second', 'secret doomed']);
  expect(world.stored(watchId).events.map(({ kind }) => kind)).toEqual([
    'question',
    'failed',
    ...Array(4).fill('ended'),
  ]);
  expect(await states(world, watchId)).toEqual(['failed', ...Array(4).fill('answered')]);
});

test.each(CODEX_VERSIONS)('on Codex %s a reply steers the running turn once, or follows its end', async (version) => {
  const world = watchWorld();
  const codex = await addCodex(world, { version, script: [HELD_COMMAND] });
  const watchId = await world.supervise('task');
  await until(() => codex.requests.length === 1);
  const bridge = await connectBridge(world);
  const call = { action: 'reply', id: watchId, text: 'secret: go left', steer: true, requestId: 's1' };
  expect(await bridge.error('codex-watch', { ...call, interrupt: true })).toContain('cannot both');
  await Promise.all([1, 2].map(() => bridge.call('codex-watch', call)));
  put(join(world.project, 'go'), '');
  await world.event(watchId, 1);
  expect(await bridge.call('codex-watch', call)).toMatchObject({ state: 'handed-over' });
  expect(promptsOf(codex)).toEqual(['task', call.text]);
  expect(JSON.stringify(codex.requests[1].body.input).match(/go left/g)).toHaveLength(1);
  expect(world.rows()).toHaveLength(1);

  await reply(world, watchId, 'secret: too late', '--steer');
  await world.event(watchId, 2);
  expect(promptsOf(codex).slice(2)).toEqual(['secret: too late']);
  expect(await states(world, watchId)).toEqual(['answered', 'handed-over', 'answered']);
  expect(world.everythingStored()).not.toContain('secret');
});

test.each([
  ['has more rights than the watch', ['--sandbox=workspace-write'], () => {}],
  ['takes no more messages', [], (job) => rmSync(job.inbox)],
])('a steering reply is an ordinary one when the running turn %s', async (_, flags, prepare) => {
  const world = watchWorld();
  const codex = await addCodex(world, { script: [{}, HELD_COMMAND] });
  const watchId = await world.supervise('task');
  const { threadId } = await world.event(watchId, 1);
  const { jobId } = await world.json(['run', '--background', '--thread', threadId, ...flags, 'other']);
  await until(() => codex.requests.length === 2);
  prepare(jobStore.read(jobId));
  expect((await reply(world, watchId, 'go left', '--steer')).state).toBe('queued');
  put(join(world.project, 'go'), '');
  await world.event(watchId, 3);
  expect(promptsOf(codex)).toEqual(['task', 'other', 'other', 'go left']);
  expect(world.rows().at(-1).sandbox).toBe('read-only');
});

test("a turn whose process is killed is a failed event, and the thread's next reply runs", async () => {
  const world = watchWorld();
  const codex = await addCodex(world, { viaNpm: true, script: [{ hang: true }] });
  const watchId = await world.supervise('task');
  await until(() => codex.requests.length === 1);
  process.kill(world.stored(watchId).receipts[0].pid, 'SIGKILL');
  expect(await world.event(watchId, 1)).toMatchObject({ kind: 'failed', errorKind: 'lost' });
  await until(() => filesUnder(world.codexPath('thread-writer-locks')).length === 1);
  await reply(world, watchId, 'go on');
  expect(await world.event(watchId, 2)).toMatchObject({ kind: 'ended' });
});

test.each([
  ['the watch is stored', (world) => existsSync(world.tandemPath('watches', 'active'))],
  ['the job is stored', (world) => filesUnder(world.tandemPath('jobs')).length > 0],
  ['the model is asked', (_, codex) => codex.requests.length > 0],
])('a repeated requestId makes one thread, after a crash once %s', async (_, hasBegun) => {
  const world = watchWorld();
  const codex = await addCodex(world, { viaNpm: true });
  const args = ['supervise', '--goal=g', '--request-id=once', 'task'];
  const crashing = world.tandem(args);
  await until(() => hasBegun(world, codex));
  crashing.kill('SIGKILL');
  await crashing;
  const [watch, twin] = await Promise.all([world.json(args), world.json(args)]);
  expect(twin).toMatchObject({ watchId: watch.watchId, threadId: watch.threadId });
  await world.wait(watch.watchId);
  expect(filesUnder(world.codexPath('sessions'))).toEqual([expect.stringContaining(watch.threadId)]);
  expect(codex.requests).toHaveLength(1);
  expect((await world.tandem([...args, 'and more'])).stderr).toContain('used for other input');
});

test('a task that died before it was sent pauses its watch, and the same call sends it', async () => {
  const world = watchWorld();
  const codex = await addCodex(world, { viaNpm: true });
  const args = ['supervise', '--goal=g', '--request-id=once', '--sandbox=workspace-write', 'task'];
  const release = await acquireLock('leases');
  const crashing = world.tandem(args);
  const [watchId] = await until(() => listActiveIds().length > 0 && listActiveIds());
  const task = await until(() => watchStore.read(watchId)?.receipts[0]);
  process.kill(task.pid, 'SIGKILL');
  await Promise.all([crashing, release()]);
  expect((await world.tandem(['watch', 'wait', watchId])).stderr).toContain('never began a thread');
  expect(await world.json(args)).toMatchObject({ watchId, state: 'active' });
  await world.wait(watchId);
  expect(codex.requests).toHaveLength(1);
});

test('a reply is not handed to an open thread that has its wider rights back', async () => {
  const world = watchWorld();
  const codex = await addCodex(world);
  const { stdout } = await codex.run(['exec', '--json', '--skip-git-repo-check', '-s', 'danger-full-access', 'hello']);
  const threadId = JSON.parse(stdout.split('\n')[0]).thread_id;
  const watchId = await world.supervise('--thread', threadId, 'task');
  await world.wait(watchId);
  await until(() => world.rows().length === 1);

  const open = codex.run(['app-server'], { input: undefined });
  world.cleanups.push(() => open.stdin.end() && open);
  const send = (message) => open.stdin.write(`${JSON.stringify(message)}\n`);
  send({ id: 1, method: 'initialize', params: { clientInfo: { name: 'editor', version: '1' } } });
  send({ id: 2, method: 'thread/resume', params: { threadId } });
  let printed = '';
  open.stdout.on('data', (text) => {
    printed += text;
  });
  await until(() => printed.includes('"id":2'));
  expect((await world.tandem(['watch', 'reply', watchId, 'no'])).stderr).toContain("wider than the watch's");
});

test.skipIf(lacks('tmux'))(
  "a thread open in Codex's TUI is followed, and gets its reply through Codex's queue",
  async () => {
    const world = watchWorld();
    const codex = await addCodex(world, {
      config: 'sandbox_mode = "workspace-write"',
      script: [{ text: 'one' }, { text: 'two' }],
    });
    put(world.codexPath('config.toml'), `[projects."${world.project}"]\ntrust_level = "trusted"\n`, { flag: 'a' });
    const tmux = (...args) => world.run('tmux', ['-S', join(world.root, 'tmux'), ...args]);
    await tmux('new-session', '-d', 'codex hello');
    world.cleanups.push(() => tmux('kill-server'));
    await until(() => codex.requests.length > 0);
    const threadId = (await until(() => filesUnder(world.codexPath('sessions'))[0])).slice(-42, -6);

    const narrower = await world.supervise('--thread', threadId);
    await world.wait(narrower);
    expect((await world.tandem(['watch', 'reply', narrower, 'no'])).stderr).toMatch(
      /wider.*\n.*sandbox workspace-write/,
    );
    await world.ok(['watch', 'remove', narrower]);

    codex.reset();
    codex.enqueue({ text: 'the answer' });
    const watchId = await world.supervise('--thread', threadId, '--sandbox=workspace-write');
    await world.wait(watchId);
    expect((await reply(world, watchId, 'carry on')).state).toBe('handed-over');
    expect((await world.json(['watch', 'handle', await world.wait(watchId)])).preview).toBe('the answer');
    expect(promptsOf(codex)).toEqual(['carry on']);
  },
);
