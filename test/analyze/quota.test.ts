import { renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agents } from '../../src/agents/registry.ts';
import { readLimits } from '../../src/analyze/limits.ts';
import { limitLabel, limitState } from '../../src/report/limit.ts';
import { iso, Rollout, Session, T0 } from '../support/history.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const HOUR = 3_600_000;
const UNTIL = `--until=${iso(T0)}`;
const reading = (windowMinutes, usedPercent, resetsIn, limit?) => ({
  windowMinutes,
  usedPercent,
  resetsAt: iso(T0 + resetsIn * HOUR),
  limit,
});
const turn = (hoursAgo, tokens, fields) => ({
  ts: iso(T0 - hoursAgo * HOUR),
  observer: 'runner',
  origin: 'tandem',
  cwd: '/work/app',
  inputTokens: tokens,
  outputTokens: 0,
  ...fields,
});

test('each window has its last reading, its pace and its users', async () => {
  const world = createWorld();
  world.addRows([
    turn(30, 6000, { skill: 'codex-fix', quota: [reading(300, 99, -28), reading(10080, 5, 84)] }),
    turn(1.5, 3000, { skill: 'codex-review', quota: [reading(300, 40, 3), reading(10080, 9, 84)] }),
    turn(0.5, 1000, { origin: 'direct', cwd: '/work/site', quota: [reading(10080, 10, 84), reading(300, 50, 3)] }),
    turn(0.2, 9000, { agent: 'claude' }),
    turn(-1, 9000, { quota: [reading(300, 90, 3)] }),
  ]);
  const { windows } = await world.json(['quota', UNTIL]);
  expect(windows).toMatchObject([
    {
      name: '5-hour',
      usedPercent: 50,
      ageMs: HOUR / 2,
      resetsAt: iso(T0 + 3 * HOUR),
      runsOutAt: iso(T0 + 2 * HOUR),
      skills: [
        { name: 'codex-review', turns: 1, tokens: 3000, share: 0.75 },
        { isDirect: true, share: 0.25 },
      ],
      projects: [{ name: '/work/app' }, { name: '/work/site' }],
    },
    { name: 'weekly', usedPercent: 10, projectedPercent: 20, runsOutAt: null, projects: [{ tokens: 9000 }, {}] },
  ]);
  const text = await world.ok(['quota', UNTIL], { env: { TZ: 'Asia/Tokyo' } });
  expect(text).toContain('50% used, as read 30m ago.');
  expect(text).toContain('At this pace it runs out in 2h (Wed 20 May 21:00).');
  expect(text).toMatch(/\(your own use\) +1 +1,000 +25%/);
});

test("a window that has reset predicts nothing, and a model's own limit has its own users", async () => {
  const world = createWorld();
  const cwd = `/${'deep/'.repeat(30)}\x1b[31mapp`;
  world.addRows([
    turn(24 * 60, 1, { quota: [reading(60, 1, -24 * 60)] }),
    turn(6, 5000, { skill: 'codex-fix', quota: [reading(300, 95, -2)] }),
    turn(1, 100, { skill: 'codex-review', cwd, quota: [reading(10080, 100, 1, 'fast')] }),
  ]);
  expect((await world.json(['quota', UNTIL])).windows).toMatchObject([
    { windowMinutes: 300, hasReset: true, runsOutAt: null, skills: [] },
    { limit: 'fast', skills: [{ name: 'codex-review', share: 1 }] },
  ]);
  const text = await world.ok(['quota', UNTIL]);
  for (const part of ['It has reset since, 2h ago', 'It has run out.']) expect(text).toContain(part);
  expect(text).not.toContain('\x1b');
  expect(Math.max(...text.split('\n').map((line) => line.length))).toBeLessThanOrEqual(80);
});

test('it imports first unless told not to, and knows a window by its length in either position', async () => {
  const world = createWorld();
  const window = (window_minutes, used_percent) => ({ window_minutes, used_percent, resets_in_seconds: 600 });
  new Rollout({ at: T0 - 60_000 })
    .turn(10, 1, { limits: { primary: window(300, 20), secondary: window(10080, 3) } })
    .turn(10, 1, { limits: { primary: window(10080, 4), secondary: null } })
    .save(world);
  expect(await world.ok(['quota', UNTIL, '--no-import'])).toContain('No quota reading yet.');
  world.configure({ improvementLoop: 'off' }, { updatedAt: iso(T0) });
  expect((await world.json(['quota', UNTIL])).windows).toEqual([]);
  world.configure({});
  expect((await world.json(['quota', UNTIL])).windows).toMatchObject([
    { name: '5-hour', usedPercent: 20 },
    { name: 'weekly', usedPercent: 4 },
  ]);
});

