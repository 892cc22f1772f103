// Plain `tandem`, `tandem usage`, and the shortcuts that make them quick.
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { breakDown, KEY_NAMES, weekOf } from '../../src/analyze/breakdown.ts';
import { readConfig } from '../../src/config/store.ts';
import { importHistory } from '../../src/import/import.ts';
import { currentReport, keptReport } from '../../src/improve/kept-report.ts';
import { bestAdvice } from '../../src/report/overview.ts';
import { DAY_MS, HOUR_MS, isoTime } from '../../src/system/time.ts';
import { Rollout, Session } from '../support/history.ts';
import { ADVICE, reviews } from '../support/reviews.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const MILLION = 1e6;
const PRICES = Object.fromEntries(
  ['claude-a', 'model-a'].map((model) => [model, { input: 1, cachedInput: 1, output: 1 }]),
);

/** A turn that ends about now, and costs a dollar for each million tokens. */
const spend = (world, dollars, options = {}) =>
  new Session({ at: Date.now() - 2500, ...options }).turn(dollars * MILLION - 10, 10).save(world);

const withoutDuckDb = (world) => ({
  env: {
    NODE_OPTIONS: `--require ${put(join(world.root, 'no-addons.cjs'), 'process.dlopen = () => process.exit(9);')}`,
  },
});

/** Makes the log large enough for its advice to be reused. */
const pad = (world, at, megabytes = 1.1) =>
  world.addRows(
    Array.from({ length: 10 }, () => ({ ts: isoTime(at), observer: 'hook', notes: 'x'.repeat(megabytes * 1e5) })),
  );

describe('plain "tandem"', () => {
  test('with no history it says where it looked', async () => {
    expect(await createWorld().ok([])).toMatch(
      /No use was found in ~\/.claude.*Next:\n +tandem install .*tandem demo/s,
    );
  });

  test('it imports, and shows cost, plan, limits and advice in one screen', async () => {
    const world = createWorld();
    world.configure({ prices: PRICES, subscription: { claude: 'max', claudePrice: 200 } });
    spend(world, 50);
    spend(world, 7, { at: Date.now() - 40 * DAY_MS });
    const quota = [{ windowMinutes: 300, usedPercent: 90, resetsAt: isoTime(Date.now() + 2 * HOUR_MS) }];
    world.addRows(reviews(40, Date.now() - HOUR_MS, { quota }));

    const screen = await world.ok([]);
    expect(screen).toMatch(/Today +This week +This month\n.*Claude Code( +\$50.00 \(50M\)){3}\n/s);
    expect(screen).toContain('Claude Code: $50.00, 0.25× the $200 of your max plan.');
    expect(screen).toMatch(/Codex .*: 90% used, runs out .*resets in 2h/);
    const [best] = (await world.json(['suggest'])).candidates;
    expect(screen.replace(/\s+/g, ' ')).toContain(best.title);
    expect(screen).toContain('$ tandem suggest');
    expect(screen.split('\n').length).toBeLessThanOrEqual(24);

    await world.ok(['suggest', `--reject=${best.id}`]);
    expect(await world.ok([])).toContain('No advice from the last 14 days.');
  });

  test('a limit that runs out does not hide the advice that would make it last', () => {
    const advice = (rule, more) => ({
      rule,
      title: rule,
      saving: {},
      weekly: {},
      sample: { size: 5, unit: 'turn' },
      ...more,
    });
    const pace = advice('quota-pace', { changes: [], step: 'Keep threads short.' });
    const fix = advice('late-compaction', { changes: [{}], command: 'tandem suggest --apply=2' });
    expect(bestAdvice({ candidates: [pace, fix] })).toMatchObject({
      marker: 'Best advice of 2:',
      command: fix.command,
    });
    expect(bestAdvice({ candidates: [pace] }).lines).toEqual([pace.step]);
  });

  test('it counts a new turn without DuckDB, and dates its advice', async () => {
    const world = createWorld();
    world.configure({ prices: PRICES });
    world.addRows(reviews(40, Date.now() - 9 * DAY_MS));
    spend(world, 2);
    await world.ok([]);
    spend(world, 3);
    expect(await world.ok([], withoutDuckDb(world))).toMatch(/Claude Code +\$5.00.*Best advice, found \d+s ago/s);
    expect((await world.json(['usage', '--by=week,model'], withoutDuckDb(world))).rows.at(-1).costUsd).toBe(5);
  });
});

describe('advice', () => {
  afterEach(() => vi.useRealTimers());
  const largeLog = async () => {
    const world = createWorld();
    pad(world, Date.now() - 10 * DAY_MS);
    world.addRows(reviews(40, Date.now() - 2 * HOUR_MS, { cwd: world.project }));
    await currentReport({});
    return world;
  };

  test('is reused beside fresh figures, and only for the same options', async () => {
    const world = await largeLog();
    world.addRows(reviews(1, Date.now() - HOUR_MS));
    const report = await currentReport({ days: 14 });
    expect([report.advisedAt, report.summary.total, report.candidates[0].id]).toEqual([expect.any(String), 51, ADVICE]);
    expect((await currentReport({ days: 15 })).advisedAt).toBeUndefined();
    expect(keptReport()).toBeDefined();
  });

  test.each([
    ['a setting', (world) => world.configure({ prices: PRICES })],
    ["Claude Code's settings", (world) => put(world.claudePath('settings.json'), {})],
    ["Codex's settings", (world) => put(world.codexPath('config.toml'), 'model = "other"')],
    ["a project's settings", (world) => put(join(world.project, '.claude', 'settings.local.json'), {})],
    ['a variable', () => vi.stubEnv('CLAUDE_CODE_AUTO_COMPACT_WINDOW', '200000')],
    ['much new history', (world) => pad(world, Date.now(), 0.2)],
    ['a day', () => vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + DAY_MS })],
  ])('is not reused after %s', async (_, change) => {
    const world = await largeLog();
    expect(keptReport()).toBeDefined();
    change(world);
    expect(keptReport()).toBeUndefined();
  });

  test('that was reused is worked out again before it is applied', async () => {
    const world = await largeLog();
    const [{ ts }] = reviews(1, Date.now() - 2 * HOUR_MS);
    world.addRows(reviews(120, Date.parse(ts), { outputTokens: 4000, reasoningTokens: 0, outcome: 'tool-error' }));
    expect(await world.ok(['suggest'])).toMatch(new RegExp(`${ADVICE}.*This advice is from`, 's'));
    const { exitCode, stderr } = await world.tandem(['suggest', `--apply=${ADVICE}`]);
    expect([exitCode, stderr]).toEqual([1, expect.stringContaining('has changed since you saw it')]);
    expect(await world.ok(['suggest'])).not.toContain(ADVICE);
  });
});

