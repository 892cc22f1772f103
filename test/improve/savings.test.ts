import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { undoDecision } from '../../src/improve/decisions/decide.ts';
import { recordDecision } from '../../src/improve/decisions/ledger.ts';
import { weeklyReminder } from '../../src/improve/reminder.ts';
import { buildReport } from '../../src/improve/report.ts';
import { accountId } from '../../src/log/quota.ts';
import { REPORT_FORMATS } from '../../src/report/render.ts';
import { savedLine } from '../../src/report/sections/saved.ts';
import { DAY_MS, HOUR_MS, isoTime, WEEK_MS } from '../../src/system/time.ts';
import { addSessions, costOfSessions, PRICE } from '../support/limited-sessions.ts';
import { releasedHome } from '../support/released-home.ts';
import { put } from '../support/scratch.ts';
import { createWorld } from '../support/world.ts';

const APPLIED = Date.now() - 6 * DAY_MS;
const [EARLIER, LATER] = [APPLIED - 2 * DAY_MS, APPLIED + HOUR_MS];
const ID = 'late-compaction:codex';
const UNDO = `tandem suggest --undo=${ID}`;
const LIMIT = 120_000;
const KEY = 'model_auto_compact_token_limit';

const change = (agent, path, to, from = null) => ({ kind: 'agent', agent, path, from, to });

function decide(at, candidateId, changes, more = {}) {
  const rule = candidateId.split(':')[0];
  recordDecision({ ts: isoTime(at), decision: 'applied', candidateId, rule, measure: 'sessionCost', changes, ...more });
}

const limitDecision = (compactAt, from?) => ({
  promised: { share: 0.2, costUsd: 10 },
  mechanics: { before: { compactAt: from }, after: { compactAt } },
});

function pricedWorld(settings = {}) {
  const world = createWorld();
  world.configure({ prices: { 'made-up': PRICE }, ...settings });
  return world;
}

/** A home in which Codex was given a compaction limit six days ago. */
function afterLimit(later, { limit = LIMIT, earlier = {}, decision = limitDecision(limit), settings = {} } = {}) {
  const world = pricedWorld(settings);
  put(world.codexPath('config.toml'), `${KEY} = ${limit}\n`);
  decide(APPLIED, ID, [change('codex', [KEY], limit)], decision);
  addSessions(world, EARLIER, earlier);
  if (later) addSessions(world, LATER, { limit, ...later });
  return world;
}

/** Most of these tests have no use for advice. */
const report = (options?) => buildReport({ rules: [], ...options });
const verdict = async (options?) => (await report(options)).changes.at(-1);
const textOf = (built) => REPORT_FORMATS.text.render(built).replace(/\s+/g, ' ');
const trulySaved = (habits) => costOfSessions({ ...habits, limit: undefined }) - costOfSessions(habits);
const tighterLimits = ({ candidates }) => candidates.filter(({ id }) => id === ID);

test('the first session has an amount, the third a verdict, and an undo keeps both', async () => {
  const world = afterLimit({});
  const none = await report({ until: LATER - 1 });
  expect(none).toMatchObject({ saved: null, changes: [{ state: 'measuring', inForce: { state: 'unknown' } }] });
  expect(textOf(none)).toContain('No session has begun since. 20% was promised.');

  const first = await verdict({ until: LATER + HOUR_MS - 1 });
  expect(first).toMatchObject({ state: 'measuring', inForce: { state: 'yes' }, saved: { sessions: 1 } });

  const built = await report();
  const [{ saved, ...judged }] = built.changes;
  const truth = trulySaved({ limit: LIMIT }) / costOfSessions();
  expect(judged).toMatchObject({ state: 'improved', basis: 'replayed', confounders: [] });
  expect(saved.share).toBeCloseTo(truth, 2);
  expect([saved.low < truth, truth < saved.high]).toEqual([true, true]);
  expect(first.saved.costUsd).toBeCloseTo(saved.costUsd / 4, 2);
  expect(textOf(built)).toMatch(
    /^Saved about \$\d\.\d\d \(14%\) since \d+ \w+, if the work was the same; 20% was promised/,
  );
  expect(await REPORT_FORMATS.html.render(built)).toMatch(/Saved about.*<svg.*without your changes.*What you changed/s);

  await world.ok(['suggest', `--undo=${ID}`]);
  addSessions(world, Date.now() + 1000);
  expect(await report({ until: Date.now() + DAY_MS })).toMatchObject({
    saved: { ...saved, promised: 0.2 },
    changes: [{ state: 'undone', stateAtUndo: 'improved', saved }],
  });
});

