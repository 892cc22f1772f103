// Waking the real Claude Code and the real Codex as supervisors. Their models are scripted.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { jobIdFor } from '../../src/runner/job.ts';
import { acquireLock } from '../../src/system/lock.ts';
import { wakeRequestId } from '../../src/workflows/supervise/dispatch.ts';
import { watcherStatus } from '../../src/workflows/supervise/service.ts';
import { AWAIT_SERVER, addClaude, addCodex, CODEX_VERSIONS } from '../support/hosts.ts';
import { installWarm } from '../support/install.ts';
import { put } from '../support/scratch.ts';
import {
  EVENT_ID,
  expectCompleted,
  followUp,
  HELD_COMMAND,
  lastCall,
  newsIn,
  THREE_TURNS,
  WAKE,
  WRITING,
} from '../support/supervisor.ts';
import { until, watchWorld } from '../support/watch.ts';

const SESSION = '5e551040-0000-4000-8000-000000000001';

function wokenClaude(body) {
  const news = newsIn(body);
  const id = news.match(WAKE)?.at(-1).match(EVENT_ID)[0];
  const input = id ? { action: 'handle', id } : followUp(lastCall(body)?.input ?? {}, news);
  return body.tools?.length && input ? { tool: 'mcp__watch__codex-watch', input } : undefined;
}

async function savedClaude(world, script) {
  const claude = await addClaude(world, script);
  await claude.run(['-p', '--session-id', SESSION], { input: 'hello', reject: true });
  claude.requests.length = 0;
  /** Each wake that entered the session, as its model last saw it. */
  const wakes = () =>
    JSON.stringify(claude.requests.findLast(({ body }) => body.tools?.length)?.body.messages ?? '').match(WAKE) ?? [];
  return { ...claude, wakes, flag: `--supervisor=claude:${SESSION}` };
}

test('a saved Claude Code session takes a task through two follow-ups to complete, with one tool', async () => {
  const world = watchWorld();
  await addCodex(world, { script: THREE_TURNS });
  const claude = await savedClaude(world, wokenClaude);
  await installWarm(world);
  const watchId = await world.supervise(claude.flag, ...WRITING, 'secret task');
  await expectCompleted(world, watchId);

  expect(world.stored(watchId).events.map(({ check }) => check.exitCode)).toEqual([1, 1, 0]);
  expect(claude.wakes()).toEqual([1, 2, 3].map((number) => `Tandem: event ${watchId}-${number}`));
  const turns = claude.requests.filter(({ body }) => body.tools?.length).map(({ body }) => body);
  const offered = new Set(turns.flatMap(({ tools }) => tools.map(({ name }) => name)));
  // Claude Code's own stand-in for tools that are not loaded, which cannot be called.
  offered.delete('DeferredToolPlaceholder');
  expect([...offered]).toEqual(['mcp__watch__codex-watch']);
  expect(JSON.stringify(turns[0].messages)).not.toMatch(/secret|the tests pass/);
  expect(
    await world.query("SELECT count(*) AS turns, count(DISTINCT threadId) AS threads FROM turns WHERE agent = 'codex'"),
  ).toEqual([{ turns: 3, threads: 1 }]);
});

