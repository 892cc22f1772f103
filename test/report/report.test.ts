import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { buildReport } from '../../src/improve/report.ts';
import { appendRequests } from '../../src/log/request-lines.ts';
import { REPORT_FORMATS } from '../../src/report/render.ts';
import { sessions } from '../support/requests.ts';
import { filesUnder, put } from '../support/scratch.ts';
import { syntheticHistory } from '../support/synthetic.ts';
import { createWorld } from '../support/world.ts';

const UNTIL = '2026-05-20T00:00:00Z';
const until = Date.parse(UNTIL);
const rows = (length, fields) =>
  Array.from({ length }, () => ({ ts: '2026-05-19T12:00:00Z', outcome: 'ok', ...fields }));
const textOf = REPORT_FORMATS.text.render;

test('every breakdown has its tokens, cache share, percentiles and failures by cause', async () => {
  const timed = Array.from({ length: 20 }, (_, index) => ({ elapsedMs: (index + 1) * 1000 }));
  createWorld().addRows([
    ...timed.flatMap((time) =>
      rows(1, { ...time, skill: 'a', model: 'm', cwd: '/x', inputTokens: 10, cachedInputTokens: 4 }),
    ),
    ...rows(2, { ts: '2026-05-18T01:00:00Z', skill: 'b', outcome: 'tool-error', errorKind: 'quota', inputTokens: 500 }),
    ...rows(1, { skill: 'b', cwd: '/x', outcome: 'timeout', errorKind: 'timeout' }),
    ...rows(5, { origin: 'direct', model: 'm', cwd: '/x', inputTokens: 9 }),
  ]);
  const quota = { cause: 'tool-error: quota', turns: 2 };
  const timeout = { cause: 'timeout', turns: 1 };
  expect(await buildReport({ until })).toMatchObject({
    summary: { total: 23, failed: 3, failures: [quota, timeout], inputTokens: 1200, cacheShare: 0.4, priced: 22 },
    previous: null,
    skills: [
      { skill: 'a', medianMs: 10_000, p95Ms: 19_000, failures: [] },
      { skill: 'b', medianMs: null, cacheShare: null, failed: 3 },
    ],
    models: [
      { model: 'm', total: 20 },
      { model: null, total: 3 },
    ],
    projects: [
      { project: '/x', total: 21, failures: [timeout] },
      { project: null, failures: [quota] },
    ],
    days: [
      { day: '2026-05-18', total: 2 },
      { day: '2026-05-19', total: 21 },
    ],
  });
});

test('the previous window ends where this one begins', async () => {
  createWorld().addRows([
    ...rows(6, { ts: '2026-05-18T00:00:00Z' }),
    ...rows(3, { ts: '2026-05-17T23:59:59Z' }),
    ...rows(1, { ts: '2026-05-16T00:00:00Z', outcome: 'lost' }),
    ...rows(9, { ts: '2026-05-15T23:59:59Z' }),
  ]);
  const report = await buildReport({ until, days: 2 });
  expect(report).toMatchObject({ summary: { total: 6 }, previous: { total: 4, failed: 1 } });
  expect(textOf(report)).toMatch(/Delegations +4 +6 +\+50%\nFailed +25% +0% +-25 pts/);
});

test('a cost that lacks a price is estimated, and marked', async () => {
  const world = createWorld();
  world.configure({ prices: { full: { input: 2, cachedInput: 0.5, output: 10 }, part: { input: 1, output: 1 } } });
  const tokens = { inputTokens: 1e6, cachedInputTokens: 4e5, outputTokens: 1e5 };
  world.addRows([
    ...rows(3, { model: 'full', ...tokens }),
    ...rows(1, { model: 'part', ...tokens }),
    ...rows(1, { model: 'part', ...tokens, cachedInputTokens: 0 }),
    ...rows(1, { model: 'none', ...tokens }),
  ]);
  const report = await buildReport({ until });
  const [full, part, none] = report.models;
  expect([full.cost, full.estimatedUsd]).toEqual([7.2, 0]);
  expect([part.priced, none.priced]).toEqual([2, 1]);
  expect(none.estimatedUsd).toBe(none.cost);
  expect(none.cost).toBeGreaterThan(0);
  expect(textOf(report)).toMatch(/^none .* ~\$[\d.]+ .*No price is known for none/ms);
});

