import { readFileSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { advise } from '../../src/analyze/advise.ts';
import { withWindow } from '../../src/analyze/window.ts';
import { readConfig } from '../../src/config/store.ts';
import { buildReport } from '../../src/improve/report.ts';
import { paceOf } from '../../src/log/quota.ts';
import { RULES } from '../../src/rules/index.ts';
import { binomialTail } from '../../src/rules/shared/tally.ts';
import { filesUnder, put, repoPath } from '../support/scratch.ts';
import { syntheticHistory } from '../support/synthetic.ts';
import { createWorld } from '../support/world.ts';

const UNTIL = '2026-05-20T00:00:00Z';
const until = Date.parse(UNTIL);
const rows = (length, fields) => Array.from({ length }, () => ({ ts: '2026-05-19T12:00:00Z', ...fields }));
const idsOf = ({ candidates }) => candidates.map(({ id }) => id);

test('the summary is of delegations in the window, and unknown is neither ok nor failed', async () => {
  const world = createWorld();
  world.addRows([
    ...rows(3, { outcome: 'ok', skill: 'a', inputTokens: 10 }),
    ...rows(2, { outcome: 'tool-error', skill: 'b' }),
    ...rows(1, { skill: 'b' }),
    ...rows(4, { origin: 'direct', outcome: 'ok', inputTokens: 5, outputTokens: 1 }),
    { ts: '2026-05-20T00:00:01Z' },
    { ts: '2026-05-17T23:59:59Z' },
  ]);
  expect(await world.json(['analyze', '--until', UNTIL, '--days=2'])).toMatchObject({
    version: 2,
    summary: { total: 6, ok: 3, failed: 2, direct: { total: 4, tokens: 24 } },
    skills: [
      { skill: 'a', inputTokens: 30 },
      { skill: 'b', inputTokens: null },
    ],
  });
});

test('candidates rank by severity, then tokens, then turns, and say when Tandem did not run the turns', async () => {
  const world = createWorld();
  const timeouts = { outcome: 'timeout', origin: 'tandem' };
  world.addRows([
    ...rows(30, { skill: 'long', responseChars: 90_000, viaAgent: false }),
    ...rows(4, { ...timeouts, skill: 'few' }),
    ...rows(6, { ...timeouts, skill: 'many', origin: 'mcp' }),
    ...rows(3, { ...timeouts, skill: 'costly', inputTokens: 900, outputTokens: 100 }),
  ]);
  const { candidates } = await buildReport({ until });
  expect(candidates.map(({ number, skill, caveat }) => [number, skill, caveat])).toEqual([
    [1, 'costly', undefined],
    [2, 'many', expect.stringContaining('Tandem did not run 6 of the 6 turns')],
    [3, 'few', undefined],
    [4, 'long', undefined],
  ]);
  expect(candidates[0].weekly).toEqual({ tokens: 3000, turns: 3 });
});

test('a rule without its data is skipped, and one that throws does not stop the rest', async () => {
  const world = createWorld();
  world.configure({ threads: 'off' });
  world.addRows(rows(5, { outcome: 'fallback' }));
  const broken = { ...RULES[0], id: 'broken', needs: [], find: ({ sql }) => sql('SELECT nope') };
  const inputs = { config: readConfig(), routines: [], codexHasThread: () => false, agentSetting: () => null };
  const advice = await withWindow({ until }, (window) => advise(window, { ...inputs, rules: [broken, ...RULES] }));
  expect(idsOf(advice)).toEqual(['frequent-fallback']);
  expect(advice.rules).toContainEqual({ id: 'broken', state: 'failed', reason: expect.stringContaining('nope') });
  expect(advice.rules).toContainEqual({ id: 'incident-repeat', state: 'skipped', reason: 'the thread catalog is off' });
});

test('damaged files are named, and the rest is analysed', async () => {
  const world = createWorld();
  world.addRows(rows(5, { outcome: 'fallback' }));
  const damaged = ['threads', 'improvements', 'routines'].map((folder) => put(world.tandemPath(folder, 'a.json'), '{'));
  const report = await buildReport({ until });
  expect(idsOf(report)).toEqual(['frequent-fallback']);
  expect(report.problems).toEqual(damaged.map((path) => expect.stringContaining(path)));
});

test('an absurd count is unknown, and does not stop the analysis', async () => {
  createWorld().addRows(rows(5, { outcome: 'fallback', inputTokens: 9e18, outputTokens: 9e18, elapsedMs: 9e18 }));
  const { candidates, usage } = await buildReport({ until });
  expect(candidates).toMatchObject([{ id: 'frequent-fallback', stepSaving: undefined }]);
  expect(usage.total).toMatchObject({ tokens: 0, costUsd: 0 });
});

test("users' text stays text in the terminal, in Markdown and in the printed command", async () => {
  const world = createWorld();
  const tag = "<b>|$(touch pwned)'";
  for (const threadId of 'abcde') world.addThread({ threadId, tags: [tag] });
  world.addRows(rows(1, { skill: 'a|b\n\u001b[2J# c' }));
  expect(await world.ok(['analyze', '--until', UNTIL])).not.toContain('\u001b');
  const markdown = await world.ok(['analyze', '--until', UNTIL, '--format=markdown', '--save']);
  expect(markdown).toContain('| a\\|b \\# c |');
  expect(markdown).toContain('tagged "\\<b\\>\\|');

  const [, json, saved] = filesUnder(world.tandemPath('reports')).map((path) => readFileSync(path, 'utf8'));
  expect(saved).toBe(`${markdown}\n`);
  const { command, id } = JSON.parse(json).candidates[0];
  const { stdout } = await world.run('sh', ['-c', `tandem() { printf %s "$2"; }; ${command}`]);
  expect(stdout).toBe(`--apply=${id}`);
});

describe('rates', () => {
  test('the binomial tail matches exact values', () => {
    expect(binomialTail(2, 2, 0.5)).toBeCloseTo(0.25, 10);
    expect(binomialTail(5, 100, 0.01)).toBeCloseTo(0.003_432_3, 6);
    expect(binomialTail(1, 1_000_000, 0.01)).toBeCloseTo(1, 6);
  });

  test.each([
    [100, ['frequent-fallback']],
    [500, []],
  ])('5 fallbacks in %i turns give %j', async (turns, ids) => {
    createWorld().addRows([...rows(5, { outcome: 'fallback' }), ...rows(turns - 5, { outcome: 'ok' })]);
    expect(idsOf(await buildReport({ until }))).toEqual(ids);
  });

  test.each([
    [100, 20],
    [1000, 20],
    [10_000, 2],
  ])('healthy histories of %i turns seldom get advice, over %i seeds', async (turns, seeds) => {
    const world = createWorld();
    let advised = 0;
    for (let seed = 0; seed < seeds; seed++) {
      rmSync(world.tandemPath(), { recursive: true, force: true });
      world.addRows(syntheticHistory({ turns, until, seed }));
      const { candidates, rules } = await buildReport({ until });
      expect(rules.filter(({ state }) => state === 'failed')).toEqual([]);
      advised += Math.sign(candidates.length);
    }
    expect(advised / seeds).toBeLessThanOrEqual(0.05);
  });

  test.each([
    ['frequent-fallback', { outcome: 'fallback' }],
    ['timeout-tuning', { outcome: 'timeout', elapsedMs: 1_800_000 }],
    ['resume-fallback', { outcome: 'session-not-found' }],
    ['token-efficiency-route-via-agent', { responseChars: 8000 }],
  ])('%s is in the top three when its fault is in 15 of 100 turns', async (rule, fields) => {
    const fault = (index) => (index % 7 === 0 ? fields : {});
    createWorld().addRows(syntheticHistory({ turns: 100, until, fault }));
    const { candidates } = await buildReport({ until });
    expect(candidates.slice(0, 3).map((candidate) => candidate.rule)).toContain(rule);
  });
});

test("a quota's pace runs from the window's start, or from an earlier reading", () => {
  const hour = 3_600_000;
  const window = { windowMinutes: 600, resetsAt: new Date(10 * hour).toISOString() };
  const reading = { ...window, usedPercent: 60, at: 4 * hour };
  expect(paceOf(reading, 4 * hour)).toMatchObject({ projectedPercent: expect.closeTo(150), observed: 0.4 });
  expect(paceOf(reading, 4 * hour).runsOutAt / hour).toBeCloseTo(20 / 3);
  expect(paceOf(reading, 4 * hour, { ...window, usedPercent: 56, at: 2 * hour }).runsOutAt).toBeUndefined();
  expect(paceOf(reading, 10 * hour)).toBeUndefined();
});

test('the demo is labelled, goes round the loop, and leaves nothing behind', async () => {
  const world = createWorld();
  const printed = await world.ok(['demo']);
  expect(printed).toMatch(/^SAMPLE/);
  const [, firstScreen] = readFileSync(repoPath('README.md'), 'utf8').split('```\n');
  // The other lines depend on the day and the hour.
  const lasting = firstScreen.split('\n').filter((line) => /^(Saved|Best|Cost \(| {3})/.test(line));
  const outline = (text) => text.replace(/since \d+ \w+/g, '').replace(/\s+/g, ' ');
  expect(lasting).toHaveLength(6);
  for (const line of lasting) expect(outline(printed)).toContain(outline(line));
  const report = await world.json(['demo']);
  expect(report).toMatchObject({
    sample: true,
    summary: { total: 175, withTokens: 175 },
    changes: [
      { id: 'effort-too-high:codex-review', state: 'measuring', basis: 'observational' },
      { id: 'late-compaction:codex', state: 'improved', basis: 'replayed' },
    ],
  });
  expect(report.summary.direct.total).toBeGreaterThan(0);
  expect(idsOf(report)).toEqual(['late-compaction:claude', 'polling:codex', 'sandbox-downgrade:audit-deps']);
  expect([...filesUnder(world.home), ...filesUnder(world.env.TMPDIR)]).toEqual([]);
});

test('an empty window says how to look further, and import speaks of history files', async () => {
  const world = createWorld();
  const report = await world.ok(['analyze']);
  expect(report).toContain('No delegations or other use in these days. --days');
  expect(report).toContain('No advice, since there is no use to judge.');
  expect(report).not.toContain('install');
  expect(await world.ok(['import'])).toContain('Found 0 Codex history files and 0 Claude Code history files.');
});

test('a history that ended before the window is told from none, with the --days that reaches it', async () => {
  const world = createWorld();
  const said = async (...args: string[]): Promise<string> => (await world.ok(args)).replace(/\s+/g, ' ');
  expect(await said('analyze')).toMatch(/The log is empty.*CODEX_HOME.*tandem demo/);

  world.addRows([...rows(1, { ts: '2026-01-05T08:00:00Z' }), ...rows(1, { ts: '2026-01-18T23:00:00Z' })]);
  const hint = 'The latest turn is from 2026-01-18 (UTC). To include the two weeks up to it, pass --days=136.';
  for (const command of ['analyze', 'suggest']) expect(await said(command, '--until', UNTIL)).toContain(hint);
  expect(await said('analyze', '--until', UNTIL, '--days=136')).toContain('2 delegations');
  // No --days would help a window that lies before the latest turn, or a filter that matches nothing in it.
  expect(await said('analyze', '--until=2025-12-01')).not.toMatch(/latest turn|log is empty/);
  expect(await said('analyze', '--until=2026-01-20', '--skill=other')).not.toMatch(/latest turn|log is empty/);
});
