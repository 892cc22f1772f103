import { appendFileSync, chmodSync, existsSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readThreadHistory } from '../../src/agents/codex/rollout/reader.ts';
import { queryTables } from '../../src/analyze/query.ts';
import { importHistory } from '../../src/import/import.ts';
import { removeThread } from '../../src/threads/catalog.ts';
import { idAt, iso, Rollout, T0, Transcript } from '../support/history.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const runImport = async (options?) => (await importHistory(options)).summary;

const select = async (columns) =>
  (await queryTables(`select ${columns} from turns order by startedAt, ts`)).rows.map(Object.values);
const TOKENS = 'inputTokens + outputTokens';
const HOUR = 3_600_000;
const dropCache = (world) => rmSync(world.tandemPath('cache'), { recursive: true, force: true });

async function imported(columns, options?) {
  await runImport(options);
  return select(columns);
}

/** One delegated thread of two turns, and one of the user's own. */
function smallHistory(world) {
  const transcript = new Transcript();
  const delegated = new Rollout();
  transcript.delegate(delegated.turn(1000, 10, { sandbox: 'workspace-write' }), { attributionSkill: 'codex-review' });
  transcript.delegate(delegated.turn(2000, 20)).save(world);
  const own = new Rollout({ at: T0 + HOUR, source: 'cli' }).turn(500, 5).save(world);
  return { transcript, delegated: delegated.save(world), own };
}

test('delegations are joined to their turns, and only their threads enter the catalog', async () => {
  const world = createWorld();
  const { delegated, own } = smallHistory(world);
  const { stdout, stderr } = await world.tandem(['import']);
  expect(stdout).toContain('They hold 3 turns, 3,535 tokens and 2 delegations.');
  expect(stdout).toContain('Added 3 turns, 3 requests, 2 delegations and 1 thread.');
  expect(stderr).toBe('');
  expect(await select(`origin, skill, threadId, newThread, model, sandbox, elapsedMs, outcome, ${TOKENS}`)).toEqual([
    ['mcp', 'codex-review', delegated.id, true, 'model-a', 'workspace-write', 2100, 'ok', 1010],
    ['mcp', null, delegated.id, false, 'model-a', 'read-only', 2100, 'ok', 2020],
    ['direct', null, own.id, true, 'model-a', 'read-only', 2100, 'ok', 505],
  ]);
  expect(filesUnder(world.tandemPath('threads'))).toHaveLength(1);
  expect(world.thread(delegated.id)).toMatchObject({
    createdAt: iso(T0 + 80),
    lastUsedAt: iso(delegated.now + 20),
    turnCount: 2,
    originatingSkill: 'codex-review',
    originatingCwd: '/work/app',
    scope: { sandbox: 'read-only' },
  });
  for (const file of filesUnder(world.tandemPath())) expect(readFileSync(file, 'utf8')).not.toContain('secret');
});

test('a machine with no history has nothing to import', async () => {
  expect(await createWorld().json(['import'])).toMatchObject({ found: { turns: 0, tokens: 0 }, problems: [] });
});