test('--project takes a path or a name, and --skill a skill', async () => {
  const world = createWorld();
  world.addRows([
    ...rows(1, { cwd: world.project, skill: 'a' }),
    ...rows(2, { cwd: join(world.project, 'src'), skill: "b'%" }),
    ...rows(4, { cwd: `${world.project}-two`, skill: 'a' }),
    ...rows(8, { cwd: join(world.home, 'project') }),
    ...rows(1, { ts: '2026-05-01T00:00:00Z', skill: 'a' }),
    ...rows(1, { ts: '2026-05-01T00:00:00Z' }),
  ]);
  const analyze = (...args) => world.json(['analyze', '--until', UNTIL, ...args]);
  const reports = await Promise.all(
    [['--project=.'], ['--project=project'], ['--project=~/project/'], ["--skill=b'%"], ['--skill=a']].map((args) =>
      analyze(...args),
    ),
  );
  expect(reports.map(({ summary }) => summary.total)).toEqual([3, 11, 8, 2, 5]);
  expect(reports.at(-1).previous.total).toBe(1);
  expect(textOf(await buildReport({ until, project: 'src', skill: 'a' }))).toContain('No delegation matches');
});

test('advice from a part of the log says that its setting reaches further, and leaves other threads alone', async () => {
  const world = createWorld();
  world.addRows(rows(5, { cwd: '/app', outcome: 'fallback', effort: 'high', origin: 'tandem' }));
  for (const threadId of 'abcde') world.addThread({ threadId, tags: ['db'], originatingCwd: '/other' });
  expect((await buildReport({ until })).candidates).toHaveLength(2);
  expect((await buildReport({ until, project: '/app' })).candidates).toMatchObject([
    { id: 'frequent-fallback', caveat: expect.stringContaining('also reaches') },
  ]);
});

test('the text fits 80 columns, with long names, wide characters and every column', async () => {
  const world = createWorld();
  world.configure({ prices: { 'model-a': { input: 900, cachedInput: 900, output: 900 } } });
  const fault = (index) => ({
    cwd: `/work/${index % 2}/${'設計'.repeat(30)}`,
    ...(index % 5 === 0 && {
      skill: 'a-skill-with-a-long-name-'.repeat(2),
      outcome: 'tool-error',
      errorKind: 'x'.repeat(60),
    }),
    ...(index % 7 === 0 && { skill: 'codex-followup', responseChars: 80_000, model: 'm'.repeat(90) }),
  });
  world.addRows(syntheticHistory({ turns: 300, until, fault }));
  const text = textOf(await buildReport({ until, days: 7 }));
  expect(text).toMatch(/Skill .* Cost\n/);
  expect(text).toContain('$ tandem suggest --apply=');
  expect(text.split('\n').filter((line) => line.replace(/[設計]/g, '..').length > 80)).toEqual([]);
});

test('analyze and suggest import first, unless told not to or logging is off', async () => {
  const world = createWorld();
  const timestamp = '2026-05-19T12:00:00Z';
  const use = { type: 'tool_use', id: 'toolu_1', name: 'mcp__codex__codex', input: { prompt: 'hello' } };
  const result = { type: 'tool_result', tool_use_id: 'toolu_1', content: 'hi' };
  const records = [
    { type: 'assistant', timestamp, message: { content: [use] } },
    { type: 'user', timestamp, message: { content: [result] } },
  ];
  put(world.claudePath('projects', '-app', 's.jsonl'), records.map((record) => `${JSON.stringify(record)}\n`).join(''));
  world.configure({ improvementLoop: 'off' }, { updatedAt: UNTIL });
  await world.ok(['analyze']);
  world.configure({});
  await Promise.all([world.ok(['analyze', '--no-import']), world.ok(['suggest', '--no-import'])]);
  expect(world.rows()).toEqual([]);

  const elsewhere = { env: { TANDEM_HOME: join(world.root, 'other') } };
  expect((await world.json(['analyze', '--until', UNTIL], elsewhere)).summary.total).toBe(1);
  await world.ok(['suggest']);
  expect(world.rows()).toHaveLength(1);
});

