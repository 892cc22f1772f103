// Watches on threads that someone runs in Codex's own TUI, here written straight into its history.
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { addEvents, findNews, readActivity } from '../../src/workflows/supervise/events.ts';
import { iso, toLines } from '../support/history.ts';
import { connectBridge } from '../support/mcp-client.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { addIdleCodex, tuiThread, until, watchWorld } from '../support/watch.ts';

function setUp() {
  const world = watchWorld();
  addIdleCodex(world);
  return { world, thread: tuiThread(world) };
}

async function refusal(world, args, options?) {
  const { exitCode, stdout, stderr } = await world.tandem(args, options);
  expect({ exitCode, stdout }).toEqual({ exitCode: 1, stdout: '' });
  return stderr;
}
const refusedWatch = (world, ...args) => refusal(world, ['supervise', '--goal=g', ...args]);

test('two turns with one text are two events, and a turn that ends completes nothing', async () => {
  const { world, thread } = setUp();
  thread.turn('old news').turn('All done.');
  const watchId = await world.supervise('--thread', thread.id);
  expect(await world.wait(watchId)).toBe(`${watchId}-1`);
  thread.turn('All done.');
  expect(await world.wait(watchId)).toBe(`${watchId}-2`);
  expect(await world.json(['watch', 'events', watchId])).toMatchObject(
    thread.rollout.turnIds.slice(1).map((turnId) => ({ turnId, kind: 'ended', state: 'delivered', wakes: 1 })),
  );
  expect(await world.json(['watch', 'ack', `${watchId}-1`, 'rearm'])).toMatchObject({ state: 'active' });
  expect(await world.tandem(['watch', 'wait', watchId, '--timeout=1s'])).toMatchObject({
    exitCode: 1,
    stdout: 'active',
  });

  await world.ok(['watch', 'ack', `${watchId}-2`, 'complete']);
  expect(await world.wait(watchId)).toBe('complete');
  await world.serviceIs('idle');
  expect(existsSync(world.tandemPath('watches', 'active'))).toBe(false);
});

test("the preview and the report's pages are of the event's own turn, and Tandem stores neither", async () => {
  const { world, thread } = setUp();
  const answer = `secret ${'😀'.repeat(9000)} end`;
  const watchId = await world.supervise('--thread', thread.turn(answer).id);
  thread.turn('a later answer').begin();
  await world.event(watchId, 2);

  const briefing = await world.json(['watch', 'handle', watchId]);
  expect(briefing).toMatchObject({ goal: 'the tests pass', threadState: 'running', laterEvents: 1 });
  expect(briefing.preview).toBe(`${answer.slice(0, 399)}…`);
  const pages = [];
  for (let offset = 0; offset !== undefined; offset = pages.at(-1).nextOffset) {
    pages.push(await world.json(['watch', 'report', `${watchId}-1`, `--offset=${offset}`]));
  }
  expect(pages.map(({ text }) => text).join('')).toBe(answer);
  expect(pages.every(({ text }) => text.length <= 8000 && text.isWellFormed())).toBe(true);
  expect(world.everythingStored()).not.toMatch(/secret|later answer/);
});

test('a question, a stall and a failure each wake once', async () => {
  const { world, thread } = setUp();
  const watchId = await world.supervise('--thread', thread.turn('Shall I use tabs?').id, '--stall=2s');
  await world.event(watchId, 1);
  const questions = JSON.stringify({ questions: [{ question: 'Which database?' }] });
  thread.begin().add('response_item', { type: 'function_call', name: 'request_user_input', arguments: questions });
  await world.event(watchId, 3);
  expect(await world.json(['watch', 'handle', `${watchId}-2`])).toMatchObject({
    preview: 'Which database?',
    threadState: 'stalled',
  });
  thread.end({ error: { message: 'stream disconnected' } });
  await world.event(watchId, 4);
  expect(world.stored(watchId).events).toMatchObject([
    { kind: 'question', isTurnOver: true },
    { kind: 'question', isTurnOver: false },
    { kind: 'stalled' },
    { kind: 'failed', errorKind: 'network' },
  ]);
  const nextAfter = async (number) => (await world.json(['watch', 'handle', `${watchId}-${number}`])).next;
  expect(await nextAfter(3)).toContain('Do not reply to this one');
  expect(await nextAfter(4)).toContain('reply with what is missing');
});