describe('importing again', () => {
  test('adds no row: at once, side by side, with a damaged cache or with none', async () => {
    const world = createWorld();
    const { delegated } = smallHistory(world);
    await Promise.all([1, 2, 3].map(() => world.ok(['import'])));
    const [rows, thread] = [world.rows(), world.thread(delegated.id)];
    expect(rows).toHaveLength(5);
    expect(await world.ok(['import'])).toContain('Nothing is new.');
    for (const file of filesUnder(world.tandemPath('cache'))) put(file, readFileSync(file).subarray(0, 60));
    await runImport();
    dropCache(world);
    await runImport();
    expect([world.rows(), world.thread(delegated.id)]).toEqual([rows, thread]);
  });

  test('repairs a log that was cut off at any point', async () => {
    const world = createWorld();
    const { delegated } = smallHistory(world);
    const whole = await imported('*');
    const [log] = filesUnder(world.tandemPath('logs'));
    const bytes = readFileSync(log);
    for (let length = 0; length < bytes.length; length += 450) {
      put(log, bytes.subarray(0, length));
      expect(await imported('*')).toEqual(whole);
    }
    expect(world.thread(delegated.id).turnCount).toBe(2);
  });

  test('completes a turn that was still running', async () => {
    const world = createWorld();
    const rollout = new Rollout().begin().respond(100, 10).save(world);
    const transcript = new Transcript().bash(T0, 'codex exec "a secret prompt"').save(world);
    expect(await imported(`origin, outcome, ${TOKENS}`)).toEqual([['shell', 'unknown', 110]]);
    rollout.respond(200, 20).end().save(world);
    transcript.result(rollout.now + 50, 'fine').save(world);
    expect(await runImport()).toMatchObject({ added: { turns: 0, delegations: 0 }, updated: 2 });
    expect(await select(`origin, outcome, responseChars, ${TOKENS}`)).toEqual([['shell', 'ok', 4, 330]]);
    expect(world.thread(rollout.id).turnCount).toBe(1);
  });

  test('adds nothing for a copied session, or a rollout that is in two places', async () => {
    const world = createWorld();
    const { transcript, delegated } = smallHistory(world);
    const before = await imported('*');
    transcript.save(world, 'forked');
    delegated.records.splice(-3);
    delegated.save(world, 'archived_sessions');
    expect(await runImport()).toMatchObject({ found: { turns: 3, delegations: 2, tokens: 3535 }, updated: 0 });
    expect(await select('*')).toEqual(before);
  });

  test.each([
    ['the parent is deleted', ['parent', 'child'], ['child']],
    ['the subagent is deleted', ['parent', 'child'], ['parent']],
    ['the parent is restored', ['child'], ['parent', 'child']],
    ['the subagent is restored', ['parent'], ['parent', 'child']],
  ])('counts a subagent once when %s', async (_, ...stages) => {
    const world = createWorld();
    const parent = new Rollout({ style: 'totals' }).begin().respond(1000, 0);
    const rollouts = { child: parent.subagent({ copies: true }).turn(30, 0), parent: parent.respond(200, 0).end() };
    for (const names of stages) {
      rmSync(world.codexPath(), { recursive: true, force: true });
      for (const name of names) rollouts[name].save(world);
      await runImport();
    }
    expect((await queryTables('select sum(inputTokens) as total from turns')).rows).toEqual([{ total: 1230 }]);
  });

  test("keeps an old fork's tokens when its parent and the cache are deleted", async () => {
    const world = createWorld();
    const parent = new Rollout({ style: 'bare' }).turn(1000, 0).turn(200, 0).save(world);
    const fork = parent.fork();
    // A copy that took seconds to write can be told only by the parent's totals.
    for (const record of fork.records.slice(1)) record.timestamp = iso(fork.createdAt + 5000);
    fork.turn(30, 0, { at: fork.createdAt + HOUR }).save(world);
    expect(await imported(TOKENS)).toEqual([[1000], [200], [30]]);
    rmSync(parent.path(world));
    dropCache(world);
    fork.turn(4, 0).save(world);
    expect(await imported(TOKENS)).toEqual([[1000], [200], [30], [4]]);
  });

  test('counts once what the hook and the runner logged, a fallback included', async () => {
    const world = createWorld();
    const rollout = new Rollout().begin().end({ last_agent_message: null, error: { message: 'at capacity' } });
    rollout.turn(100, 10).save(world);
    const transcript = new Transcript().use(T0, 'mcp__codex__codex', { prompt: 'a secret prompt' });
    transcript.result(rollout.now + 20, JSON.stringify({ threadId: rollout.id, content: 'fine' })).save(world);
    const call = { threadId: rollout.id, toolUseId: transcript.lastId };
    const run = { ...call, observer: 'runner', origin: 'tandem' };
    world.addRows([
      { ...run, ts: iso(T0 + 200), turnId: rollout.turnIds[0], outcome: 'fallback' },
      { ...run, ts: iso(rollout.now), turnId: rollout.turnIds[1], outcome: 'ok', inputTokens: 100, outputTokens: 10 },
      { ...call, ts: iso(rollout.now + 30), observer: 'hook', origin: 'mcp', outcome: 'ok' },
    ]);
    world.addThread({ threadId: rollout.id, title: 'Mine', turnCount: 2 });
    expect((await runImport()).unjoined).toBe(0);
    expect(await select(`origin, outcome, responseChars, ${TOKENS}`)).toEqual([
      ['tandem', 'fallback', null, null],
      ['tandem', 'ok', 4, 110],
    ]);
    expect(world.thread(rollout.id)).toMatchObject({ title: 'Mine', turnCount: 2 });
    expect(world.thread(rollout.id).scope.sandbox).toBeUndefined();
  });
});