test('a limit that only compacts sessions that were about to end loses money, and is worse', async () => {
  afterLimit({ steps: 54 });
  const built = await report();
  expect(built.changes).toMatchObject([{ state: 'worse', command: UNDO }]);
  expect(built.saved.costUsd).toBeCloseTo(trulySaved({ limit: LIMIT, steps: 54 }), 0);
  expect(built.saved.high).toBeLessThan(0);
  expect(textOf(built)).toMatch(/^Undo this.*Lost about \$/);
  expect(savedLine(built)).toBe(`${ID} has made things worse. Take it back with: ${UNDO}`);
});

// Sessions of 70 steps break even, and may have saved 14% at the high end.
test.each([
  ['no-effect', 'ten sessions that reach it rule out half the promise', { steps: 70, count: 10 }, 0.29],
  ['measuring', 'nine do', { steps: 70, count: 9 }, 0.29],
  ['measuring', 'ten do not quite', { steps: 70, count: 10 }, 0.27],
  ['measuring', '29 sessions never reach it', { steps: 10, count: 29 }, 0.2],
  ['inconclusive', '30 never do', { steps: 10, count: 30 }, 0.2],
])('a limit is %s when %s', async (state, _, later, share) => {
  afterLimit(later, { decision: { ...limitDecision(LIMIT), promised: { share, costUsd: 10 } } });
  const built = await report();
  expect(built.changes[0].state).toBe(state);
  expect(Math.abs(built.saved.share)).toBeLessThan(0.03);
  expect(textOf(built).includes('cannot tell')).toBe(state === 'inconclusive');
});

test('a compaction costs its summary whether or not the history has that request', async () => {
  afterLimit({ steps: 200 });
  const { saved } = await verdict();
  afterLimit({ steps: 200, hidesSummaries: true });
  const hidden = (await verdict()).saved;
  expect(hidden.share).toBeCloseTo(saved.share, 2);
  expect(hidden.costUsd / saved.costUsd).toBeCloseTo(1, 1);
});

test.each([
  ['where the user compacted by hand', 3, 2, 160_000],
  ['the default, if they did so only twice', 2, 0, 245_000],
  ['the default, if as many sessions went further', 3, 3, 245_000],
])('without the limit, sessions would have grown to %s', async (_, compacting, goingOn, oldLimit) => {
  const world = afterLimit({ steps: 110 }, { earlier: { limit: 160_000, count: compacting } });
  if (goingOn) addSessions(world, EARLIER - DAY_MS, { count: goingOn });
  const [old, now] = [oldLimit, LIMIT].map((limit) => costOfSessions({ limit, steps: 110 }));
  expect(Math.abs((await verdict()).saved.share - (1 - now / old))).toBeLessThan(0.02);
});

test('a cut in list prices saves nothing, before or after the change', async () => {
  const cut = Date.parse('2026-07-30T00:00:00Z');
  const world = pricedWorld();
  put(world.codexPath('config.toml'), `${KEY} = ${LIMIT}\n`);
  decide(cut - DAY_MS, ID, [change('codex', [KEY], LIMIT)], limitDecision(LIMIT));
  const work = { model: 'gpt-5.6-luna', count: 6, steps: 20 };
  for (const from of [cut - 3 * DAY_MS, cut - 12 * HOUR_MS, cut + DAY_MS]) addSessions(world, from, work);
  const asOf = (until) => report({ until, days: 1 });
  const [before, after] = [await asOf(cut - 1), await asOf(cut + 2 * DAY_MS - 1)];
  expect(after.usage.total.costUsd).toBeLessThan(0.9 * before.usage.total.costUsd);
  expect(after).toMatchObject({ saved: { costUsd: 0, sessions: 12 }, changes: [{ state: 'measuring' }] });
});

