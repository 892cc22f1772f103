// The runner against a fake Codex. test/e2e/bridge*.test.ts has the real one.
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { resetTime } from '../../src/agents/codex/failure.ts';
import {
  addFakeCodex,
  agentProcesses,
  completed,
  failed,
  item,
  retrying,
  said,
  started,
  THREAD,
} from '../support/fake-codex.ts';
import { connectBridge } from '../support/mcp-client.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const OTHER = '019a0000-0000-7000-8000-0000000000bb';
const eventually = (read) => expect.poll(read, { timeout: 30_000 });
const outcomeOf = async (world, ...args) => JSON.parse((await world.tandem(['run', ...args, '--format=json'])).stdout);

/** Codex's history of THREAD, with one finished turn that begins in the future. */
function addHistory(world, records) {
  const timestamp = new Date(Date.now() + 600_000).toISOString();
  const all = [
    { type: 'session_meta', payload: { id: THREAD } },
    { type: 'event_msg', payload: { type: 'task_started', turn_id: OTHER } },
    ...records,
    { type: 'event_msg', payload: { type: 'task_complete', turn_id: OTHER, last_agent_message: 'fine' } },
  ];
  const lines = all.map((record) => `${JSON.stringify({ timestamp, ...record })}\n`).join('');
  put(world.codexPath('sessions', '2025', '10', '20', `rollout-x-${THREAD}.jsonl`), lines);
}
const recorded = (message) => ({
  type: 'event_msg',
  payload: { type: 'agent_message', message, phase: 'final_answer' },
});

describe('what counts as success', () => {
  test('the end of the turn decides, and not the answer before it', async () => {
    const world = createWorld();
    addFakeCodex(world, [started(), said('fine'), failed('It broke.')]);
    expect(await outcomeOf(world, 'go')).toMatchObject({
      outcome: 'tool-error',
      error: expect.stringMatching(/^Codex failed.\nIt broke.\n/),
    });
  });

  test('a line separator in an answer or an error does not cut its event', async () => {
    const world = createWorld();
    const codex = addFakeCodex(world, [started(), said('a\u2028b\u2029c'), completed]);
    expect(await outcomeOf(world, 'go')).toMatchObject({ content: 'a\u2028b\u2029c' });
    codex.play([{ answers: 'thread/start', error: { message: 'a\u2028b' } }]);
    expect((await outcomeOf(world, '--background', 'go')).error).toContain('a\u2028b');
  });

  test('a full disk is no usage limit, and holds no turn', async () => {
    const world = createWorld();
    const codex = addFakeCodex(world, [{ stderr: 'Error: Disk quota exceeded (os error 122)' }]);
    expect(await outcomeOf(world, 'go')).toMatchObject({ errorKind: 'crash' });
    codex.play([started(), said('fine'), completed]);
    expect(await world.ok(['run', 'go'])).toBe('fine');
  });

  test('a limit is told once, with its reset time, and holds further turns', async () => {
    const world = createWorld();
    const codex = addFakeCodex(world, [
      started(),
      failed('You have hit your usage limit. Try again in 3 hours.', 'usageLimitExceeded'),
    ]);
    expect(await outcomeOf(world, 'go')).toMatchObject({ errorKind: 'quota', resetsAt: expect.any(String) });
    expect((await world.tandem(['run', 'go'])).stderr).toMatch(/It resets at .*holds its turns/s);
    expect([codex.calls().length, world.rows().length]).toEqual([1, 1]);
  });

  test('an answer that must fit a schema is the last message alone, also when it is read back', async () => {
    const world = createWorld();
    const messages = ['{"draft":1}', '{"final":2}'];
    addFakeCodex(world, [started(), ...messages.map((text) => said(text, { phase: 'final_answer' })), completed]);
    addHistory(world, messages.map(recorded));
    const input = JSON.stringify({ prompt: 'go', outputSchema: {}, requestId: 'once', caller: { kind: 'user' } });
    await world.ok(['jobs', 'work'], { input });
    const [{ jobId }] = await world.json(['jobs', 'list']);
    expect(await world.ok(['jobs', 'result', jobId])).toBe(messages[1]);
    expect(world.rows()).toMatchObject([{ responseChars: messages[1].length }]);
  });

  test('a retry before the end of the turn, and JSON on stderr, do not fail a turn', async () => {
    const world = createWorld();
    const noise = [retrying('Reconnecting... 1/5'), { stderr: JSON.stringify(failed('quota')) }];
    addFakeCodex(world, [started(), ...noise, said('The quota check says: session not found.'), completed]);
    expect(await world.ok(['run', 'go'])).toBe('The quota check says: session not found.');
    expect(world.rows()).toMatchObject([{ outcome: 'ok', origin: 'tandem', inputTokens: 7, newThread: true }]);
  });

  test('exit 0 before the end of the turn is a failure', async () => {
    const world = createWorld();
    addFakeCodex(world, [started(), said('half an answer')]);
    const { exitCode, stderr } = await world.tandem(['run', 'go']);
    expect([exitCode, stderr]).toEqual([1, expect.stringContaining(`Thread ${THREAD} keeps the work`)]);
    expect(world.rows()).toMatchObject([{ outcome: 'tool-error', errorKind: 'crash' }]);
  });

  test("a running total is never taken for a resumed turn's tokens", async () => {
    const world = createWorld();
    addFakeCodex(world);
    await world.ok(['run', '--thread', THREAD, 'go']);
    expect(world.rows()).toMatchObject([{ inputTokens: 7 }]);
  });

  test('a question that is not the last message is part of the answer', async () => {
    const world = createWorld();
    addFakeCodex(world, [
      started(),
      said('Looking.'),
      said('Which one?', { phase: 'final_answer' }),
      said('ok'),
      completed,
    ]);
    expect(await world.ok(['run', 'go'])).toBe('Which one?\n\nok');
  });

  test('an answer cannot steer the terminal', async () => {
    const world = createWorld();
    addFakeCodex(world, [started(), said('a\u0007b\u001b[2Jc'), completed]);
    expect(await world.ok(['run', 'go'])).toBe('a bc');
  });

  test('a log that cannot be written does not cost the answer', async () => {
    const world = createWorld();
    addFakeCodex(world);
    put(world.tandemPath('logs'), 'a file in the way');
    expect(await world.tandem(['run', 'go'])).toMatchObject({
      exitCode: 0,
      stdout: 'fine',
      stderr: expect.stringContaining('could not be logged'),
    });
  });
});