describe('a call that names no thread', () => {
  const columns = `origin, skill, ${TOKENS}`;

  test('is told from others at the same moment by its prompt', async () => {
    const world = createWorld();
    new Rollout().turn(1, 0, { prompt: 'my own' }).save(world);
    new Rollout({ at: T0 + 10 }).turn(2, 0, { prompt: 'second\n\n<stdin>\na diff\n</stdin>' }).save(world);
    new Rollout({ at: T0 + 20 }).turn(3, 0, { prompt: 'first' }).save(world);
    for (const name of ['first', 'second', 'ephemeral']) {
      const transcript = new Transcript().bash(T0 + 50, `codex exec ${name}`, { attributionSkill: name });
      transcript.result(T0 + 9000, 'fine').save(world, name);
    }
    expect(await imported(columns)).toEqual([
      ['shell', 'ephemeral', null],
      ['direct', null, 1],
      ['shell', 'second', 2],
      ['shell', 'first', 3],
    ]);
  });

  test("never takes the user's own turn in the terminal, the editor or another project", async () => {
    const world = createWorld();
    for (const meta of [{ source: 'cli' }, { source: 'vscode' }, { cwd: '/work/other' }])
      new Rollout(meta).turn(1, 0).save(world);
    new Rollout({ at: T0 + 3000 }).turn(7, 0).save(world);
    new Transcript()
      .bash(T0, 'codex exec "$(cat task)"')
      .result(T0 + 9000, 'fine')
      .save(world);
    expect(await imported(columns)).toEqual([...Array(3).fill(['direct', null, 1]), ['shell', null, 7]]);
  });

  test.each([
    ['sleep 8', 'direct'],
    ['cd src && git status; grep -rn TODO . | sort | head', 'direct'],
    ['until test -f done; do sleep 1; done; timeout 5 tail -f "$(ls *.log)"', 'direct'],
    ['sleep 1; ./review.sh', 'shell'],
    ['git commit -m wip', 'shell'],
    ['yarn test', 'shell'],
    ['echo "$(ask)" | tee answer', 'shell'],
    ['find . -name "*.md" -exec ./check {} +', 'shell'],
  ])('behind `%s`, a headless turn in the same folder has the origin %s', async (command, origin) => {
    const world = createWorld();
    new Rollout({ at: T0 + 3000 }).turn(7, 0).save(world);
    const transcript = new Transcript().bash(T0, command).save(world);
    await runImport();
    transcript.result(T0 + 9000, 'fine').save(world);
    expect(await imported('origin')).toEqual([[origin]]);
  });

  test("is joined when it comes from OpenAI's plugin, in the background of a subagent", async () => {
    const world = createWorld();
    new Rollout({ at: T0 + 4000, source: 'vscode' }).turn(100, 10).save(world);
    const transcript = new Transcript({ isSidechain: true }).bash(T0, 'node /p/codex-companion.mjs task "fix it"');
    transcript.result(T0 + 10, 'Command running in background with ID: b1.').save(world, 's/subagents/agent-1');
    put(world.claudePath('projects/-work-app/s/subagents/agent-1.meta.json'), { agentType: 'codex:rescue' });
    expect(await imported(`origin, viaAgent, subagent, outcome, elapsedMs, ${TOKENS}`)).toEqual([
      ['plugin', true, 'codex:rescue', 'ok', 2100, 110],
    ]);
  });

  test('keeps the finding that Codex silently began a new thread', async () => {
    const world = createWorld();
    const rollout = new Rollout().turn(100, 10).save(world);
    const transcript = new Transcript().use(T0, 'mcp__codex__codex-reply', { threadId: idAt(T0 - HOUR) });
    rollout.records[0].payload.source = 'mcp';
    transcript.result(T0 + 3000, JSON.stringify({ threadId: rollout.save(world).id, content: 'fine' })).save(world);
    expect(await imported(`outcome, ${TOKENS}`)).toEqual([['silent-new-session', 110]]);
  });
});