describe('"tandem usage"', () => {
  test('every breakdown adds up to the total of the report', async () => {
    const world = createWorld();
    for (const days of [1, 9, 40]) {
      spend(world, days, { at: Date.now() - days * DAY_MS + HOUR_MS, cwd: `/work/${days}` });
      new Rollout({ at: Date.now() - days * DAY_MS + HOUR_MS }).turn(5000, 100).save(world);
    }
    world.addRows(reviews(3, Date.now() - HOUR_MS));
    await importHistory();
    const { total } = (await currentReport({ days: 100 })).usage;
    for (const key of KEY_NAMES) {
      const { rows } = await breakDown([key, 'agent'], {}, readConfig().settings);
      const sum = (figure) => rows.reduce((all, row) => all + row[figure], 0);
      expect([sum('tokens'), sum('costUsd'), sum('share')]).toEqual([
        total.tokens,
        expect.closeTo(total.costUsd, 6),
        expect.closeTo(1, 4),
      ]);
    }
    for (const options of [{ days: 9 }, { days: 20, agent: 'codex' }, { project: '/work/9', days: 20 }]) {
      const until = Date.now();
      const { tokens } = (await currentReport({ ...options, until })).usage.total;
      expect((await breakDown(['day'], options, readConfig().settings)).total.tokens).toBe(tokens);
    }
  });

  test('months are local, and each is compared with the plan', async () => {
    const world = createWorld();
    world.configure({ prices: PRICES, subscription: { claude: 'pro' } });
    spend(world, 30, { at: Date.parse('2026-05-31T10:00Z') });
    spend(world, 50, { at: Date.parse('2026-05-31T13:00Z') });
    const inAuckland = { env: { TZ: 'Pacific/Auckland' } };
    expect((await world.json(['usage', '--by=month'], inAuckland)).rows).toMatchObject([
      { month: '2026-05', tokens: 30 * MILLION, costUsd: 30, share: 0.375 },
      { month: '2026-06', tokens: 50 * MILLION, costUsd: 50, share: 0.625 },
    ]);
    expect(await world.ok(['usage', '--by=month'])).toContain(
      '2026-05, Claude Code: $80.00, 4× the $20.00 of your pro plan.',
    );
    expect(['2026-05-31', '2026-06-01'].map(weekOf)).toEqual(['2026-05-25', '2026-06-01']);
  });

  test('names stay text in CSV, estimates are marked, exports are read, and a wrong key is refused', async () => {
    const world = createWorld();
    world.addRows(reviews(1, Date.now() - HOUR_MS, { model: '=cmd("a,b")' }));
    expect(await world.ok(['usage', '--by=model', '--format=csv'])).toMatch(
      /^model,requests,tokens,costUsd,estimatedUsd,share\n"'=cmd\(""a,b""\)",0,22778,[\d.]+,[\d.]+,1$/,
    );
    await world.ok(['export', '-o', 'turns.jsonl']);
    expect(await world.ok(['usage', '--from', 'turns.jsonl'])).toMatch(/Total +0 +22.8k +~\$/);
    for (const keys of ['weekday', 'day,agent,model', ''])
      expect((await world.tandem(['usage', `--by=${keys}`])).stderr).toContain('Give one or two of day, week');
  });
});

test("a newcomer's report reads only recent history, and the rest follows with the same result", async () => {
  const [world, patient] = [createWorld(), createWorld()];
  const sessions = [1, 20, 50, 60, 70].map((days) =>
    new Session({ at: Date.now() - days * DAY_MS })
      .prompt(days > 20 ? 'x'.repeat(12e6) : 'short')
      .respond(days * 1000, 10),
  );
  for (const session of sessions) session.save(patient);
  // A row names its folder's account, so both read the same folder.
  world.env.CLAUDE_CONFIG_DIR = patient.claudePath();
  expect((await importHistory({ neededFrom: Date.now() - 31 * DAY_MS })).summary.added.turns).toBe(2);
  expect((await importHistory({ neededFrom: Date.now() - 31 * DAY_MS })).summary.added.turns).toBe(3);

  const report = ['analyze', `--until=${isoTime()}`];
  expect(await world.json(report)).toEqual(await patient.json(report));
  // An account is named by its folder.
  const rowsOf = (home) => home.rows().map(({ account, ...row }) => row);
  await vi.waitFor(() => expect(rowsOf(world)).toEqual(rowsOf(patient)), { timeout: 60_000, interval: 200 });
  // This waits for the import in the background to end.
  expect((await world.json(['import'])).added.turns).toBe(0);
});
