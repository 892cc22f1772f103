import { appendFileSync, readFileSync, rmSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { queryTables } from '../../src/analyze/query.ts';
import { importHistory } from '../../src/import/import.ts';
import { appendRequests, readRequests } from '../../src/log/request-lines.ts';
import { idAt, iso, Rollout, Session, T0, Transcript, toLines } from '../support/history.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const HOUR = 3_600_000;
const rowsOf = async (query) => (await queryTables(query)).rows.map(Object.values);
async function imported(query) {
  await importHistory();
  return rowsOf(query);
}
const TOTALS = `select (select sum(inputTokens + outputTokens) from turns) a, (select sum(inputTokens + outputTokens) from requests) b`;
const total = (tokens) => [[tokens, tokens]];
const remove = (path) => rmSync(path, { recursive: true, force: true });

const call = (rollout, name, input) =>
  rollout.add(
    'response_item',
    name === 'exec'
      ? { type: 'custom_tool_call', name, input }
      : { type: 'function_call', name, arguments: JSON.stringify(input) },
  );
const output = (rollout, bytes) =>
  rollout.add('response_item', { type: 'function_call_output', output: 'x'.repeat(bytes) });

/** Six requests and 6,660 tokens. */
function busyRollout(style = 'records') {
  const rollout = new Rollout({ style });
  rollout.add('world_state', {
    state: { host_skills: { body: '- deploy: a secret recipe (file: /s/deploy/SKILL.md)' } },
  });
  rollout.event('thread_settings_applied', { thread_settings: { service_tier: 'priority' } }).begin();
  output(call(rollout, 'exec_command', { cmd: 'cat /s/deploy/SKILL.md # secret' }), 9000).respond(1000, 10);
  output(call(rollout, 'write_stdin', { chars: '', yield_time_ms: 1000 }).respond(1100, 10), 50);
  output(call(rollout, 'exec', 'await tools.write_stdin({chars: "y"}); await tools.mcp__db__query({})'), 50).respond(
    1200,
    10,
  );
  rollout.respond(1300, 10).add('compacted', { message: 'a secret summary' });
  output(call(rollout, 'wait_agent', { timeout_ms: 30_000 }), 50)
    .respond(1000, 10)
    .end();
  return rollout.turn(1000, 10, { at: T0 + HOUR });
}

/** Four requests and 1,970 tokens, of which 520 are the subagent's. */
function busySession() {
  const session = new Session();
  session.add({ attachment: { type: 'skill_listing', names: ['deploy'] }, type: 'attachment' });
  session.add({
    attachment: { type: 'deferred_tools_delta', addedNames: ['mcp__db__query', 'WebFetch'] },
    type: 'attachment',
  });
  const usage = {
    cache_read_input_tokens: 700,
    cache_creation_input_tokens: 200,
    cache_creation: { ephemeral_1h_input_tokens: 150 },
    speed: 'fast',
  };
  session.prompt().respond(100, 10, {
    usage,
    calls: [
      ['Skill', { skill: 'deploy' }],
      ['Bash', { command: 'cat secret' }],
    ],
  });
  session.result().result('x'.repeat(5000), { is_error: false });
  const child = session.subagent().respond(500, 20);
  session.respond(300, 10, { calls: [['TaskOutput', { timeout: 5000 }]] }).result();
  session.add({ type: 'system', subtype: 'compact_boundary' }).respond(120, 10);
  return { session, child };
}

test.each(['records', 'totals'])(
  "Codex's requests have their tools, polls, outputs and compactions, in a file with %s",
  async (style) => {
    const world = createWorld();
    busyRollout(style).save(world);
    const columns =
      'seq, role, inputTokens, tools, polled, waitMs, afterCompaction, startsContext, largeOutputs, loadedSkills';
    expect(await imported(`select ${columns} from requests`)).toEqual([
      [1, 'main', 1000, ['exec_command', 'Skill(deploy)'], null, null, false, true, [], ['deploy']],
      [
        2,
        'main',
        1100,
        ['write_stdin'],
        'command',
        1000,
        false,
        false,
        [
          {
            tool: 'exec_command',
            bytes: expect.closeTo(9000, -2),
            fullBytes: expect.closeTo(9000, -2),
            isError: false,
          },
        ],
        null,
      ],
      [3, 'main', 1200, ['write_stdin', 'mcp__db__query'], null, null, false, false, [], null],
      [4, 'compaction', 1300, [], null, null, false, false, [], null],
      [5, 'main', 1000, ['wait_agent'], 'subagent', 30_000, true, false, [], null],
      [6, 'main', 1000, [], null, null, false, false, [], null],
    ]);
    expect(
      await rowsOf('select idleMs, serviceTier, contextWindow, model, origin, project from requests where seq = 6'),
    ).toEqual([[HOUR - 8100, 'priority', 258_400, 'model-a', 'direct', '/work/app']]);
    for (const file of filesUnder(world.tandemPath())) expect(readFileSync(file, 'utf8')).not.toContain('secret');
  },
);

test("Claude Code's requests have their cache writes, tools and subagents, and add up to its turn", async () => {
  const world = createWorld();
  const { session, child } = busySession();
  session.save(world);
  put(child.save(world).path(world).replace('.jsonl', '.meta.json'), { agentType: 'Explore' });
  const columns =
    'role, subagent, seq, inputTokens, cacheWriteTokens, cacheWrite1hTokens, outputTokens, tools, polled, largeOutputs, afterCompaction';
  expect(await imported(`select ${columns} from requests order by role, seq`)).toEqual([
    ['main', null, 1, 1000, 200, 150, 10, ['Skill(deploy)', 'Bash'], null, [], false],
    [
      'main',
      null,
      2,
      300,
      0,
      0,
      10,
      ['TaskOutput'],
      'command',
      [{ tool: 'Bash', bytes: 5000, fullBytes: 5000, isError: false }],
      false,
    ],
    ['main', null, 3, 120, 0, 0, 10, [], null, [], true],
    ['subagent', 'Explore', 1, 500, 0, 0, 20, [], null, [], false],
  ]);
  expect(await rowsOf('select serviceTier, loadedMcpServers, loadedSkills, skill from requests limit 1')).toEqual([
    ['fast', ['db'], ['deploy'], 'deploy'],
  ]);
  expect(
    await rowsOf('select agent, origin, threadId, turnId, outcome, inputTokens + outputTokens from turns'),
  ).toEqual([['claude', 'direct', session.id, session.promptId, 'ok', 1970]]);
  for (const file of filesUnder(world.tandemPath())) expect(readFileSync(file, 'utf8')).not.toContain('secret');
});

test("only a model's work is a turn, and only evidence of failure is a failure", async () => {
  const world = createWorld();
  const session = new Session().prompt('<command-name>/model</command-name>').turn(10, 1);
  session
    .prompt()
    .respond(10, 1, { calls: [['Read']] })
    .prompt('[Request interrupted by user]');
  session.prompt().add({
    type: 'assistant',
    isApiErrorMessage: true,
    message: { model: '<synthetic>', content: 'API Error: 529 overloaded' },
  });
  session.save(world);
  const rollout = new Rollout({ at: T0 + HOUR, style: 'totals' })
    .begin()
    .respond(10, 1)
    .end({ last_agent_message: null });
  rollout
    .event('task_started', { turn_id: idAt(rollout.now) })
    .add('compacted', {})
    .save(world);
  await importHistory();
  rollout.end({ last_agent_message: null }).begin().end({ last_agent_message: null }).save(world);
  expect(await imported('select agent, outcome, errorKind from turns')).toEqual([
    ['claude', 'ok', null],
    ['claude', 'user-cancelled', null],
    ['claude', 'tool-error', 'capacity'],
    ['codex', 'ok', null],
    ['codex', 'tool-error', null],
  ]);
});

test("a command in the next session leaves alone the turn whose prompt's id it carries", async () => {
  const world = createWorld();
  const session = new Session().turn(100, 10);
  new Session({ at: T0 + HOUR }).prompt('<command-name>/clear</command-name>', session.promptId).save(world);
  session.save(world);
  expect(await imported('select threadId, outcome, elapsedMs from turns')).toEqual([[session.id, 'ok', 1000]]);
});

test('a companion turn counts once, and its reported cost is spread over its requests', async () => {
  const world = createWorld();
  const session = new Session().prompt().respond(100, 0).respond(300, 0).save(world);
  const ids = { threadId: session.id, turnId: session.promptId };
  world.addRows([
    {
      ts: iso(session.now),
      observer: 'runner',
      origin: 'tandem',
      agent: 'claude',
      ...ids,
      outcome: 'ok',
      inputTokens: 400,
      costUsd: 2,
    },
  ]);
  expect(await imported('select origin, inputTokens, costUsd from turns')).toEqual([['tandem', 400, 2]]);
  expect(await rowsOf('select round(costUsd, 6) from requests')).toEqual([[0.5], [1.5]]);
});

describe('the totals do not depend on how the history arrives', () => {
  const recordOf = () => [...readRequests(iso(T0).slice(0, 10)).values()].sort((a, b) => (a.id < b.id ? -1 : 1));
  const lastRows = (world) => new Map(world.rows().map((row) => [row.toolUseId ?? row.turnId, row]));
  const withCall = () =>
    busySession()
      .session.prompt()
      .respond(5, 5, { calls: [['Bash', { command: 'codex exec "a secret"' }]] })
      .result();

  test.each([
    ['a rollout', () => busyRollout()],
    ['an older rollout', () => busyRollout('totals')],
    ['a rollout with no turn ids', () => busyRollout('bare')],
    ['a transcript', withCall],
  ])(
    '%s read in pieces, cut at any byte, gives what it gives when read whole',
    async (_, make) => {
      const world = createWorld();
      const source = make().save(world);
      const path = source.path(world);
      const bytes = readFileSync(path);
      await importHistory();
      const whole = [recordOf(), lastRows(world)];
      const property = fc.asyncProperty(
        fc.array(fc.nat(bytes.length), { minLength: 2, maxLength: 7 }),
        async (cuts) => {
          for (const place of ['logs', 'requests', 'cache']) remove(world.tandemPath(place));
          put(path, '');
          let from = 0;
          for (const to of [...cuts.sort((a, b) => a - b), bytes.length]) {
            appendFileSync(path, bytes.subarray(from, to));
            from = to;
            expect((await importHistory()).summary.skippedLines).toBe(0);
            for (const file of filesUnder(world.tandemPath('cache')))
              expect(readFileSync(file, 'utf8')).not.toContain('secret');
          }
          expect([recordOf(), lastRows(world)]).toEqual(whole);
        },
      );
      await fc.assert(property, { numRuns: 10, seed: 15 });
    },
    60_000,
  );

  test('any order of files and imports, with or without the cache, counts each request once', async () => {
    const world = createWorld();
    const { session, child } = busySession();
    session.nest(child, 1);
    const parent = new Rollout({ style: 'totals' }).turn(1000, 0);
    const old = new Rollout({ style: 'bare' }).turn(3000, 0).turn(400, 0);
    const slowFork = (later, tokens) => {
      const fork = old.fork({ at: old.now + later });
      for (const record of fork.records.slice(1)) record.timestamp = iso(fork.createdAt + 5000);
      return fork.turn(tokens, 0, { at: fork.createdAt + HOUR });
    };
    const forks = [slowFork(1000, 50), slowFork(2000, 6)];
    const files = [
      session,
      child,
      session.fork().turn(7, 0),
      parent,
      parent.subagent({ copies: true }).turn(20, 0),
      old,
      ...forks,
    ];
    for (const fork of forks) fork.save(world);
    expect(await imported(TOTALS)).toEqual(total(3456));

    const arrivals = fc.tuple(fc.shuffledSubarray(files, { minLength: files.length }), fc.infiniteStream(fc.nat(2)));
    const property = fc.asyncProperty(arrivals, async ([order, steps]) => {
      for (const path of [world.tandemPath(), world.codexPath(), world.claudePath()]) remove(path);
      for (const file of order) {
        file.save(world);
        const step = steps.next().value;
        if (step > 0) await importHistory();
        if (step > 1) remove(world.tandemPath('cache'));
      }
      expect(await imported(TOTALS)).toEqual(total(1977 + 1020 + 3456));
    });
    await fc.assert(property, { numRuns: 15, seed: 15 });
  }, 60_000);

  test('a second reading adds no line, and the record outlives the files and the cache', async () => {
    const world = createWorld();
    const { session, child } = busySession();
    for (const file of [session.nest(child, 1), child, busyRollout()]) file.save(world);
    await importHistory();
    const stored = () =>
      ['requests', 'logs'].flatMap((place) =>
        filesUnder(world.tandemPath(place)).map((file) => readFileSync(file, 'utf8')),
      );
    const before = stored();
    remove(world.tandemPath('cache'));
    await importHistory();
    expect(stored()).toEqual(before);
    for (const path of [world.tandemPath('cache'), world.codexPath(), world.claudePath()]) remove(path);
    expect(await imported(TOTALS)).toEqual(total(1970 + 6660));
  });

  test('what an earlier release made of a request is corrected once', async () => {
    const world = createWorld();
    const { session, child } = busySession();
    for (const file of [session.nest(child, 1), child, busyRollout()]) file.save(world);
    await importHistory();
    const right = recordOf();
    const [path] = filesUnder(world.tandemPath('requests'));
    const misread = right.filter(({ seq }) => seq === 2);
    appendRequests(
      misread.map((request) => ({
        ...request,
        tools: ['one', 'two'],
        source: { ...request.source, role: 'compaction' },
        usage: { ...request.usage, outputTokens: 5000 },
      })),
    );
    const progress = world.tandemPath('cache', 'import', 'files.json');
    put(progress, readFileSync(progress, 'utf8').replace(/"readers":\d+,/, ''));
    await importHistory();
    expect(recordOf()).toEqual(right);
    const corrected = readFileSync(path, 'utf8');
    remove(world.tandemPath('cache'));
    expect(await imported(TOTALS)).toEqual(total(1970 + 6660));
    expect(readFileSync(path, 'utf8')).toBe(corrected);
  });

  test('a record that was cut off, or that a first release never wrote, is made whole', async () => {
    const world = createWorld();
    busyRollout().save(world);
    await importHistory();
    const [record] = filesUnder(world.tandemPath('requests'));
    put(record, readFileSync(record).subarray(0, 700));
    expect(await imported(TOTALS)).toEqual(total(6660));
    remove(world.tandemPath('requests'));
    expect(await imported(TOTALS)).toEqual(total(6660));
  });

  test('a reader that resumes sees only what was appended', async () => {
    const world = createWorld();
    const rollout = busyRollout().save(world);
    const path = rollout.path(world);
    await importHistory();
    // Whoever read the start again would find it damaged.
    put(path, `?${readFileSync(path, 'utf8').slice(1)}`);
    rollout.records = [];
    appendFileSync(path, toLines(rollout.turn(5, 0).records));
    expect((await importHistory()).summary).toMatchObject({
      added: { turns: 1, requests: 1 },
      skippedLines: 0,
      problems: [],
    });
  });
});

test('requests of a period when logging was off are in no file', async () => {
  const world = createWorld();
  const session = new Session().turn(100, 0);
  session.now += 2 * HOUR;
  const hidden = session.turn(20, 0).save(world).promptId;
  world.configure({}, { loggingOff: [{ from: iso(T0 + HOUR), to: iso(T0 + 3 * HOUR) }] });
  expect(await imported(TOTALS)).toEqual(total(100));
  for (const file of filesUnder(world.tandemPath())) expect(readFileSync(file, 'utf8')).not.toContain(hidden);
  session.now += 2 * HOUR;
  session.turn(3, 0).save(world);
  expect(await imported(TOTALS)).toEqual(total(103));
  await importHistory({ includeOff: true });
  expect(await imported(TOTALS)).toEqual(total(123));
});

describe('a command that does not show its delegation', () => {
  const origins = "select origin, skill from turns where agent = 'codex'";

  test('has the headless turns that ran inside it, in its folder, even if they turn up later', async () => {
    const world = createWorld();
    const session = new Session().prompt('<command-message>x</command-message><command-name>/audit</command-name>');
    session.respond(1, 1, { calls: [['Bash', { command: './second-opinion.sh' }]] });
    const at = session.now + 500;
    session.now += 60_000;
    session.result().save(world);
    await importHistory();
    const metas = [{}, {}, { source: 'cli' }, { cwd: '/work/other' }];
    for (const [index, meta] of metas.entries()) new Rollout({ at: at + index, ...meta }).turn(1, 0).save(world);
    new Rollout({ at: session.now - 100 }).begin().respond(1, 0).respond(1, 0).end().save(world);
    expect(await imported(origins)).toEqual([
      ['shell', 'audit'],
      ['shell', 'audit'],
      ...Array(3).fill(['direct', null]),
    ]);
    remove(world.tandemPath('cache'));
    expect((await importHistory()).summary).toMatchObject({
      added: { delegations: 0 },
      updated: 0,
      found: { delegations: 2 },
    });
  });

  test('is found in PowerShell too, as is one that does', async () => {
    const world = createWorld();
    const session = new Session().prompt();
    for (const command of ['.\\second-opinion.ps1', "& codex exec 'a secret prompt'", 'Start-Sleep -Seconds 5']) {
      session.respond(1, 1, { calls: [['PowerShell', { command }]] });
      if (!command.includes('Sleep')) new Rollout({ at: session.now + 500 }).turn(1, 0).save(world);
      session.now += 60_000;
      session.result();
    }
    session.save(world);
    expect(await imported("select origin, tool from turns where agent = 'codex'")).toEqual(
      Array(2).fill(['shell', 'PowerShell']),
    );
    expect(await rowsOf('select waitMs from requests where polled is not null')).toEqual([[5000]]);
  });

  test('has a turn that its output names, but not one from a log that it prints', async () => {
    const world = createWorld();
    const [earlier, elsewhere] = [T0 - HOUR, T0 + 100].map((at) =>
      new Rollout({ at, cwd: '/work/other' }).turn(1, 0).save(world),
    );
    const banner = ({ id }) => `--------\nworkdir: /work/other\nsession id: ${id}\n--------\n`;
    const transcript = new Transcript().bash(T0, 'make review').result(T0 + 5000, banner(elsewhere));
    transcript
      .bash(T0 + 6000, 'cat old.log')
      .result(T0 + 6100, banner(earlier))
      .save(world);
    expect(await imported(origins)).toEqual([
      ['direct', null],
      ['shell', null],
    ]);
  });
});