test('a backgrounded call takes its outcome from the notification', async () => {
  const world = createWorld();
  new Transcript()
    .use(T0, 'mcp__codex__codex', { prompt: 'x' })
    .result(T0 + 2000, 'MCP tool "codex/codex" is still running after 2s. It was moved to the background as task k1')
    .notify(T0 + 9000, 'k1', 'failed', 'You have hit your usage limit')
    .save(world);
  expect(await imported('outcome, errorKind, elapsedMs')).toEqual([['tool-error', 'quota', 9000]]);
});

test('denied calls, calls that wait for permission and mere mentions are no turns; a stopped call is one', async () => {
  const world = createWorld();
  const stopped = { isError: true, toolDenialKind: 'user-rejected' };
  new Transcript()
    .bash(T0, 'codex exec a')
    .result(T0 + 1, 'No.', { isError: true, toolDenialKind: 'permission-rule' })
    .use(T0 + 2, 'mcp__codex__codex', {})
    .result(T0 + 3, '<tool_use_error>No such tool available</tool_use_error>', { isError: true })
    .bash(T0 + 4, 'grep "codex exec" notes && codex --version')
    .result(T0 + 5, '')
    .bash(T0 + 6, 'codex exec b')
    .result(T0 + 7, "The user doesn't want to proceed", stopped)
    .bash(T0 + 8, 'codex exec c')
    .result(T0 + 9, "The user doesn't want to proceed", { ...stopped, toolCallEnded: 'stopped_during_run' })
    .bash(T0 + 10, 'codex exec d')
    .save(world);
  expect(await imported('outcome')).toEqual([['user-cancelled']]);
});

test('a period when logging was off leaves no trace until the user asks for it', async () => {
  const world = createWorld();
  const { delegated } = smallHistory(world);
  world.configure({}, { loggingOff: [{ from: iso(T0 - HOUR), to: iso(T0 + HOUR / 2) }] });
  expect((await world.tandem(['import'])).stderr).toContain('Left out 2 turns from when logging was off.');
  expect(await select(TOKENS)).toEqual([[505]]);
  for (const file of filesUnder(world.tandemPath()))
    expect(`${file} ${readFileSync(file, 'utf8')}`).not.toContain(delegated.id);
  await world.ok(['import', '--include-off']);
  expect(await select(TOKENS)).toEqual([[1010], [2020], [505]]);
});

test('a removed thread stays removed, and no thread is added while the catalog is off', async () => {
  const world = createWorld();
  const { transcript, delegated } = smallHistory(world);
  world.configure({ threads: 'off' });
  await runImport();
  expect(filesUnder(world.tandemPath('threads'))).toEqual([]);
  world.configure({});
  await removeThread(delegated.id);
  transcript.delegate(delegated.turn(1, 1).save(world)).save(world);
  expect((await runImport()).added).toEqual({ turns: 1, requests: 1, delegations: 1, threads: 0 });
  expect(existsSync(world.tandemPath('threads', `${delegated.id}.json`))).toBe(false);
});