test('with two homes, advice, verdicts and undo each keep to their own', async () => {
  const world = pricedWorld();
  const [own, work] = [world.codexPath(), join(world.home, 'work')];
  const limitIn = (home, at) => {
    const file = put(join(home, 'config.toml'), `${KEY} = ${LIMIT}\n`);
    decide(at, ID, [{ ...change('codex', [KEY], LIMIT), file }], limitDecision(LIMIT));
  };
  const workIn = (home, from, habits) =>
    addSessions(world, from, { ...habits, turn: () => ({ account: accountId(home, 'openai') }) });
  limitIn(own, APPLIED);
  put(join(work, 'config.toml'), '');
  workIn(own, EARLIER, {});
  workIn(own, LATER, { limit: LIMIT });
  workIn(work, LATER + DAY_MS, { steps: 200 });

  const here = await buildReport();
  expect(here).toMatchObject({ changes: [{ state: 'improved' }], saved: { sessions: 4 } });
  expect(here.spentUsd.codex).toBeCloseTo(costOfSessions() + costOfSessions({ limit: LIMIT }));
  vi.stubEnv('CODEX_HOME', work);
  const there = await buildReport();
  expect(there.saved).toEqual(here.saved);
  expect(tighterLimits(there)).toMatchObject([{ sample: { size: 4 }, changes: [{ from: null }] }]);

  limitIn(work, Date.now() - HOUR_MS);
  expect((await report()).changes.map(({ state, note }) => [state, note])).toContainEqual(['improved', undefined]);
  vi.stubEnv('CODEX_HOME', own);
  expect((await undoDecision(ID)).changes).toMatchObject([{ file: join(own, 'config.toml') }]);
});

describe('a limit that sessions ignore', () => {
  test('saves nothing, is not tightened, and has its likely cause named', async () => {
    const world = afterLimit({ limit: undefined, steps: 200 }, { limit: 200_000 });
    const built = await buildReport({ withHeldBack: true });
    expect(built).toMatchObject({ saved: null, changes: [{ state: 'not-in-force', saved: { costUsd: 0 } }] });
    expect(tighterLimits(built)).toEqual([]);
    expect(textOf(built)).toMatch(/0 of 4 sessions compacted.*likely cause is a profile.*or undo the change/);
    expect(savedLine(built)).toContain(`New sessions ignore ${ID}`);

    const rival = put(join(world.project, '.codex', 'config.toml'), `${KEY} = 900000\n`);
    expect((await verdict()).note).toBe(`It is overridden by ${rival}. Change or remove the setting there.`);
  });

  test.each([6, 20])('of late keeps what it saved until then, after %d such sessions', async (count) => {
    const world = afterLimit({ count: 10 });
    const { costUsd } = (await report()).saved;
    addSessions(world, LATER + DAY_MS, { count });
    const later = await report();
    expect(later).toMatchObject({ saved: { costUsd }, changes: [{ state: 'not-in-force' }] });
    expect(savedLine(later)).toMatch(new RegExp(`^Saved about .* New sessions ignore ${ID}`));
  });

  test('at first is in force once the cause is gone', async () => {
    const world = afterLimit({ limit: undefined, count: 20 });
    addSessions(world, LATER + DAY_MS, { limit: LIMIT, count: 6 });
    const { state, saved } = await verdict();
    expect([state, saved.costUsd]).toEqual(['improved', expect.closeTo(trulySaved({ limit: LIMIT, count: 6 }), 0)]);
  });
});