describe('--from', () => {
  const exportOf = async (world, name, ...args) => {
    await world.ok(['export', '--output', name, ...args]);
    return join(world.project, name);
  };
  const figures = ({ summary, skills, models, days }) => ({ summary, skills, models, days });

  test('exports in every format give the figures of the log, however they overlap', async () => {
    const world = createWorld();
    world.addRows([
      ...syntheticHistory({ turns: 40, until }),
      ...rows(3, { skill: '=1+1', observer: 'manual', elapsedMs: 0 }),
      ...rows(2, { skill: '\'a, "b"\nc', threadId: 't' }),
      ...rows(1, { toolUseId: 'u', origin: 'shell' }),
      ...rows(2, { origin: 'direct', inputTokens: 1, outputTokens: 1 }),
    ]);
    const own = figures(await buildReport({ until }));
    const files = await Promise.all(
      ['a [1].parquet', 'b.csv', 'c.jsonl', 'd.json'].map((name) => exportOf(world, name)),
    );
    const resaved = put(
      join(world.project, 'e.CSV'),
      `\ufeff${readFileSync(files[1], 'utf8').replace(/(?<!b"")\n/g, '\r\n')}`,
    );
    for (const exports of [...files.map((file) => [file]), [resaved], [...files, files[0]]]) {
      expect(figures(await buildReport({ until, exports }))).toEqual(own);
    }
  });

  test('a turn that a later export knows better counts once, and nothing of the reader is read or written', async () => {
    const world = createWorld();
    const seen = { threadId: 't', startedAt: '2026-05-19T11:59:00Z', skill: 'fix' };
    world.addRows(rows(1, { ...seen, observer: 'hook', toolUseId: 'u' }));
    const early = await exportOf(world, 'early.csv');
    world.addRows(rows(1, { ...seen, observer: 'history', turnId: 'a', inputTokens: 7 }));
    const late = await exportOf(world, 'late.parquet', '--include=paths');
    const timeouts = rows(4, { origin: 'tandem', skill: 'slow', outcome: 'timeout', elapsedMs: 1_800_000 });
    const blank = { agent: 'codex', model: null, inputTokens: null, cachedInputTokens: null, outputTokens: null };
    const theirs = put(
      join(world.project, 'theirs.jsonl'),
      timeouts.map((row) => JSON.stringify({ ...blank, ...row, observer: undefined })).join('\n'),
    );
    world.addRows(rows(50, {}));

    const before = filesUnder(world.home).map((file) => [file, readFileSync(file, 'utf8')]);
    expect(await world.json(['analyze', '--until', UNTIL, '--from', late, early, theirs])).toMatchObject({
      summary: { total: 5, inputTokens: 7 },
      candidates: [{ command: 'tandem config set skills.slow.timeoutMs 3600000' }],
    });
    expect(filesUnder(world.home).map((file) => [file, readFileSync(file, 'utf8')])).toEqual(before);
  });

  test.each([
    ['missing.csv', undefined, 'is not a file'],
    ['text.parquet', 'not parquet', 'could not be read'],
    ['other.csv', 'name,age\na,1\n', 'holds no turn'],
    ['notes.txt', '{"a":1}\n', 'holds no turn'],
  ])('%s is refused by name', async (name, content, cause) => {
    const path = join(createWorld().project, name);
    if (content) put(path, content);
    await expect(buildReport({ exports: [path] })).rejects.toThrow(`${path} ${cause}`);
  });
});

test('a breakdown or a table of delegations is shown only where it has something to say', async () => {
  const world = createWorld();
  const [request] = sessions({ from: until - 86_400_000, count: 1 });
  const use = (id, source) => ({ ...request, id, source: { ...request.source, effort: 'medium', ...source } });
  appendRequests([use('a', { branch: 'main' })]);
  world.addRows(rows(1, { skill: 'small', model: 'gpt-5.5', inputTokens: 10, outputTokens: 1 }));
  const plain = textOf(await buildReport({ until }));
  expect(plain).toContain('1 delegation');
  expect(plain).not.toMatch(/By (agent|role|effort)|Delegated or|Branch|Person|Delegations by|Skipped/);

  appendRequests([use('b', { branch: 'feature', effort: 'xhigh', role: 'subagent' })]);
  world.addRows(rows(1, { skill: 'large', model: 'gpt-5.5', inputTokens: 10_000, outputTokens: 1 }));
  expect(textOf(await buildReport({ until }))).toMatch(
    /By role: .*subagent.*By effort: .*xhigh.*Delegated or direct.*Branch .*feature.*Delegations by skill/s,
  );
});