test('however often a history is looked at, each turn that is over is one event', async () => {
  const { world } = setUp();
  const steps = fc.array(fc.record({ ending: fc.constantFrom('ok', 'error', 'killed'), looks: fc.nat(3) }));
  const property = fc.asyncProperty(steps, async (turns) => {
    const thread = tuiThread(world);
    const watch = { watchId: 'w', cursor: iso(0), stallMs: 60_000, events: [], receipts: [] };
    const look = async () => addEvents(watch, findNews(watch, await readActivity(thread.id)));
    for (const { ending, looks } of [...turns, { ending: 'ok', looks: 3 }]) {
      thread.begin().say('same');
      if (looks & 1) await look();
      if (ending !== 'killed') thread.end(ending === 'error' ? { error: { message: 'broken' } } : {});
      if (looks & 2) await look();
    }
    await look();
    expect(watch.events.map(({ turnId }) => turnId)).toEqual(thread.rollout.turnIds);
    expect(watch.events.map(({ kind }) => kind === 'ended')).toEqual([...turns.map((t) => t.ending === 'ok'), true]);
  });
  await fc.assert(property, { seed: 9, numRuns: 30 });
});

test('a thread is picked by exact title, in the stated project only', async () => {
  const { world, thread } = setUp();
  const elsewhere = join(world.root, 'other');
  mkdirSync(elsewhere);
  const [twin, third, stranger] = [world.project, world.project, elsewhere].map((cwd) =>
    tuiThread(world, cwd).turn('x'),
  );
  thread.turn('x');
  const names = [
    [thread, 'Old name'],
    [thread, 'Fix login'],
    [stranger, 'Fix login'],
    [twin, 'Twin'],
  ];
  put(world.codexPath('session_index.jsonl'), toLines(names.map(([{ id }, thread_name]) => ({ id, thread_name }))));
  world.addThread({ threadId: third.id, title: 'Twin' });

  expect(await refusedWatch(world, '--thread=Twin')).toMatch(/2 threads .* have the title "Twin"/);
  expect(await refusedWatch(world, '--thread=Fix')).toContain('no thread with the id or the exact title');
  expect(await refusedWatch(world, '--thread=Old name')).toContain('no thread');
  expect(await refusedWatch(world, '--thread', stranger.id)).toContain(`works in ${elsewhere}`);
  expect(await world.json(['watch', 'list'])).toEqual([]);
  expect(world.stored(await world.supervise('--thread=Fix login')).threadId).toBe(thread.id);
});

test('a thread has one active watch, whether the second comes at once, later or by a resume', async () => {
  const { world, thread } = setUp();
  thread.turn('x');
  const rivals = await Promise.all([1, 2].map(() => world.tandem(['supervise', '--goal=g', '--thread', thread.id])));
  expect(rivals.map(({ exitCode }) => exitCode).sort()).toEqual([0, 1]);
  const first = rivals.find(({ exitCode }) => exitCode === 0).stdout;
  expect(await refusedWatch(world, '--thread', thread.id)).toContain(`Watch ${first} follows`);
  await world.ok(['watch', 'ack', await world.wait(first), 'complete']);
  const second = await world.supervise('--thread', thread.id);
  expect(await refusal(world, ['watch', 'resume', first])).toContain(`Watch ${second} follows`);
  expect(world.stored(first).state).toBe('complete');
});

test('a thread that is not in the catalog is read-only unless the call asks for more', async () => {
  const { world } = setUp();
  const sandboxOf = async ({ id }, ...args) => world.stored(await world.supervise('--thread', id, ...args)).sandbox;
  const [unknown, asked, known] = [1, 2, 3].map(() => tuiThread(world).turn('x', 'workspace-write'));
  world.addThread({ threadId: known.id, scope: { sandbox: 'workspace-write' } });
  expect(await sandboxOf(unknown)).toBe('read-only');
  expect(await sandboxOf(asked, '--sandbox=workspace-write')).toBe('workspace-write');
  expect(await sandboxOf(known)).toBe('workspace-write');
});

test('everything that is missing is named at once, and nothing is started', async () => {
  const world = watchWorld();
  world.configure({ usageMode: 'none' });
  const supervisor = '--supervisor=claude:11111111-1111-4111-8111-111111111111';
  expect(await refusedWatch(world, supervisor, 'task')).toMatch(/Codex cannot be run.*\n.*"none".*\n.*claude agents/);
  expect(existsSync(world.tandemPath('watches'))).toBe(false);
});