test('a live Claude Code does the same through the skill and a background wait, and is never resumed', async () => {
  const world = watchWorld();
  await addCodex(world, { script: THREE_TURNS.map((step) => ({ ...step, delayMs: 1500 })) });
  let events = 0;
  const claude = await addClaude(world, (body) => {
    if (!body.tools?.length) return undefined;
    const [all, news, last] = [JSON.stringify(body.messages), newsIn(body), lastCall(body)];
    const watchId = all.match(/watchId\W+(w[0-9a-f]{12})/)?.[1];
    if (!last) {
      const session = all.match(/session: \\"([\w-]{36})/)[1];
      return {
        tool: 'mcp__codex__codex-supervise',
        input: { goal: 'g', task: 'secret', sandbox: 'workspace-write', session },
      };
    }
    if (last.name === 'Bash' && !news.includes('<task-notification>')) return undefined;
    const input =
      last.name === 'Bash' ? { action: 'handle', id: `${watchId}-${++events}` } : followUp(last.input, news);
    if (input) return { tool: 'mcp__codex__codex-watch', input };
    const command = `${all.match(/Run `(\S+ watch wait) WATCH/)[1]} ${watchId}`;
    return last.input.decision === 'complete'
      ? undefined
      : { tool: 'Bash', input: { command, run_in_background: true } };
  });
  await installWarm(world);
  await claude.ask('/codex-supervise make it work', ['Bash', 'mcp__codex__codex-watch']);

  const [{ watchId, supervisor }] = await world.json(['watch', 'list']);
  expect(supervisor.agent).toBe('claude');
  await expectCompleted(world, watchId);
  expect(JSON.stringify(claude.requests)).not.toMatch(WAKE);
  expect(await world.query('SELECT count(*) AS turns FROM turns')).toEqual([{ turns: 3 }]);
});

test.each(CODEX_VERSIONS)('a Codex %s supervisor is left alone while busy, and resumed when idle', async (version) => {
  const world = watchWorld();
  const call = (args) =>
    version === '0.132.0'
      ? { call: { name: 'codex_watch', namespace: 'mcp__watch__', args } }
      : {
          items: [
            {
              type: 'custom_tool_call',
              call_id: `c${codex.requests.length}`,
              name: 'exec',
              input: `text(await tools.mcp__watch__codex_watch(${JSON.stringify(args)}))`,
            },
          ],
        };
  const work = [...THREE_TURNS];
  let last = {};
  const onRequest = ({ body }) => {
    const news = JSON.stringify(body.input.at(-1));
    if (!JSON.stringify(body.input).includes('I supervise')) return codex.enqueue(work.shift());
    if (news.includes('I supervise')) return codex.enqueue({ hang: true });
    const id = news.match(WAKE)?.[0].match(EVENT_ID)[0];
    last = id ? { action: 'handle', id } : followUp(last, news);
    codex.enqueue(last ? call(last) : {});
  };
  const codex = await addCodex(world, { version, onRequest });
  const busy = await world.json(['run', '--background', 'I supervise']);
  const watchId = await world.supervise(`--supervisor=codex:${busy.threadId}`, ...WRITING, 'secret task');
  expect(await world.event(watchId, 1, ({ reason }) => reason)).toMatchObject({ state: 'pending', wakes: 0 });
  await world.ok(['jobs', 'cancel', busy.jobId]);
  await expectCompleted(world, watchId);
});

test('a Codex supervisor whose lock was left by a crash is resumed, and not sent a message that nobody takes', async () => {
  const world = watchWorld();
  const codex = await addCodex(world);
  const { threadId } = await world.json(['run', 'I supervise']);
  put(world.codexPath('thread-writer-locks', `${threadId}.lock`), '');
  const watchId = await world.supervise(`--supervisor=codex:${threadId}`, 'task');
  await world.event(watchId, 1, ({ state }) => state === 'delivered');
  expect(JSON.stringify(codex.requests.at(-1).body.input).match(WAKE)).toHaveLength(1);
});

test('a live Codex follows a task to complete through the installed tools', async () => {
  const world = watchWorld();
  // Tandem's server gets only some of Codex's environment, and the task's turns must work with that.
  const script = `
    const call = async (tool, input) => (await tools['mcp__claude__codex_' + tool](input)).structuredContent;
    const { watchId } = await call('supervise', { goal: 'g', task: 'secret', sandbox: 'workspace-write' });
    for (let isDone = false; !isDone; ) {
      const { eventId: id } = await call('watch', { action: 'wait', id: watchId });
      isDone = (await call('watch', { action: 'handle', id })).preview === 'finished';
      if (!isDone) await call('watch', { action: 'reply', id, text: 'Not yet' });
      await call('watch', { action: 'ack', id, decision: isDone ? 'complete' : 'rearm' });
    }`;
  const input = `// @exec: {"yield_time_ms": 90000}\n${script}`;
  const codex = await addCodex(world, {
    script: [{ items: [{ type: 'custom_tool_call', call_id: 'c', name: 'exec', input }] }, ...THREE_TURNS],
  });
  await installWarm(world, '--target=codex');
  const approval = 'mcp_servers.claude.tools.codex-supervise.approval_mode="approve"';
  const { stdout } = await codex.run([
    'exec',
    '--json',
    '--skip-git-repo-check',
    ...AWAIT_SERVER,
    '-c',
    approval,
    'follow it',
  ]);

  expect(JSON.stringify(codex.requests[0].body)).toContain('codex-supervise/SKILL.md');
  const [{ watchId, supervisor }] = await world.json(['watch', 'list']);
  expect(supervisor).toEqual({ agent: 'codex', threadId: JSON.parse(stdout.split('\n')[0]).thread_id });
  await expectCompleted(world, watchId);
});

test('killing the watcher at each state of an event loses none and wakes nobody twice', async () => {
  const world = watchWorld();
  await addCodex(world, { script: [{ delayMs: 2000 }] });
  const claude = await savedClaude(world, () => ({ delayMs: 2500 }));
  const gate = put(join(world.project, 'gate'), '');
  const watchId = await world.supervise(claude.flag, '--check=while test -f gate; do sleep 0.1; done', 'task');
  const inState = (number, wanted) => world.event(watchId, number, ({ state }) => state === wanted);
  const revive = () => world.ok(['watch', 'service', 'start']);
  const restart = () => world.killWatcher().then(revive);
  /** Holds an event's wake just before its job is filed. */
  const holdWake = (number) => acquireLock(`job-${jobIdFor(wakeRequestId(`${watchId}-${number}`, 1))}`);

  // Before the event is stored.
  await world.killWatcher();
  await until(() => world.rows().length === 1);
  expect(world.stored(watchId).events).toEqual([]);
  await revive();

  // Pending, with its check running.
  await inState(1, 'pending');
  await restart();
  rmSync(gate);

  // Dispatching, with the supervisor's turn under way.
  await until(() => claude.wakes().length === 1);
  expect(world.stored(watchId).events[0].state).toBe('dispatching');
  await restart();

  await inState(1, 'delivered');
  await restart();
  await world.ok(['watch', 'ack', `${watchId}-1`, 'rearm']);
  await restart();

  // Dispatching, before there is a job. The wake's own process lives, and goes on.
  let release = await holdWake(2);
  await world.ok(['watch', 'reply', watchId, 'two']);
  await inState(2, 'dispatching');
  const workerOf = async (pid) => (await world.run('pgrep', ['-P', `${pid}`, '-f', 'jobs work'])).stdout;
  await until(() => workerOf(watcherStatus().pid));
  await restart();
  await inState(2, 'uncertain');
  await release();
  await inState(2, 'delivered');

  // The same, but that process dies too. Nobody can know, so nothing is sent for a minute, unless someone asks.
  release = await holdWake(3);
  await world.ok(['watch', 'reply', watchId, 'three']);
  await inState(3, 'dispatching');
  const worker = await until(() => workerOf(watcherStatus().pid));
  await world.killWatcher();
  process.kill(Number(worker), 'SIGKILL');
  await release();
  await revive();
  await inState(3, 'uncertain');
  await restart();
  await sleep(2000);
  expect(world.stored(watchId).events[2].state).toBe('uncertain');
  expect(claude.wakes()).toHaveLength(2);
  await world.ok(['watch', 'ack', `${watchId}-3`, 'retry']);
  await inState(3, 'delivered');

  expect(claude.wakes()).toEqual([1, 2, 3].map((number) => `Tandem: event ${watchId}-${number}`));
  expect(world.stored(watchId).events.map(({ state }) => state)).toEqual(['acknowledged', 'delivered', 'delivered']);
}, 240_000);

test('a supervisor that ignored its wake is woken again when the time is up', async () => {
  const world = watchWorld();
  await addCodex(world, { script: [{ text: 'finished' }] });
  let isAttentive = false;
  const claude = await savedClaude(world, (body) => (isAttentive ? wokenClaude(body) : undefined));
  const watchId = await world.supervise(claude.flag, 'task');
  await world.event(watchId, 1, ({ state }) => state === 'delivered');
  isAttentive = true;
  world.ageEvents(watchId, 57_000);
  expect(await world.event(watchId, 1, ({ state }) => state === 'acknowledged')).toMatchObject({ wakes: 2 });
});

test('a session that is open elsewhere is not resumed, and a wake that cannot start is tried again', async () => {
  const world = watchWorld();
  await addCodex(world);
  const claude = await savedClaude(world, []);
  const open = claude.run(
    ['-p', '--resume', SESSION, '--input-format=stream-json', '--output-format=stream-json', '--verbose'],
    { input: undefined },
  );
  await until(async () => (await claude.run(['agents', '--json'])).stdout.includes(SESSION));
  const watchId = await world.supervise(claude.flag, 'task');
  expect((await world.event(watchId, 1, ({ reason }) => reason)).reason).toContain('open in Claude Code');

  const release = await acquireLock(`turn-${SESSION}`);
  open.stdin.end();
  await open;
  expect(await world.event(watchId, 1, ({ misses }) => misses === 2)).toMatchObject({
    reason: expect.stringContaining('in use'),
    wakes: 0,
  });
  expect(claude.wakes()).toEqual([]);
  await release();
  expect(await world.event(watchId, 1, ({ state }) => state === 'delivered')).toMatchObject({ wakes: 1 });
  expect(claude.wakes()).toHaveLength(1);
});

test('a supervisor that is out of quota is not woken again', async () => {
  const world = watchWorld();
  await addCodex(world);
  const error = { status: 400, type: 'invalid_request_error', message: 'Your credit balance is too low' };
  const claude = await savedClaude(world, (body) => (newsIn(body).match(WAKE) ? { error } : undefined));
  const watchId = await world.supervise(claude.flag, 'task');
  expect((await world.event(watchId, 1, ({ state }) => state === 'uncertain')).reason).toContain('quota');
  const requests = claude.requests.length;
  await world.ok(['watch', 'reply', watchId, 'two']);
  expect(await world.event(watchId, 2, ({ reason }) => reason)).toMatchObject({ state: 'pending', wakes: 0 });
  expect(claude.requests).toHaveLength(requests);
});

test('a woken supervisor steers the turn that asked it a question', async () => {
  const world = watchWorld();
  const ask = { call: { name: 'request_user_input_async', args: { questions: [{ title: 'Which one?' }] } } };
  const codex = await addCodex(world, { script: [ask, HELD_COMMAND, { text: 'finished' }] });
  const claude = await savedClaude(world, (body) => {
    const step = wokenClaude(body);
    return step?.input.action === 'reply' ? { ...step, input: { ...step.input, steer: true } } : step;
  });
  const watchId = await world.supervise(claude.flag, 'task');
  await world.event(watchId, 1, ({ state }) => state === 'acknowledged');
  put(join(world.project, 'go'), '');
  await until(() => world.stored(watchId).state === 'complete');
  expect(JSON.stringify(codex.requests.at(-1).body.input).match(/Not yet; go on/g)).toHaveLength(1);
  expect(new Set(world.stored(watchId).events.map(({ turnId }) => turnId)).size).toBe(1);
  expect(world.stored(watchId).receipts[1].state).toBe('handed-over');
  expect(world.everythingStored()).not.toContain('Not yet');
});