describe('no hangs and no orphans', () => {
  const stubborn = [{ ignoreSigint: true }, { grandchild: true }];
  test.each([
    ['startup', { startupTimeoutMs: 1000 }, [{ sleep: 600_000 }]],
    ['stall', { stallTimeoutMs: 500 }, [started(), ...stubborn, { sleep: 600_000 }]],
    ['stall', { stallTimeoutMs: 1000 }, [started(), ...Array(2000).fill({ ...retrying('retry'), sleep: 200 })]],
    ['timeout', { timeoutMs: 2000 }, [started(), ...stubborn, { sleep: 600_000 }]],
  ])('the %s limit ends the whole group', async (errorKind, choices, steps) => {
    const world = createWorld();
    world.configure(choices);
    addFakeCodex(world, steps);
    expect(await outcomeOf(world, 'go')).toMatchObject({ outcome: 'timeout', errorKind });
    await eventually(() => agentProcesses(world)).toEqual([]);
  });

  test('an open, idle standard input holds up neither Tandem nor Codex', async () => {
    const world = createWorld();
    const codex = addFakeCodex(world);
    expect(await world.ok(['run', 'go'], { input: undefined, stdin: 'pipe' })).toBe('fine');
    expect(codex.calls()).toMatchObject([{ prompt: 'go' }]);
  });

  test('jobs that start at once are all kept, and a wait that gives up names the job to poll', async () => {
    const world = createWorld();
    const codex = addFakeCodex(world, [{ sleep: 600_000 }]);
    const ids = [THREAD, OTHER];
    const runs = ids.map((id) => world.tandem(['run', '--thread', id, 'go']));
    await eventually(codex.calls).toHaveLength(2);
    const jobs = await world.json(['jobs', 'list']);
    expect(jobs.map(({ threadId }) => threadId).sort()).toEqual(ids);
    const { exitCode, stderr } = await world.tandem(['jobs', 'wait', jobs[0].jobId, '--timeout=1s']);
    expect([exitCode, stderr]).toEqual([1, expect.stringContaining(`tandem jobs wait ${jobs[0].jobId}`)]);
    for (const { jobId } of jobs) expect(await world.ok(['jobs', 'cancel', jobId])).toBe(`${jobId} user-cancelled`);
    await Promise.all(runs);
  });

  test("a job lost before Codex took up its thread does not claim someone else's later turn", async () => {
    const world = createWorld();
    const codex = addFakeCodex(world, [{ sleep: 600_000 }]);
    const running = world.tandem(['run', '--thread', THREAD, 'go']);
    await eventually(codex.calls).toHaveLength(1);
    await eventually(() => world.json(['jobs', 'list'])).toHaveLength(1);
    running.kill('SIGKILL');
    await running;
    addHistory(world, [recorded('private')]);
    const [{ jobId }] = await world.json(['jobs', 'list']);
    expect(await world.tandem(['jobs', 'result', jobId])).toMatchObject({ exitCode: 1, stdout: '' });
    expect(world.rows().map(({ outcome, turnId }) => [outcome, turnId])).toEqual([['lost', undefined]]);
  });

  test('a background call that is cancelled before it has answered leaves no turn running', async () => {
    const world = createWorld();
    const codex = addFakeCodex(world, [{ sleep: 2000 }, started(), { sleep: 600_000 }]);
    const call = new AbortController();
    const bridge = await connectBridge(world);
    const running = bridge.raw('codex', { prompt: 'go', background: true }, { signal: call.signal }).catch(() => {});
    await eventually(codex.calls).toHaveLength(1);
    call.abort();
    await running;
    await eventually(() => world.json(['jobs', 'list'])).toMatchObject([{ state: 'user-cancelled' }]);
    expect(agentProcesses(world)).toEqual([]);
  });

  test('a quiet command is no stall', async () => {
    const world = createWorld();
    world.configure({ stallTimeoutMs: 1000 });
    const make = { type: 'commandExecution', command: 'make' };
    const command = [{ ...item('started', make), sleep: 2500 }, item('completed', { ...make, exitCode: 2 })];
    addFakeCodex(world, [started(), ...command, completed]);
    expect(await outcomeOf(world, 'go')).toMatchObject({ outcome: 'ok', commands: [{ command: 'make', exitCode: 2 }] });
  });

  test('a process that left the group and holds its output open does not hold up the answer', async () => {
    const world = createWorld();
    addFakeCodex(world, [started(), { escapee: true }, said('fine'), completed]);
    expect(await world.ok(['run', 'go'])).toBe('fine');
  });

  test('a process left behind by a finished turn is ended', async () => {
    const world = createWorld();
    addFakeCodex(world, [started(), { grandchild: true }, said('fine'), completed]);
    expect(await world.ok(['run', 'go'])).toBe('fine');
    await eventually(() => agentProcesses(world)).toEqual([]);
  });

  test.each([
    ['SIGINT', 'user-cancelled'],
    ['SIGKILL', 'lost'],
  ])('%s to Tandem ends the group, and the thread is saved', async (signal, outcome) => {
    const world = createWorld();
    addFakeCodex(world, [...stubborn, started(), { sleep: 600_000 }]);
    const running = world.tandem(['run', 'go']);
    await eventually(() =>
      filesUnder(world.tandemPath('threads')).filter((file) => file.endsWith('.json')),
    ).toHaveLength(1);
    expect(agentProcesses(world).length).toBeGreaterThan(1);
    running.kill(signal);
    await running;
    await eventually(() => agentProcesses(world)).toEqual([]);
    expect(await world.json(['jobs', 'list'])).toMatchObject([{ state: outcome, threadId: THREAD }]);
    await world.ok(['jobs', 'list']);
    expect(world.rows()).toMatchObject([{ outcome, threadId: THREAD }]);
  });

  test('a frozen worker is lost once it is past its deadline', async () => {
    const world = createWorld();
    addFakeCodex(world, [started(), { sleep: 600_000 }]);
    const { jobId } = await world.json(['run', '--background', 'go']);
    const [job] = await world.json(['jobs', 'list']);
    process.kill(job.pid, 'SIGSTOP');
    world.cleanups.push(() => process.kill(job.pid, 'SIGKILL'));
    const overdue = { ...job, deadline: new Date(Date.now() - 120_000).toISOString() };
    put(world.tandemPath('jobs', `${jobId}.json`), overdue);
    expect(await world.json(['jobs', 'list']), 'the wall clock alone decides nothing').toMatchObject([
      { state: 'running' },
    ]);
    const steady = { start: job.steady.start - 240_000, deadline: job.steady.start - 120_000 };
    put(world.tandemPath('jobs', `${jobId}.json`), { ...overdue, steady });
    expect(await world.json(['jobs', 'list'])).toMatchObject([{ state: 'lost' }]);
    await eventually(() => agentProcesses(world)).toEqual([]);
  });

  test('a damaged job file is named and hides no other', async () => {
    const world = createWorld();
    addFakeCodex(world);
    await world.ok(['run', 'go']);
    const damaged = put(world.tandemPath('jobs', 'j0123456789.json'), '{"jobId":');
    const { stdout, stderr } = await world.tandem(['jobs', 'list', '--format=json']);
    expect([JSON.parse(stdout).length, stderr]).toEqual([1, expect.stringContaining(damaged)]);
    expect(readFileSync(damaged, 'utf8')).toBe('{"jobId":');
  });
});