test('wakes stop at the cap, and go on when the user says so', async () => {
  const { world, thread } = setUp();
  const watchId = await world.supervise('--thread', thread.turn('one').id, '--max-wakes=2');
  const eventId = await world.wait(watchId);
  await world.ok(['watch', 'ack', eventId, 'retry']);
  expect(await world.wait(watchId)).toBe(eventId);
  thread.turn('two');
  expect(await world.tandem(['watch', 'wait', watchId])).toMatchObject({
    exitCode: 1,
    stdout: 'paused',
    stderr: expect.stringContaining('2 wakes, which is its cap'),
  });
  expect(await refusal(world, ['watch', 'reply', watchId, 'more'])).toContain('is paused');
  await world.ok(['watch', 'resume', watchId, '--wakes=1']);
  expect(await world.wait(watchId)).toBe(`${watchId}-2`);
});

test('an event that is never acknowledged is sent three times, and one that was overtaken once', async () => {
  const { world, thread } = setUp();
  thread.turn('one');
  const watchId = await world.supervise('--thread', thread.id);
  await world.wait(watchId);
  thread.turn('two');
  await world.wait(watchId);
  const waitAfter = async (minutes) => {
    world.ageEvents(watchId, minutes * 60_000);
    return (await world.tandem(['watch', 'wait', watchId, '--timeout=1s'])).stdout;
  };
  const [again, nothing] = [`${watchId}-2`, 'active'];
  expect([await waitAfter(2), await waitAfter(2), await waitAfter(11)]).toEqual([again, nothing, again]);
  expect(await waitAfter(1000)).toBe(nothing);
  expect(world.stored(watchId)).toMatchObject({ state: 'active', events: [{ wakes: 1 }, { wakes: 3 }] });
});

test('a second usage limit in a row pauses the watch', async () => {
  const { world, thread } = setUp();
  const hitLimit = () => thread.begin().end({ error: { message: 'You’ve hit your usage limit.' } });
  const watchId = await world.supervise('--thread', hitLimit().id);
  expect((await world.json(['watch', 'handle', await world.wait(watchId)])).next).toContain('Do not reply');
  hitLimit();
  expect((await world.tandem(['watch', 'wait', watchId])).stdout).toBe('paused');
  expect(world.stored(watchId).events).toMatchObject([{ wakes: 1 }, { state: 'pending', wakes: 0 }]);
});

test('of two who wait, one gets the event, and none whose Claude Code has gone', async () => {
  const { world, thread } = setUp();
  const watchId = await world.supervise('--thread', thread.turn('one').id);
  await world.event(watchId, 1);
  const gone = world.run('true', []);
  await gone;
  expect((await world.tandem(['watch', 'wait', watchId], { env: { CLAUDE_PID: `${gone.pid}` } })).stdout).toBe(
    'active',
  );
  const waits = await Promise.all([1, 2].map(() => world.tandem(['watch', 'wait', watchId, '--timeout=2s'])));
  expect(waits.map(({ stdout }) => stdout).sort()).toEqual(['active', `${watchId}-1`]);
});

test('a dead watcher is reported by doctor and revived by any other command; a stopped one is not', async () => {
  const { world, thread } = setUp();
  const watchId = await world.supervise('--thread', thread.begin().id);
  const doctor = async () => (await world.tandem(['doctor'])).stdout.match(/Watcher.*/)[0];
  await world.killWatcher();
  thread.end();
  expect(await doctor()).toContain('dead, with 1 active watch');
  await world.ok(['threads', 'list']);
  await world.event(watchId, 1);

  await world.killWatcher();
  await connectBridge(world);
  await world.serviceIs('running');
  rmSync(world.tandemPath('run'), { recursive: true });
  await world.serviceIs('running');

  expect(await world.json(['watch', 'service', 'stop'])).toEqual({ state: 'stopped', activeWatches: 1 });
  await world.ok(['threads', 'list']);
  expect(await doctor()).toContain('stopped');
  const { pid } = await world.json(['watch', 'service', 'start']);
  expect(await world.ok(['uninstall'])).toContain(`process ${pid}`);
  expect((await world.service()).state).toBe('stopped');
});

test('a damaged watch is reported and left alone, and hides no other', async () => {
  const { world, thread } = setUp();
  const damaged = await world.supervise('--thread', tuiThread(world).begin().id);
  const watchId = await world.supervise('--thread', thread.begin().id);
  put(world.tandemPath('watches', `${damaged}.json`), '{');
  thread.end();
  expect(await world.wait(watchId)).toBe(`${watchId}-1`);
  expect(await world.tandem(['watch', 'list'])).toMatchObject({
    stdout: expect.stringContaining(watchId),
    stderr: expect.stringContaining('not valid JSON'),
  });
  await world.ok(['watch', 'remove', damaged]);
  expect(await refusal(world, ['watch', 'remove', '../config'])).toContain('There is no watch');
});

