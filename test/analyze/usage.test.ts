import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { queryTables } from '../../src/analyze/query.ts';
import { importHistory } from '../../src/import/import.ts';
import { buildReport } from '../../src/improve/report.ts';
import { REPORT_FORMATS } from '../../src/report/render.ts';
import { iso, Rollout, Session, T0, Transcript } from '../support/history.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const DAY = 86_400_000;
const until = T0 + DAY;

/** $0.80 of Claude Code's, $0.55 of Codex's that it delegated, and as many tokens again on an unlisted model, estimated at $0.275. */
function bothAgents(world) {
  const usage = {
    cache_read_input_tokens: 100_000,
    cache_creation_input_tokens: 50_000,
    cache_creation: { ephemeral_1h_input_tokens: 50_000 },
  };
  new Session({ at: T0 - DAY }).prompt().respond(0, 10_000, { model: 'claude-opus-4-8', usage }).save(world);
  const delegated = new Rollout().turn(200_000, 0, { model: 'gpt-5.5' }).save(world);
  new Transcript().delegate(delegated).save(world);
  new Rollout({ at: T0 + 60_000, cwd: '/work/site' }).turn(200_000, 0, { model: 'newest' }).save(world);
}

test('the report has all use in money, and estimates a model that has no price', async () => {
  const world = createWorld();
  bothAgents(world);
  await importHistory();
  const report = await buildReport({ until });
  const share = (usd) => expect.closeTo(usd / 1.625, 4);
  expect(report.usage).toMatchObject({
    total: { requests: 3, tokens: 560_000, costUsd: 1.625, estimatedUsd: 0.275, unpricedTokens: 200_000 },
    agents: [
      { agent: 'codex', costUsd: 0.825, share: share(0.825) },
      { agent: 'claude', costUsd: 0.8 },
    ],
    origins: [{ origin: 'direct' }, { origin: 'delegated', share: share(0.55) }],
    kinds: [
      { kind: 'input', share: share(0.75) },
      { kind: 'cacheWrite1h', costUsd: 0.5 },
      { kind: 'output' },
      { kind: 'cachedInput' },
    ],
    projects: [
      { project: '/work/app', costUsd: 1.35 },
      { project: '/work/site', costUsd: 0.275, share: share(0.275) },
    ],
    days: [{ day: '2026-05-19' }, { day: '2026-05-20', requests: 2 }],
    threads: [{ agent: 'claude' }, {}, {}],
  });
  expect(report.summary).toMatchObject({ total: 1, cost: 0.55, direct: { total: 1 } });
  expect(report.withoutSkill).toMatchObject([{ work: 'read-only', total: 1 }]);
  expect(REPORT_FORMATS.text.render(report)).toContain('cost of ~$1.63');
  expect(REPORT_FORMATS.text.render(report)).toContain('$ tandem config set prices.newest.input PRICE');
  expect((await buildReport({ until, agent: 'claude' })).usage.total).toMatchObject({ costUsd: 0.8, share: 1 });
  expect((await buildReport({ until, uncachedBytes: 0 })).usage).toEqual(report.usage);
  expect(filesUnder(world.tandemPath('cache'))).toContain(world.tandemPath('cache', 'requests-2026-05.parquet'));

  world.configure({ prices: { newest: { input: 1, cachedInput: 1, output: 1 }, 'gpt-5.5': { input: 0 } } });
  expect((await buildReport({ until, agent: 'codex' })).usage.total).toMatchObject({
    costUsd: 0.25,
    unpricedTokens: 0,
  });
});

test('a dearer tier has its own rate, and the user can set it', async () => {
  const world = createWorld();
  const session = new Session().prompt();
  for (const speed of ['standard', 'fast']) session.respond(100_000, 0, { model: 'claude-opus-4-8', usage: { speed } });
  session.save(world);
  new Rollout({ at: T0 + 60_000 })
    .event('thread_settings_applied', { thread_settings: { service_tier: 'priority' } })
    .turn(200_000, 0, { model: 'gpt-5.5' })
    .save(world);
  await importHistory();
  expect((await queryTables('select serviceTier, costUsd from requests order by ts')).rows).toEqual([
    { serviceTier: null, costUsd: 0.5 },
    { serviceTier: 'fast', costUsd: 1 },
    { serviceTier: 'priority', costUsd: 1.375 },
  ]);
  await world.ok(['config', 'set', 'prices.claude-opus-4-8:fast.input', '20']);
  expect((await buildReport({ until, agent: 'claude' })).usage).toMatchObject({
    total: { costUsd: 2.5 },
    unpriced: [],
  });
});

test("a relay's or a local server's name for a model is kept and can be priced, and its folder is not exported", async () => {
  const world = createWorld();
  const local = '/home/private/models/coder.gguf';
  const session = new Session().prompt();
  for (const model of ['claude-opus-4-1(high)', local]) session.respond(100_000, 0, { model });
  session.save(world);
  new Rollout({ at: T0 + 60_000 }).turn(100_000, 0, { model: 'C:\\Users\\private\\coder.gguf' }).save(world);
  await world.ok(['config', 'set', `prices.${local}.input`, '0']);
  const exported = await world.json(['export', '--table=requests']);
  expect(exported.map(({ model, costUsd }) => [model, costUsd])).toEqual([
    ['claude-opus-4-1(high)', 1.5],
    ['coder.gguf', 0],
    ['coder.gguf', expect.any(Number)],
  ]);
  expect(await world.ok(['export', '--format=csv'])).not.toContain('private');
  expect(await world.ok(['export', '--include=paths'])).toContain(local);
});