describe("a project's own value", () => {
  const override = (folder, line, writtenAt = Date.now()) => {
    const file = put(join(folder, '.codex', 'config.toml'), `${line}\n`);
    utimesSync(file, new Date(writtenAt), new Date(writtenAt));
    return file;
  };
  const naming = (file) => expect.stringContaining(`overridden by ${file}.`);

  test('is noticed although no session is long enough to show it', async () => {
    const world = afterLimit({ steps: 10 });
    override(world.project, `${KEY} = ${LIMIT}`);
    expect(await verdict()).toMatchObject({ state: 'measuring', note: undefined });
    const file = override(world.project, `${KEY} = 900000`);
    expect(await verdict()).toMatchObject({ state: 'not-in-force', inForce: { state: 'no' }, note: naming(file) });

    addSessions(world, LATER + DAY_MS, { limit: LIMIT, turn: () => ({ cwd: world.home }) });
    expect(await verdict()).toMatchObject({ state: 'improved', note: naming(file) });
  });

  test('is noticed in the folder of the repository that the sessions ran in', async () => {
    const world = afterLimit();
    const cwd = join(world.project, 'service');
    addSessions(world, LATER, { turn: () => ({ cwd, project: world.project }) });
    const file = override(cwd, `${KEY} = 900000`);
    expect(await verdict()).toMatchObject({ state: 'not-in-force', note: naming(file) });
  });

  test('earns the change nothing if it is a little tighter, from the time that it was written', async () => {
    const world = afterLimit({ limit: LIMIT - 5000 });
    override(world.project, `${KEY} = ${LIMIT - 5000}`);
    expect((await verdict()).state).toBe('improved');
    override(world.project, `${KEY} = ${LIMIT - 5000}`, APPLIED);
    expect(await report()).toMatchObject({ saved: null, changes: [{ state: 'not-in-force' }] });
  });

  test('is noticed for an instruction', async () => {
    const world = pricedWorld();
    put(world.codexPath('config.toml'), 'developer_instructions = "Wait."\n');
    decide(APPLIED, 'polling:codex', [{ kind: 'instruction', agent: 'codex', from: null, to: 'Wait.' }]);
    addSessions(world, LATER, { steps: 10 });
    const file = override(world.project, 'developer_instructions = "Use tabs."');
    expect(await verdict()).toMatchObject({ state: 'not-in-force', note: naming(file) });
  });
});

describe('a tighter value', () => {
  const LOOSE = { limit: 400_000, steps: 400 };

  test('waits for the verdict, can be applied by its id, and keeps the earlier saving in the total', async () => {
    const world = afterLimit({ ...LOOSE, count: 2 }, LOOSE);
    const before = await buildReport();
    expect([before.changes[0].state, tighterLimits(before)]).toEqual(['measuring', []]);

    await world.ok(['suggest', `--apply=${ID}`]);
    const until = Date.now() + DAY_MS;
    const applied = await report({ until });
    const limit = applied.changes[0].changes[0].to;
    expect(limit).toBeLessThan(LOOSE.limit);
    // The second promise has had no session to be kept in.
    expect(applied.saved).toMatchObject({ costUsd: before.saved.costUsd, promised: 0.2 });

    addSessions(world, Date.now() + 1000, { ...LOOSE, limit });
    const { saved, changes } = await report({ until });
    expect(changes.map(({ state }) => state)).toEqual(['improved', 'done']);
    expect(saved).toMatchObject({ since: isoTime(APPLIED), sessions: 6 });
    expect(saved.costUsd).toBeGreaterThan(changes[0].saved.costUsd + changes[1].saved.costUsd - 0.01);
  });

  test.each([
    ['is advised once the first has improved', undefined, 1],
    [
      'is not advised when the first did harm',
      ({ sinceCompaction }) => ({ toolErrors: Number(sinceCompaction < 9) }),
      0,
    ],
  ])('%s', async (_, each, listed) => {
    afterLimit({ ...LOOSE, each }, LOOSE);
    expect(tighterLimits(await buildReport())).toHaveLength(listed);
  });
});

test('two changes give one figure, which is less than their sum, and neither confounds the other', async () => {
  const world = afterLimit({ model: 'gpt-5.5' });
  put(world.codexPath('config.toml'), 'service_tier = "default"\n', { flag: 'a' });
  decide(APPLIED + 1, 'priority-tier:codex', [change('codex', ['service_tier'], 'default', 'priority')], {
    promised: { share: 0.5, costUsd: 10 },
    mechanics: { before: { isPremiumTier: true }, after: { isPremiumTier: false } },
  });
  const { saved, changes } = await report();
  const [tier, limit] = changes.map((judged) => judged.saved.share);
  expect(changes).toMatchObject(Array(2).fill({ state: 'improved', confounders: [] }));
  expect(saved).toMatchObject({ share: expect.closeTo(1 - (1 - tier) * (1 - limit), 2), promised: 0.6, sessions: 4 });
});