test('a model gives no check, and writes only within its project', async () => {
  const { world, thread } = setUp();
  const bridge = await connectBridge(world);
  const elsewhere = join(world.root, 'other');
  mkdirSync(elsewhere);
  const stranger = tuiThread(world, elsewhere).turn('x', 'workspace-write');
  expect(await bridge.error('codex-supervise', { goal: 'g', task: 't', check: 'true' })).toContain('check');
  const writing = { goal: 'g', thread: stranger.id, cwd: elsewhere, sandbox: 'workspace-write' };
  expect(await bridge.error('codex-supervise', writing)).toContain('outside');
  const id = await world.supervise('--thread', stranger.id, '--cwd', elsewhere, '--sandbox=workspace-write');
  expect(await bridge.error('codex-watch', { action: 'reply', id, text: 'go' })).toContain('outside the project');
  expect(await bridge.error('codex-watch', { action: 'ack', id })).toContain('needs "decision"');

  world.addThread({ threadId: thread.turn('x').id, scope: { sandbox: 'danger-full-access' } });
  expect(await bridge.call('codex-supervise', { goal: 'g', thread: thread.id })).toMatchObject({
    sandbox: 'workspace-write',
    warning: expect.stringContaining('lowered'),
  });
});

test('a turn that Tandem started has no say, but for a woken supervisor on its own watch', async () => {
  const { world, thread } = setUp();
  const own = await world.supervise('--thread', thread.turn('x').id);
  const other = await world.supervise('--thread', tuiThread(world).turn('x').id);
  await world.event(own, 1);
  const [nested, woken] = ['1', `wake:${own}`].map((TANDEM_TURN) => ({ env: { TANDEM_TURN } }));
  for (const args of [
    ['handle', own],
    ['reply', own, 'go'],
    ['ack', `${own}-1`, 'complete'],
    ['wait', own],
  ]) {
    expect(await refusal(world, ['watch', ...args], nested)).toContain('cannot delegate');
  }
  expect(await refusal(world, ['watch', 'reply', other, 'go'], woken)).toContain(`woken for watch ${own} alone`);
  const beyond = [
    ['run', '--thread', thread.id, 'go'],
    ['supervise', '--goal=g', 'task'],
    ['watch', 'resume', own],
    ['watch', 'remove', own],
    ['watch', 'service', 'stop'],
  ];
  for (const args of beyond) expect(await refusal(world, args, woken)).toContain('cannot delegate');
  expect((await world.json(['watch', 'handle', own], woken)).event.state).toBe('delivered');
});

test('the wake hook leaves an event to a running wait, tells of a pause, and ends with its host', async () => {
  const { world, thread } = setUp();
  const sessionId = '5e551040-0000-4000-8000-000000000001';
  put(join(world.bin, 'claude'), `#!/bin/sh\necho '[{"sessionId":"${sessionId}"}]'`);
  const host = world.run('sleep', ['100']);
  world.cleanups.push(() => host.kill());
  const env = { CLAUDE_CODE_ENTRYPOINT: 'cli', CLAUDE_CODE_SESSION_ID: sessionId, CLAUDE_PID: `${host.pid}` };
  const listen = () => world.tandem(['watch', 'listen'], { env });
  const isListening = () => existsSync(world.tandemPath('run', 'listeners', `${host.pid}.json`));
  thread.turn('one');
  const watchId = await world.supervise('--thread', thread.id, `--supervisor=claude:${sessionId}`, '--max-wakes=2');
  expect(await listen()).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(`event ${watchId}-1`) });

  const [listening, waiting] = [listen(), world.wait(watchId)];
  await until(() => isListening() && filesUnder(world.tandemPath('run', 'waiters')).length > 0);
  thread.turn('two');
  expect(await waiting).toBe(`${watchId}-2`);
  thread.turn('three');
  expect(await listening).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/^Tandem: watch \w+ is paused.*$/),
  });
  expect(await listen()).toMatchObject({ exitCode: 0, stderr: '' });

  await world.ok(['watch', 'resume', watchId]);
  expect((await listen()).stderr).toContain(`event ${watchId}-3`);
  const last = listen();
  await until(isListening);
  host.kill('SIGKILL');
  expect(await last).toMatchObject({ exitCode: 0, stderr: '' });
});