test('what cannot be read or joined is reported, and the rest is imported', async () => {
  const world = createWorld();
  const { delegated, own } = smallHistory(world);
  rmSync(delegated.path(world));
  appendFileSync(own.path(world), '{"torn\n');
  const broken = put(world.codexPath('sessions', 'broken.jsonl.zst'), 'this is no Zstandard frame at all');
  const foreign = put(world.codexPath('sessions', 'foreign.jsonl'), '{}\n');
  const thread = put(world.tandemPath('threads', `${delegated.id}.json`), '{');
  const { exitCode, stderr } = await world.tandem(['import']);
  expect(exitCode).toBe(0);
  for (const part of ['for 2 delegations', 'Skipped 2 lines', broken, foreign, thread]) expect(stderr).toContain(part);
  expect(readFileSync(thread, 'utf8')).toBe('{');
  expect(await select(`origin, ${TOKENS}`)).toEqual([
    ['mcp', null],
    ['mcp', null],
    ['direct', 505],
  ]);
});

test('a folder or link that cannot be read is reported, and hides nothing else', async () => {
  const world = createWorld();
  const notFolder = put(world.codexPath('archived_sessions'), 'no folder');
  expect((await world.tandem(['quota'])).stderr).toContain(`${notFolder} was not read`);
  const { own } = smallHistory(world);
  const loop = world.claudePath('projects', 'loop.jsonl');
  symlinkSync(loop, loop);
  const { found, problems } = await world.json(['import']);
  expect(found).toMatchObject({ turns: 3, delegations: 2 });
  expect(problems.map((problem) => problem.split(' was not read')[0])).toEqual([loop, notFolder]);
  expect((await readThreadHistory(own.id)).turns).toHaveLength(1);
});

test.each([
  ['claude', 'projects'],
  ['codex', 'sessions'],
])('history.%sDirs takes only folders that an import can find', async (agent, part) => {
  const world = createWorld();
  const key = `history.${agent}Dirs`;
  const file = put(join(world.home, 'work', part, 'notes'), '');
  for (const [paths, reason] of [
    ['~/work,~/wrok', 'There is no folder ~/wrok'],
    [file, 'There is no folder'],
    [`~/work/${part}/`, 'Name ~/work instead'],
  ]) {
    expect(await world.tandem(['config', 'set', key, paths])).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining(reason),
    });
  }
  expect(await world.json(['config', 'get', key])).toEqual([]);
  await world.ok(['config', 'set', key, '~/work']);
  rmSync(join(world.home, 'work'), { recursive: true });
  expect((await runImport()).problems).toEqual([expect.stringContaining(`${key} names no such folder`)]);
});

/** Root may read any folder. */
async function importUnprivileged(world) {
  if (process.getuid() !== 0) return runImport();
  const nobody = 65_534;
  await Promise.all([world.run('chown', ['-R', String(nobody), world.root]), import('../../src/import/update.ts')]);
  process.seteuid(nobody);
  return runImport().finally(() => process.seteuid(0));
}

test('a forbidden subfolder is imported once it can be read', async () => {
  const world = createWorld();
  smallHistory(world);
  new Rollout({ at: T0 + 24 * HOUR }).turn(1, 1).save(world);
  const folder = world.codexPath('sessions', '2026', '05', '21');
  chmodSync(folder, 0);
  const summary = await importUnprivileged(world).finally(() => chmodSync(folder, 0o700));
  expect(summary).toMatchObject({ added: { turns: 3 }, problems: [expect.stringContaining(folder)] });
  expect(await runImport()).toMatchObject({ added: { turns: 1 }, problems: [] });
});