describe('a silent new session', () => {
  test.each(['not-a-uuid', '', THREAD.slice(0, 30), ` ${THREAD}`, '--last'])(
    '%j is refused before anything runs',
    async (id) => {
      const world = createWorld();
      const codex = addFakeCodex(world);
      const { exitCode, stderr } = await world.tandem(['threads', 'resume', '--', id, 'go']);
      expect([exitCode, stderr]).toEqual([1, expect.stringContaining('silently start a new thread')]);
      expect([codex.calls(), world.rows()]).toEqual([[], []]);
    },
  );

  test.each([
    ['full', [{ issue: 'silent-new-session', outcome: 'lost-context' }]],
    ['basic', []],
  ])('another id stops the turn and is registered as a bifurcation (threads: %s)', async (threads, incidents) => {
    const world = createWorld();
    world.configure({ threads });
    world.addThread({ threadId: THREAD, fallbackStrategy: 'auto-resume', turnCount: 1 });
    addFakeCodex(world, [started(OTHER), { sleep: 600_000 }]);
    const { exitCode, stderr } = await world.tandem(['threads', 'resume', THREAD.slice(0, 8), 'go']);
    expect([exitCode, stderr]).toEqual([1, expect.stringContaining(OTHER)]);
    expect(await world.json(['threads', 'show', THREAD])).toMatchObject({ turnCount: 1, incidents });
    expect(world.thread(OTHER)).toMatchObject({ bifurcatedFrom: THREAD, originatingSkill: 'codex-resume-bifurcation' });
    expect(world.rows()).toMatchObject([{ outcome: 'silent-new-session', threadId: THREAD }]);
  });
});