test('the latest reading is told by its own time, among those of the current account', async () => {
  const world = createWorld();
  const limits = (used_percent) => ({
    primary: { used_percent, window_minutes: 300, resets_at: Date.now() / 1000 + 600 },
  });
  const at = Date.now() - HOUR;
  const slow = new Rollout({ at, model_provider: 'openai' }).begin().respond(10, 0, limits(40));
  new Rollout({ at: at + 10_000 }).turn(30, 0, { limits: limits(96) }).save(world);
  new Rollout({ at: at + 20_000, model_provider: 'other' }).turn(500, 0, { limits: limits(4) }).save(world);
  slow.now += 60_000;
  slow.event('turn_aborted').save(world);
  world.addRows([{ ts: iso(at), agent: 'claude', quota: [{ windowMinutes: 60, usedPercent: 7 }] }]);
  expect((await world.json(['quota'])).windows).toMatchObject([
    { agent: 'codex', usedPercent: 96, readAt: iso(at + 12_100), projects: [{ tokens: 40 }] },
    { agent: 'claude', usedPercent: 7 },
  ]);
  expect(agents.codex.quota.last().windows).toMatchObject([{ usedPercent: 96 }]);
  put(world.codexPath('config.toml'), 'model_provider = "other"');
  expect(agents.codex.quota.last().windows).toMatchObject([{ usedPercent: 4 }]);
  expect(await world.ok(['export'])).not.toContain('account');
});

test('a forecast needs a quarter of the window, or half of the quota', async () => {
  const world = createWorld();
  world.addRows([turn(0, 1, { quota: [reading(300, 30, 4), reading(600, 30, 7.5), reading(1200, 50, 19)] })]);
  const { windows } = await world.json(['quota', UNTIL]);
  expect(windows.map(({ projectedPercent }) => projectedPercent)).toEqual([null, 120, 1000]);
});

test.each([
  [{ usedPercent: 91 }, '91% used, runs out in 12m at this pace, resets in 3h'],
  [{ usedPercent: 20, readAt: iso(T0 - 1.5 * HOUR) }, '20% used 1.5h ago, on pace for 50%, resets in 3h'],
  [{ usedPercent: 100 }, '100% used, resets in 3h'],
  [{ usedPercent: 40, resetsAt: iso(T0 * 2) }, '40% used'],
  [{ usedPercent: 40, resetsAt: iso(T0 - 1), readAt: iso(T0 - HOUR) }, 'reset since it was read, 60m ago'],
  [{ usedPercent: 1_790_000_000 }],
  [{ usedPercent: -1 }],
  [{ usedPercent: '40' }],
])('the reading %j is told as %j', (fields, state?) => {
  createWorld().addRows([turn(0, 1, { quota: [{ ...reading(300, 0, 3), ...fields }] })]);
  const lines = readLimits(T0).map((limit) => `${limitLabel(limit)}: ${limitState(limit, T0)}`);
  expect(lines).toEqual(state ? [`Codex 5-hour: ${state}`] : []);
});

test('with no reading, the five-hour window is told from the history of the present folder alone', async () => {
  const world = createWorld();
  const spend = (hoursAgo, tokens) =>
    new Session({ at: T0 - hoursAgo * HOUR }).prompt().respond(tokens, 0, { model: 'claude-haiku-4-5' }).save(world);
  spend(1.5, 7e6);
  renameSync(world.claudePath(), join(world.home, 'work'));
  for (const hoursAgo of [8, 4, 2, 1]) spend(hoursAgo, 1e6);
  symlinkSync(world.claudePath(), join(world.home, 'again'));
  world.configure({ history: { claudeDirs: ['~/work', join(world.home, 'again'), '/no/such'] } });
  expect((await world.tandem(['import'])).stderr).toContain('history.claudeDirs names no such folder');
  const byAccount = 'select sum(inputTokens) as tokens from turns group by account order by 1';
  expect(await world.query(byAccount)).toEqual([{ tokens: 4e6 }, { tokens: 7e6 }]);
  expect(await world.ok(['quota', UNTIL])).toMatch(
    /Claude Code's 5-hour window.*\$2\.00 at API prices.*\$1\.00 an hour it reaches \$5\.00.*tandem install/s,
  );
  new Session({ at: T0 - HOUR }).prompt().respond(1e6, 0, { model: 'claude-haiku-9' }).save(world);
  expect(await world.ok(['quota', UNTIL])).toMatch(/~\$\d\.\d\d at API prices/);
});

test("another Codex folder's readings are not this account's", async () => {
  const world = createWorld();
  const limits = { primary: { used_percent: 80, window_minutes: 300, resets_in_seconds: 600 } };
  new Rollout({ at: T0 - 60_000 }).turn(10, 1, { limits }).save(world);
  const CODEX_HOME = join(world.home, 'work');
  renameSync(world.codexPath(), CODEX_HOME);
  world.configure({ history: { codexDirs: [CODEX_HOME] } });
  expect(await world.json(['quota', UNTIL])).toMatchObject({ windows: [], inferred: [] });
  expect((await world.json(['quota', UNTIL, '--no-import'], { env: { CODEX_HOME } })).windows).toHaveLength(1);
});

test("quota-pace takes Claude Code's limit from the status line, and names the agent", async () => {
  const world = createWorld();
  new Session({ at: Date.now() - HOUR }).turn(5000, 10).save(world);
  const five_hour = { used_percentage: 80, resets_at: Date.now() / 1000 + 3 * 3600 };
  await world.ok(['statusline'], { input: JSON.stringify({ rate_limits: { five_hour } }) });
  expect((await world.json(['analyze'])).candidates).toMatchObject([
    { id: 'quota-pace:claude', evidence: expect.stringMatching(/^Claude Code's 5-hour quota is 80% used/) },
  ]);
});