describe('a saving does not excuse', () => {
  const errors = (count) => ({ each: ({ sinceCompaction }) => ({ toolErrors: Number(sinceCompaction < count) }) });

  test.each([
    ['a loop of compactions', { start: 104_000, rereads: 0 }, /came within 10 requests/],
    ['a compaction before every request', { start: 160_000, rereads: 0, steps: 10 }, /came within 10 requests/],
    ['tool errors after compactions', errors(6), /followed by 5\.0 more tool errors/],
  ])('%s', async (_, later, evidence) => {
    afterLimit(later);
    const built = await report();
    expect(built.changes).toMatchObject([{ state: 'worse', command: UNDO }]);
    expect(textOf(built)).toMatch(evidence);
  });

  test('errors that are only doubtful', async () => {
    afterLimit(errors(4));
    expect(await verdict()).toMatchObject({ state: 'measuring', checks: [{ finding: 'doubtful' }] });
  });

  test('errors that are as frequent in every stretch are no harm', async () => {
    afterLimit({ each: ({ seq }) => ({ toolErrors: seq % 2 }) });
    expect((await verdict()).state).toBe('improved');
  });

  test.each([
    ['worse', 100],
    ['measuring', 10],
  ])('cancelled turns: the verdict is %s if sessions take %d steps', async (state, steps) => {
    afterLimit({ count: 15, steps, turn: () => ({ outcome: 'user-cancelled' }) }, { earlier: { count: 20, steps: 5 } });
    const judged = await verdict();
    expect([judged.state, judged.against]).toEqual([state, state === 'worse' ? ['cancels'] : []]);
  });
});

describe('a decision of release 0.2.0', () => {
  test('has an inferred promise, and the same saving in a wider range', async () => {
    afterLimit({});
    const { saved } = await verdict();
    afterLimit({}, { decision: {} });
    const inferred = await verdict();
    expect(inferred).toMatchObject({ state: 'improved', saved: { share: saved.share } });
    expect(inferred.promised.share).toBeCloseTo(saved.share, 1);
    const usdAt = (share) => (share / (1 - share)) * costOfSessions({ limit: LIMIT });
    const widenedBy = (end) => (usdAt(inferred.saved[end]) - usdAt(saved[end])) / saved.costUsd;
    expect([widenedBy('low'), widenedBy('high')]).toEqual([expect.closeTo(-0.3, 2), expect.closeTo(0.3, 2)]);
  });

  test('in the released home gives cut outputs their old size', async () => {
    const world = await releasedHome('0.2.0').open();
    const cut = { largeOutputs: [{ tool: 'exec_command', bytes: 12_400, fullBytes: 30_000 }] };
    addSessions(world, Date.now() - 5 * HOUR_MS, { model: 'gpt-5.5', steps: 20, each: ({ seq }) => seq % 5 || cut });
    const { state, saved, promised } = (await report()).changes.find(({ id }) => id === 'large-tool-output:codex');
    expect([state, promised.share > 0]).toEqual(['improved', true]);
    expect(saved.high - saved.low).toBeGreaterThan(0.5 * saved.share);
  });

  test.each([
    [
      'startup-context:claude',
      ['skillOverrides', 'workflow-authoring'],
      'user-invocable-only',
      20_000,
      /sends its whole guide/,
    ],
    ['late-compaction:claude', ['autoCompactWindow'], 500_000, 20_000, /raised the window/],
    ['late-compaction:claude', ['autoCompactWindow'], 200_000, 130_000, /start at 130k.*again and again at 170k/],
  ])('that is known to harm, %s with %j at %s, has an undo that works', async (id, path, to, start, warning) => {
    const world = pricedWorld();
    put(
      world.claudePath('settings.json'),
      path.reduceRight((value, key) => ({ [key]: value }), to),
    );
    decide(APPLIED, id, [change('claude', path, to)]);
    addSessions(world, EARLIER, { agent: 'claude', start, steps: 5 });
    const { state, note, command } = await verdict();
    expect([state, note, command]).toEqual(['worse', expect.stringMatching(warning), `tandem suggest --undo=${id}`]);
    await world.ok(command.split(' ').slice(1));
    expect(savedLine(await report())).toBeUndefined();
  });
});