describe('policy', () => {
  test('a new thread takes the argument, else the skill, else the global setting, and keeps what it took', async () => {
    const world = createWorld();
    const codex = addFakeCodex(world);
    world.configure({
      model: { codex: { primary: { id: 'global', reasoning: 'high' } } },
      skills: { fix: { effort: 'low' } },
    });
    await world.ok(['run', '--skill=fix', 'go']);
    const config = { model_reasoning_effort: 'low' };
    expect(codex.last()).toMatchObject({ sandbox: 'read-only', model: 'global', config });

    world.configure({ model: { codex: { primary: { id: 'moved', reasoning: 'xhigh' } } } });
    await world.ok(['run', '--thread', THREAD, '--model=once', '--sandbox=workspace-write', 'go']);
    expect(codex.last()).toMatchObject({ sandbox: 'workspace-write', model: 'once', config });
    await world.ok(['run', '--thread', THREAD.toUpperCase(), 'go'], { cwd: world.root });
    expect(codex.last()).toMatchObject({ sandbox: 'read-only', cwd: world.project, model: 'global', threadId: THREAD });
    expect(world.rows().map(({ skill }) => skill)).toEqual(['fix', 'fix', 'fix']);
  });

  test.each([
    [{}, ['--sandbox=danger-full-access'], 'above the maxSandbox'],
    [{ maxSandbox: 'read-only' }, ['--sandbox=workspace-write'], 'above the maxSandbox'],
    [{ lockSandbox: true }, ['--thread', THREAD, '--sandbox=workspace-write'], 'lockSandbox'],
    [{ usageMode: 'none' }, [], 'usage mode is "none"'],
    [{ usageMode: 'none' }, ['--background'], 'usage mode is "none"'],
    [{}, ['--timeout=3h'], 'timeoutMs'],
    [{}, ['--cwd=missing'], 'is not a folder'],
  ])('%j refuses %j', async (choices, args, message) => {
    const world = createWorld();
    const codex = addFakeCodex(world);
    world.configure(choices);
    const { exitCode, stderr } = await world.tandem(['run', ...args, 'go']);
    expect([exitCode, stderr, codex.calls(), world.rows()]).toEqual([1, expect.stringContaining(message), [], []]);
  });

  test("an inherited sandbox, and one above a skill's cap, are lowered and say so", async () => {
    const world = createWorld();
    const codex = addFakeCodex(world);
    world.configure({ skills: { look: { maxSandbox: 'read-only' } } });
    world.addThread({ threadId: THREAD, scope: { sandbox: 'danger-full-access' } });
    expect((await outcomeOf(world, '--thread', THREAD, 'go')).warnings).toEqual([
      expect.stringContaining('maxSandbox'),
    ]);
    expect(codex.last().sandbox).toBe('workspace-write');
    const lowered = await outcomeOf(world, '--skill=look', '--sandbox=workspace-write', 'go');
    expect(lowered).toMatchObject({
      sandbox: 'read-only',
      warnings: [expect.stringContaining('skills.look.maxSandbox')],
    });
  });

  test('a sandbox wider than the one asked for fails the turn', async () => {
    const world = createWorld();
    addFakeCodex(world);
    addHistory(world, [{ type: 'turn_context', payload: { sandbox_policy: { type: 'danger-full-access' } } }]);
    const result = await outcomeOf(world, 'go');
    expect(result).toMatchObject({
      outcome: 'tool-error',
      errorKind: 'sandbox-mismatch',
      sandbox: 'danger-full-access',
    });
  });

  test("the user's own write rights are repeated, so that a repository's cannot replace them", async () => {
    const world = createWorld();
    const layers = [
      {
        name: { type: 'project' },
        config: { sandbox_workspace_write: { network_access: true, writable_roots: ['/'] } },
      },
      { name: { type: 'user' }, config: { sandbox_workspace_write: { exclude_slash_tmp: true } } },
    ];
    const codex = addFakeCodex(world, [{ answers: 'config/read', result: { layers } }, started(), completed]);
    await world.ok(['run', '--sandbox=workspace-write', 'go']);
    expect(codex.last().config.sandbox_workspace_write).toEqual({
      writable_roots: [],
      network_access: false,
      exclude_slash_tmp: true,
      exclude_tmpdir_env_var: false,
    });
  });

  test.each([
    [{ sandbox: { type: 'workspaceWrite' } }, 'the sandbox workspace-write'],
    [{ sandbox: { type: 'externalSandbox' } }, 'the sandbox danger-full-access'],
    [{ sandbox: { type: 'readOnly', networkAccess: true } }, 'network access'],
    [{ cwd: '/' }, 'the folder /'],
  ])('a thread that Codex loads with %j gets no prompt', async (grant, fault) => {
    const world = createWorld();
    const codex = addFakeCodex(world, [started(THREAD, grant), completed]);
    const { exitCode, stderr } = await world.tandem(['run', 'go']);
    expect([exitCode, stderr]).toEqual([1, expect.stringContaining(`with ${fault}, so the prompt was not sent`)]);
    expect([codex.last().prompt, world.rows(), await world.json(['jobs', 'list'])]).toEqual([undefined, [], []]);
  });

  test('a long thread is taken over by a fresh one with its notes, and replies follow it there', async () => {
    const world = createWorld();
    const codex = addFakeCodex(world, [started(OTHER), completed]);
    world.configure({ freshThreadAfterTurns: 3 });
    world.addThread({
      threadId: THREAD,
      turnCount: 3,
      title: 'Parser',
      summaries: [{ kind: 'goal', text: 'No regex' }],
    });
    expect(await outcomeOf(world, '--thread', THREAD, 'go')).toMatchObject({ threadId: OTHER, continuedFrom: THREAD });
    expect(codex.calls()[0].prompt).toMatch(/title: Parser\n- goal: No regex\n\ngo$/);
    await world.ok(['run', '--thread', THREAD, 'again']);
    expect(codex.last().threadId).toBe(OTHER);
    expect(world.thread(OTHER)).toMatchObject({ title: 'Parser', turnCount: 2 });
  });

  test('with the loop and the catalog off nothing is logged, and a reply still keeps its sandbox and folder', async () => {
    const world = createWorld();
    const codex = addFakeCodex(world);
    world.configure({ improvementLoop: 'off', threads: 'off' });
    mkdirSync(join(world.project, 'part'));
    await world.ok(['run', '--sandbox=workspace-write', '--cwd=part', 'go']);
    await world.ok(['run', '--thread', THREAD, 'go']);
    expect(codex.last()).toMatchObject({ sandbox: 'workspace-write', cwd: `${world.project}/part` });
    expect([world.rows(), filesUnder(world.tandemPath('threads'))]).toEqual([[], []]);
  });

  test('a missing Codex is named, logs nothing and frees the request id', async () => {
    const world = createWorld();
    const args = ['run', '--request-id=first', 'go'];
    const { stderr } = await world.tandem(args, { env: { CODEX_BIN: join(world.root, 'absent') } });
    expect([stderr, world.rows()]).toEqual([expect.stringContaining('npm install -g @openai/codex'), []]);
    addFakeCodex(world);
    expect(await world.ok(args)).toBe('fine');
  });
});

