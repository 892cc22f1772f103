import { appendFileSync, mkdirSync, readFileSync, rmSync, utimesSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { queryTables } from '../../src/analyze/query.ts';
import { importHistory } from '../../src/import/import.ts';
import { appendRequests, readRequests } from '../../src/log/request-lines.ts';
import { totalTokens } from '../../src/log/row.ts';
import { listRequestFiles } from '../../src/log/store.ts';
import { idAt, iso, Rollout, Session, T0, Transcript, toLines } from '../support/history.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const HOUR = 3_600_000;
const RECORDINGS = join(import.meta.dirname, '../../fixtures/histories');
const remove = (path) => rmSync(path, { recursive: true, force: true });
const rowsOf = async (query) => (await queryTables(query)).rows.map(Object.values);
async function imported(query) {
  await importHistory();
  return rowsOf(query);
}

const TURN = `{turnId: turnId, toolUseId: toolUseId, threadId: threadId, newThread: newThread, origin: origin, skill: skill,
  frontEnd: frontEnd, startedAt: startedAt, ts: ts, outcome: outcome, model: model, subagent: subagent, tokens: inputTokens + outputTokens}`;
function record() {
  const requests = listRequestFiles().flatMap(({ day }) => [...readRequests(day).values()]);
  const counted = requests.filter(({ usage }) => totalTokens(usage) > 0);
  return JSON.parse(JSON.stringify(counted.sort((a, b) => a.time - b.time || (a.id < b.id ? -1 : 1))));
}
const result = async () => ({
  turns: await imported(`select ${TURN}::varchar from turns order by all`),
  requests: record(),
});

function recordings(world, agent) {
  const folder = join(RECORDINGS, agent);
  return filesUnder(folder).map((file) => [world[`${agent}Path`](relative(folder, file)), readFileSync(file)]);
}
const filesOf = (world, sources) => sources.map((source) => [source.path(world), Buffer.from(toLines(source.records))]);

/** A fork whose copy took so long to write that only its relatives' totals tell where it ends. */
function slowFork(parent, later, tokens) {
  const fork = parent.fork({ at: parent.now + later });
  for (const record of fork.records.slice(1)) record.timestamp = iso(fork.createdAt + 5000);
  return fork.turn(tokens, 0, { at: fork.createdAt + HOUR });
}

function codexFamilies(world) {
  const parent = new Rollout({ style: 'totals' }).turn(1000, 0).begin().respond(100, 0);
  const child = parent.subagent({ copies: true }).begin().respond(20, 0);
  const grandchild = child.subagent().turn(3, 0).turn(4, 0);
  child.respond(21, 0).end();
  parent.respond(200, 0).respond(300, 0).respond(400, 0).end().turn(500, 0);
  const old = new Rollout({ at: T0 + HOUR, style: 'bare' }).turn(3000, 0).turn(400, 0);
  const forks = [slowFork(old, 1000, 50), slowFork(old, 2000, 6), old.fork().turn(7, 0)];
  return filesOf(world, [parent, child, grandchild, old, ...forks]);
}

function claudeFamilies(world) {
  const session = new Session().turn(100, 10);
  session.prompt().respond(200, 10, { calls: [['Task'], ['Read']] });
  const child = session.subagent().respond(30, 3, { calls: [['Read']] });
  child.result().respond(40, 4);
  session.nest(child, 3).result().result().respond(300, 10);
  const fork = session.fork().turn(7, 0);
  const forkOfFork = fork.fork().turn(8, 0);
  const skill = session.prompt('<command-name>/audit</command-name>').subagent().respond(50, 5);
  const meta = [child.path(world).replace('.jsonl', '.meta.json'), Buffer.from('{"agentType":"Explore"}')];
  return [...filesOf(world, [session.turn(400, 10), child, skill, fork, forkOfFork]), meta];
}

/** Calls that run side by side in one folder, so that part of the evidence pairs them wrongly. */
function rivalCalls(world) {
  const rollouts = [
    new Rollout({ at: T0 + 1500 }).turn(1, 0, { prompt: 'first' }),
    new Rollout({ at: T0 + 2500 }).turn(2, 0, { prompt: 'second' }),
    new Rollout({ at: T0 + 4000 }).turn(3, 0),
    new Rollout({ at: T0 + 6000 }).begin().respond(4, 0).respond(5, 0).respond(6, 0).end(),
  ];
  const banner = `--------\nworkdir: /work/app\nsession id: ${rollouts[2].id}\n--------\n`;
  const calls = [['codex exec first'], ['codex exec "$(cat task)"'], ['./review.sh', banner], ['make test']];
  const transcripts = calls.map(([command, output = 'fine'], index) => {
    const { records } = new Transcript()
      .bash(T0, command, { attributionSkill: `skill-${index}` })
      .result(T0 + 9000, output);
    return [world.claudePath('projects', '-work-app', `${index}.jsonl`), Buffer.from(toLines(records))];
  });
  return [...filesOf(world, rollouts), ...transcripts];
}

/** Each file arrives in up to three pieces. The pieces of all files are shuffled, and some are followed by an import. */
function arrivals(files) {
  const pieces = files.flatMap((_, index) => [index, index, index]);
  const step = fc.record({ percent: fc.nat(130), after: fc.nat(Math.max(5, pieces.length)) });
  return fc.tuple(
    fc.shuffledSubarray(pieces, { minLength: pieces.length }),
    fc.array(step, { minLength: pieces.length, maxLength: pieces.length }),
  );
}

async function deliver(world, files, [order, steps]) {
  const sent = files.map(() => 0);
  for (const [at, index] of order.entries()) {
    const [path, bytes] = files[index];
    const { percent, after } = steps[at];
    const end = order.includes(index, at + 1) ? sent[index] + Math.floor((bytes.length * percent) / 100) : bytes.length;
    mkdirSync(dirname(path), { recursive: true });
    appendFileSync(path, bytes.subarray(sent[index], end));
    sent[index] = end;
    if (after < 10) await importHistory();
    if (after === 1) remove(world.tandemPath('cache'));
  }
}

test.each([
  ["Codex's recordings", (world) => recordings(world, 'codex')],
  ["Claude Code's recordings", (world) => recordings(world, 'claude')],
  ["Codex's forks and subagents", codexFamilies],
  ["Claude Code's forks and subagents", claudeFamilies],
  ['calls that compete for turns', rivalCalls],
])(
  '%s give one result, whatever the order, the cuts, the imports between and the loss of the cache',
  async (_, make) => {
    const world = createWorld();
    const files = make(world);
    const property = fc.asyncProperty(arrivals(files), async (plan) => {
      for (const path of [world.tandemPath(), world.codexPath(), world.claudePath()]) remove(path);
      await deliver(world, files, plan);
      const inPieces = await result();
      const rows = world.rows();
      remove(world.tandemPath('cache'));
      await importHistory();
      const reread = [world.rows(), record()];
      remove(world.tandemPath());
      expect(inPieces).toEqual(await result());
      expect(inPieces.requests.length).toBeGreaterThan(5);
      expect(reread).toEqual([rows, inPieces.requests]);
    });
    await fc.assert(property, { numRuns: 3, seed: 24, endOnFailure: true });
  },
);

describe('a guess is revised', () => {
  const TURNS = 'select threadId, inputTokens + outputTokens from turns order by ts';

  test('when the original of a marked fork arrives, however new its file is', async () => {
    const world = createWorld();
    const session = new Session().turn(100, 0);
    const fork = session.fork();
    Object.assign(fork.records[0], { turnPromptId: session.promptId, promptId: idAt(fork.now) });
    fork.turn(7, 0).save(world);
    expect(await imported(TURNS)).toEqual([
      [fork.id, 100],
      [fork.id, 7],
    ]);
    session.save(world);
    const right = [
      [session.id, 100],
      [fork.id, 7],
    ];
    expect(await imported(TURNS)).toEqual(right);
    for (const path of [session.path(world), world.tandemPath('cache')]) remove(path);
    expect(await imported(TURNS)).toEqual(right);
    expect(await rowsOf('select contextId, inputTokens from requests order by ts')).toEqual(right);
  });

  test('but not when a file is deleted', async () => {
    const world = createWorld();
    const files = [...codexFamilies(world), ...claudeFamilies(world), ...rivalCalls(world)];
    const property = fc.asyncProperty(fc.subarray(files), async (deleted) => {
      for (const path of [world.tandemPath(), world.codexPath(), world.claudePath()]) remove(path);
      for (const [path, bytes] of files) put(path, bytes);
      const query = 'select turnId, threadId, origin, inputTokens from turns order by all';
      const before = await imported(query);
      for (const path of [...deleted.map(([path]) => path), world.tandemPath('cache')]) remove(path);
      expect(await imported(query)).toEqual(before);
    });
    await fc.assert(property, { numRuns: 6, seed: 24 });
  });

  test('when a request and its turn were wrongly withdrawn', async () => {
    const world = createWorld();
    // The copy is one running total, and the fork's own response follows within the same millisecond.
    const fork = new Rollout({ style: 'bare', forked_from_id: idAt(T0 - HOUR) });
    Object.assign(fork, { total: [9000, 0] })
      .snapshot()
      .record(100, 1);
    Object.assign(fork, { total: [9100, 1] })
      .snapshot()
      .save(world);
    expect(await imported(TURNS)).toEqual([[fork.id, 101]]);
    const [request] = readRequests(iso(T0).slice(0, 10)).values();
    const usage = Object.fromEntries(Object.keys(request.usage).map((kind) => [kind, 0]));
    appendRequests([{ ...request, usage }]);
    world.addRows([{ ...world.rows()[0], inputTokens: undefined, outputTokens: undefined, withdrawn: true }]);
    expect(await rowsOf(TURNS)).toEqual([]);
    for (const _ of ['repairs it', 'keeps it']) {
      remove(world.tandemPath('cache'));
      expect(await imported(TURNS)).toEqual([[fork.id, 101]]);
    }
  });
});

test("a session that Codex copied from another agent has only the turns that Codex ran, on the rollout's branch", async () => {
  const world = createWorld();
  const rollout = new Rollout({ git: { branch: 'fix/login' } });
  for (const last_agent_message of [null, 'a secret answer']) {
    rollout
      .event('task_started', { turn_id: 'external-import-turn-1' })
      .event('user_message', { message: 'a secret prompt' });
    rollout.save(world);
    await importHistory();
    rollout.event('task_complete', { last_agent_message });
  }
  rollout.turn(100, 10).save(world);
  expect(await imported('select turnId from turns')).toEqual([rollout.turnIds]);
  expect([...readRequests(iso(T0).slice(0, 10)).values()]).toMatchObject([{ source: { branch: 'fix/login' } }]);
});

test('a subagent that begins after the last import does not have its session read again', async () => {
  const world = createWorld();
  const session = new Session().turn(100, 0).save(world);
  await importHistory();
  // Whoever read the start again would find it damaged.
  const path = session.path(world);
  put(path, `?${readFileSync(path, 'utf8').slice(1)}`);
  session.records = [];
  session.prompt().respond(10, 0, { calls: [['Task']] });
  session.subagent().respond(5, 0).save(world);
  appendFileSync(path, toLines(session.records));
  expect((await importHistory()).summary).toMatchObject({ found: { turns: 2, tokens: 115 }, skippedLines: 0 });
});

test('a session that goes on after many newer ones is counted whole, and once', async () => {
  const world = createWorld();
  const old = new Session().turn(100, 0).save(world);
  utimesSync(old.path(world), new Date(T0), new Date(T0));
  await importHistory();
  for (let number = 1; number <= 60; number++) new Session({ at: T0 + number * HOUR }).turn(1, 0).save(world);
  await importHistory();
  old.respond(20, 0).turn(7, 0).save(world);
  expect((await importHistory()).summary).toMatchObject({ added: { turns: 1, requests: 2 }, found: { tokens: 187 } });
});

test('a thread that two sessions used has both turns in the catalog when the older session comes last', async () => {
  const world = createWorld();
  const rollout = new Rollout();
  const older = new Transcript().delegate(rollout.turn(1, 0));
  new Transcript().delegate(rollout.turn(2, 0, { at: T0 + 100 * HOUR }).save(world)).save(world, 'recent');
  await importHistory();
  older.save(world, 'older');
  for (const _ of ['counts it', 'counts it once']) {
    await importHistory();
    expect(world.thread(rollout.id)).toMatchObject({ turnCount: 2, createdAt: iso(T0 + 80) });
    remove(world.tandemPath('cache'));
  }
});

test("a new session that a script prints is a delegation without Codex's history, and an old log is none", async () => {
  const world = createWorld();
  const [plain, json, failed] = [100, 6100, 7000].map((after) => idAt(T0 + after));
  const banner = `--------\nworkdir: /work/app\nsession id: ${plain}\n--------\n`;
  const events = toLines([
    { type: 'thread.started', thread_id: json },
    { type: 'turn.completed', usage: { input_tokens: 90, cached_input_tokens: 0, output_tokens: 9 } },
    { type: 'thread.started', thread_id: failed },
    { type: 'turn.failed', error: { message: 'You have hit your usage limit, secret' } },
  ]);
  const transcript = new Transcript().bash(T0, './review.sh').result(T0 + 5000, banner);
  transcript.bash(T0 + 5100, 'cat review.log').result(T0 + 5200, banner);
  transcript
    .bash(T0 + 6000, 'make reviews')
    .result(T0 + 9000, events)
    .save(world);
  expect(
    await imported('select threadId, origin, outcome, errorKind, inputTokens from turns order by threadId'),
  ).toEqual([
    [plain, 'shell', 'unknown', null, null],
    [json, 'shell', 'ok', null, 90],
    [failed, 'shell', 'tool-error', 'quota', null],
  ]);
  for (const file of filesUnder(world.tandemPath())) expect(readFileSync(file, 'utf8')).not.toContain('secret');
});