test('an instruction, which cannot be replayed, says what changed', async () => {
  const world = pricedWorld();
  put(world.codexPath('config.toml'), 'developer_instructions = "Wait long."\n');
  decide(APPLIED, 'polling:codex', [{ kind: 'instruction', agent: 'codex', from: null, to: 'Wait long.' }]);
  const polls = (count) => ({ each: ({ seq }) => seq > count || { polled: 'command' } });
  addSessions(world, EARLIER, polls(29));
  addSessions(world, LATER, polls(6));
  const { saved, changes } = await report();
  expect([saved, changes[0].saved]).toEqual([null, undefined]);
  expect(changes[0]).toMatchObject({
    state: 'done',
    note: expect.stringContaining('Polls fell from 29% of requests to 6%.'),
  });
});

test.each([
  ['the amount saved', {}, /^(Tandem: )?Saved about \$3\.98 \(14%\) since .* 20% was promised\./],
  ['the harm', { steps: 54 }, new RegExp(`^(Tandem: )?${ID} has made things worse. Take it back with: ${UNDO}`)],
])('plain tandem and the weekly reminder open with %s', async (_, later, opening) => {
  const world = afterLimit(later, { settings: { improvementLoop: 'periodic' } });
  expect(await weeklyReminder(savedLine)).toMatch(opening);
  expect((await world.ok([])).replace(/\s+/g, ' ')).toMatch(opening);
});

describe("Codex's weekly limit", () => {
  /** Each session takes the same points of its week. An hour's pause in the middle hides 30 more, used elsewhere. */
  function addWeek(world, from, pointsEach) {
    const resetsAt = isoTime(from + WEEK_MS);
    for (const half of [0, 1]) {
      const usedAt = (place) => 30 * half + pointsEach * (4 * half + place);
      const turn = (place) => ({ quota: [{ windowMinutes: 10_080, usedPercent: usedAt(place), resetsAt }] });
      addSessions(world, from + 5 * half * HOUR_MS, { turn });
    }
  }

  test('is given beside promises and savings where points follow cost', async () => {
    const world = afterLimit({});
    for (const weeks of [1, 2]) addWeek(world, APPLIED - weeks * WEEK_MS, 2);
    const perUsd = 0.02 / costOfSessions({ count: 1 });
    const built = await report();
    const [{ saved, promised }] = built.changes;
    expect(saved.limitShare).toBeCloseTo(saved.costUsd * perUsd, 2);
    expect(promised.limitShare).toBeCloseTo(10 * perUsd, 2);
    expect(built.saved.agents[0].limitShare).toBe(saved.limitShare);
    expect(savedLine(built)).toMatch(/That includes \d% of a week's Codex limit\.$/);
  });

  test('is given beside advice', async () => {
    const world = pricedWorld();
    for (const weeks of [1, 2]) addWeek(world, Date.now() - weeks * WEEK_MS + DAY_MS, 2);
    const built = await buildReport();
    const [{ saving }] = tighterLimits(built);
    expect(saving.limitShare).toBeCloseTo((0.02 * saving.costUsd) / costOfSessions({ count: 1 }), 2);
    expect(textOf(built)).toMatch(/a week, or \d% of the weekly limit\./);
  });

  test.each([
    ['the weeks disagree', [2, 4]],
    ['there is only one week', [2]],
  ])('is left out where %s', async (_, rates) => {
    const world = afterLimit({});
    for (const [week, points] of rates.entries()) addWeek(world, APPLIED - (week + 1) * WEEK_MS, points);
    expect(JSON.stringify(await report())).not.toContain('limitShare');
  });
});