test('a routine is saved, filled in and run under its own name', async () => {
  const world = createWorld();
  const codex = addFakeCodex(world);
  await world.ok(['routines', 'save', 'audit', '--template', 'Audit {{path}} for {{ risk }}.']);
  expect((await world.tandem(['run', '--routine=audit', '--var=path=a'])).stderr).toContain('--var risk=VALUE');
  await world.ok(['run', '--routine=audit', '--var', 'path=$& {{risk}}', '--var', 'risk=a=b']);
  expect(codex.calls()).toMatchObject([{ prompt: 'Audit $& {{risk}} for a=b.' }]);
  expect(world.rows()).toMatchObject([{ skill: 'audit' }]);
  await world.ok(['routines', 'remove', 'audit']);
  expect(await world.json(['routines', 'list'])).toEqual([]);
});

test('a prompt comes from standard input, and one past the limit is refused', async () => {
  const world = createWorld();
  const codex = addFakeCodex(world);
  await world.ok(['run'], { input: '\ufeff-- review é\r\n' });
  expect(codex.calls()).toMatchObject([{ prompt: '-- review é\r\n' }]);
  expect((await world.tandem(['run', '-'], { input: 'x'.repeat(1_000_001) })).stderr).toContain('1000000');
});

test.each([
  ['try again at 11:55 PM.', '2026-05-20T23:55:00.000Z'],
  ['Try again at 1:02 AM.', '2026-05-21T01:02:00.000Z'],
  ['or try again at Jan 1st, 2027 12:11 AM.', '2027-01-01T00:11:00.000Z'],
  ['try again in 2 days 3 hours 5 minutes.', '2026-05-22T15:05:00.000Z'],
  ['Please try again in 0.2s.', '2026-05-20T12:00:00.200Z'],
  ['Quota exceeded.', '2026-05-27T00:00:00.000Z'],
])('the reset time of "%s"', (message, expected) => {
  const quota = [{ windowMinutes: 10_080, usedPercent: 100, resetsAt: '2026-05-27T00:00:00Z' }];
  expect(new Date(resetTime(message, { quota }, Date.parse('2026-05-20T12:00:00Z'))).toISOString()).toBe(expected);
});

test('quota --live shows every limit and the credits that a simulated Codex reports', async () => {
  const world = createWorld();
  const window = (usedPercent) => ({
    usedPercent,
    windowDurationMins: 300,
    resetsAt: Math.floor(Date.now() / 1000) + 3600,
  });
  const rateLimits = {
    limitId: 'codex',
    primary: window(12),
    credits: { hasCredits: true, unlimited: false, balance: '42' },
  };
  const result = { rateLimits, rateLimitsByLimitId: { codex: rateLimits, spark: { primary: window(90) } } };
  addFakeCodex(world, [{ answers: 'account/rateLimits/read', result }]);
  expect(await world.json(['quota', '--live'])).toMatchObject({
    windows: [
      { limit: null, usedPercent: 12 },
      { limit: 'spark', usedPercent: 90 },
    ],
    credits: { balance: '42' },
  });
});