test('a request has the price of its date and its size', async () => {
  const world = createWorld();
  for (const [day, tokens] of [
    ['2026-03-01', 200_000],
    ['2026-03-02', 200_001],
    ['2026-04-01', 200_001],
  ])
    new Session({ at: Date.parse(day) }).prompt().respond(tokens, 0, { model: 'claude-opus-4-6' }).save(world);
  await importHistory();
  const { rows } = await queryTables('select round(costUsd / inputTokens * 1e6, 6) AS rate from requests');
  expect(rows.map(({ rate }) => rate)).toEqual([5, 10, 5]);
});

test('tokens that no request accounts for are counted and priced from their turn', async () => {
  const world = createWorld();
  const rollout = new Rollout().turn(100_000, 0, { model: 'gpt-5.5' }).save(world);
  const tokens = { inputTokens: 200_000, cachedInputTokens: 100_000, outputTokens: 0 };
  const row = {
    ts: iso(rollout.now),
    observer: 'history',
    origin: 'direct',
    model: 'gpt-5.5',
    threadId: rollout.id,
    ...tokens,
  };
  world.addRows([
    { ...row, turnId: rollout.turnIds[0] },
    { ...row, turnId: 'gone' },
  ]);
  await importHistory();
  expect((await buildReport({ until })).usage.total).toMatchObject({ requests: 1, tokens: 400_000, costUsd: 1.1 });
});

test('history that cannot be stored is analysed all the same', async () => {
  const world = createWorld();
  bothAgents(world);
  // The link leads into a folder that does not exist, so the day's requests cannot be written.
  mkdirSync(world.tandemPath('requests'), { recursive: true });
  const record = world.tandemPath('requests', 'requests-2026-05-19.jsonl');
  symlinkSync(join(world.root, 'missing', 'file'), record);
  const { failure } = await importHistory();
  rmSync(record);
  const { usage } = await buildReport({ until, unstored: failure.unstored });
  expect(world.rows()).toEqual([]);
  expect(usage.total).toMatchObject({ requests: 3, costUsd: 1.625 });
});

test('exports of requests give the same figures, alone or with the turns, however they overlap', async () => {
  const world = createWorld();
  bothAgents(world);
  const exported = async (name, ...args) => {
    await world.ok(['export', '--include=paths', '--output', name, ...args]);
    return join(world.project, name);
  };
  const turns = await exported('turns.csv');
  const files = [];
  for (const name of ['r.parquet', 'r.csv', 'r.json', 'r.jsonl']) files.push(await exported(name, '--table=requests'));
  const { usage } = await buildReport({ until });
  for (const exports of [...files.map((file) => [file]), [...files, turns]]) {
    expect({ ...(await buildReport({ until, exports })).usage, people: undefined }).toEqual(usage);
  }
  const text = await world.ok(['export', '--table=requests', '--format=csv']);
  expect(text).not.toContain('/work');
  for (const [damaged, cause] of [
    [text.replace('"200000"', '"200.000"'), 'not a whole number'],
    [text.replaceAll('Z"', '"'), 'with a time zone'],
  ]) {
    await expect(buildReport({ until, exports: [put(join(world.project, 'x.csv'), damaged)] })).rejects.toThrow(cause);
  }
}, 60_000);

test('days are local, also across a change of the clocks', async () => {
  const world = createWorld();
  const times = ['2026-03-08T06:30:00Z', '2026-03-08T07:30:00Z', '2026-03-09T06:30:00Z'];
  world.addRows(times.map((ts) => ({ ts, inputTokens: 1 })));
  const report = await world.json(['analyze', '--until=2026-03-10'], { env: { TZ: 'America/Denver' } });
  for (const days of [report.days, report.usage.days])
    expect(days.map(({ day }) => day)).toEqual(['2026-03-07', '2026-03-08', '2026-03-09']);
});

test('a project is a repository with its subfolders and worktrees, deleted ones included', async () => {
  const world = createWorld();
  const [repo, linked] = [join(world.home, 'app'), join(world.home, 'feature')];
  mkdirSync(join(repo, '.git'), { recursive: true });
  put(join(linked, '.git'), `gitdir: ${repo}/.git/worktrees/feature\n`);
  const git = { repository_url: 'https://me:secret@example.test/app.git' };
  const folders = [
    join(repo, 'src'),
    linked,
    join(repo, '.claude/worktrees/gone'),
    world.codexPath('worktrees/1a2b/app'),
  ];
  const metas = [{ cwd: join(world.home, 'gone'), git }, { cwd: repo, git }, ...folders.map((cwd) => ({ cwd }))];
  for (const meta of metas) new Rollout(meta).turn(1, 0).save(world);
  await world.ok(['import']);
  for (const path of [linked, world.tandemPath('cache')]) rmSync(path, { recursive: true });
  const { usage } = await world.json(['analyze', `--until=${iso(until)}`, `--project=${repo}`]);
  expect(usage.projects).toMatchObject([{ project: repo, tokens: 6 }]);
});

test('a project is found however the accents in its name are spelled', async () => {
  const world = createWorld();
  const [composed, decomposed] = ['café-한글', 'café-한글'.normalize('NFD')];
  new Rollout({ cwd: `/work/${decomposed}` }).turn(7, 0).save(world);
  expect((await world.json(['usage', `--project=${composed}`])).total.tokens).toBe(7);
  expect(await world.ok(['threads', 'list', `--project=${composed}`])).toContain(decomposed.slice(0, 5));
});

test('a query loads only the tables that it names', async () => {
  const world = createWorld();
  put(world.tandemPath('threads', 'damaged.json'), '{');
  expect((await queryTables('select 1')).problems).toEqual([]);
  expect((await queryTables('from threads')).problems).toHaveLength(1);
});
