// Bills worked out by hand. A fresh token costs 1, a cached one 0.1, a written one 1.25 or 2, and one of output 6.
import { describe, expect, test } from 'vitest';
import { replayContext } from '../../src/rules/replay/context.ts';
import { NO_FIXES } from '../../src/rules/replay/fixes.ts';
import { POLL } from '../../src/rules/replay/polls.ts';
import { IS } from '../../src/rules/replay/recording.ts';
import { createReplayer, replay } from '../../src/rules/replay/replayer.ts';
import { record } from '../support/recording.ts';

/** A step can be just its size. The bill has the cost of each request too. */
function billOf(steps, fixes, about?) {
  const recording = record(
    steps.map((step) => (typeof step === 'number' ? { input: step } : step)),
    about,
  );
  const costs = [];
  const onCost = (_, usd) => costs.push(Number(usd.toFixed(3)));
  return { ...replayContext(recording, recording.contexts[0], { ...NO_FIXES, ...fixes }, onCost), costs };
}

const costsOf = (steps, fixes, about?) => billOf(steps, fixes, about).costs;
const lastCost = (steps, fixes, about?) => costsOf(steps, fixes, about).at(-1);
const smallerBy = (tokens) => ({ startsSmallerBy: new Map([['t', tokens]]) });
const compacted = (input, more?) => ({ input, flags: IS.afterCompaction, ...more });
const summary = (input) => ({ input, flags: IS.summary, output: 1000 });
const HOUR = 3_600_000;
/** The output of Codex's summary, and of a request that only calls a tool. */
const [SUMMARY, CALL] = [3000 * 6, 100 * 6];

test("with no fix, nothing steps in at a wait, a break, or a context past Codex's own limit", () => {
  const wait = { input: 200_000, poll: 2, toolOutputBytes: 46 };
  const steps = [wait, wait, wait, { input: 200_000, cached: 0, idleMs: 2 * HOUR }];
  expect(costsOf(steps, {}, { windowTokens: 190_000 })).toEqual([200_000, 20_000, 20_000, 200_000]);
});

describe('a start', () => {
  const STEPS = [{ input: 20_000, cached: 10_000 }, 30_000];
  const REAL = [11_000, 12_000];

  test.each([
    ['shrinks in its cached and its fresh part alike', smallerBy(5000), {}, [7500 + 750, 10_000 + 1500]],
    ['shrinks by the size factor', { ...smallerBy(2500), sizeFactor: 2 }, {}, [8250, 11_500]],
    ['grows by what a setting adds to it', { ...smallerBy(6000), promptTokens: 1000 }, {}, [8250, 11_500]],
    ['shrinks to nothing at most', smallerBy(50_000), {}, [0, 10_000]],
    ['of a resumed session stays', smallerBy(5000), { isFresh: false }, REAL],
    ['of a subagent stays', smallerBy(5000), { role: 'subagent' }, REAL],
    ['of a fork stays if a brief would be larger', { briefsSubagents: true }, { role: 'forked-subagent' }, REAL],
  ])('%s', (_, fixes, about, costs) => {
    expect(costsOf(STEPS, fixes, about)).toEqual(costs);
  });

  test('of a fork with a brief is a compacted context and the rereading, none of it cached', () => {
    const costsAs = (role) =>
      costsOf([{ input: 100_000, cached: 90_000 }, 110_000], { briefsSubagents: true }, { role });
    expect(costsAs('forked-subagent')).toEqual([30_000 + 20_000, 10_000 + 5000]);
    expect(costsAs('subagent')).toEqual([19_000, 20_000]);
  });
});

test('a reviewer of approvals costs nothing if the user is asked, and no setting reaches it', () => {
  const about = { role: 'approval-review' };
  expect(billOf([1000, 2000], { asksUser: true }, about)).toEqual({
    usd: 0,
    tokens: 0,
    changed: 2,
    compactions: 0,
    cuts: 0,
    costs: [],
  });
  expect([lastCost([1000], { isPremiumTier: true }, about), lastCost([1000], { asksUser: true })]).toEqual([
    1000, 1000,
  ]);
});

test.each([
  [{ isPremiumTier: false }, [1000, 1500], 0],
  [{ isPremiumTier: true }, [2500, 3000], 0],
  [{ costFactor: 2 }, [2000, 6000], 0],
  [{ reviewShare: 0.25 }, [1250, 3750], 0],
  [{ keepsModel: true }, [3000, 300], 1],
])('%j on a standard model and a premium one of three times the price', (fixes, costs, changed) => {
  expect(billOf([1000, { input: 1000, cached: 0, model: 1 }], fixes)).toMatchObject({ costs, changed });
});

describe('a limit', () => {
  const LIMIT = { compactAt: 105_000 };
  const GROWING = [100_000, 110_000, 120_000];

  test('compacts once it is passed, and rereads in steps of the usual growth', () => {
    const steps = [...GROWING, 130_000, 150_000];
    const compaction = 10_000 + 11_000 + SUMMARY + 2 * (4000 + CALL) + 50_000;
    expect(billOf(steps, LIMIT)).toMatchObject({
      costs: [100_000, 20_000, compaction, 10_000 + 5000, 20_000 + 6000],
      tokens: 100_000 + 110_000 + (123_000 + 2 * 40_100 + 50_000) + 60_000 + 80_000,
      changed: 1,
      compactions: 1,
    });
    expect(billOf(GROWING, { compactAt: 110_000 }).compactions).toBe(0);
  });

  test('is not needed where the context falls below 60%, even if the history marks no compaction', () => {
    expect([59_999, 60_000].map((size) => billOf([100_000, size], { compactAt: 90_000 }).compactions)).toEqual([0, 1]);
  });

  test.each([
    [10_000, 10_000 + SUMMARY + 10 * (6300 + CALL) + 73_000],
    [-10_000, 12_000 + SUMMARY + 10 * (7300 + CALL) + 83_000],
  ])('leaves a head that is smaller by %d, but never larger', (tokens, usd) => {
    expect(lastCost([110_000, 110_000], { compactAt: 90_000, ...smallerBy(tokens) }, { headTokens: 60_000 })).toBe(usd);
  });

  test.each([
    ['a real summary is of the smaller context', [summary(121_000)], [1000 + 5000 + 6000]],
    ['a real summary has no more fresh tokens than that', [{ ...summary(121_000), cached: 0 }], [51_000 + 6000]],
    ['a real compaction ends the saving', [compacted(40_000), 41_000], [40_000, 1000 + 4000]],
    ['a mild one ends a part of it', [compacted(60_000), 61_000], [50_000, 1000 + 5000]],
    ['a miss leaves the head cached', [{ input: 120_000, cached: 20_000 }], [35_000 + 1500]],
    ['a context that shrinks keeps its head', [{ input: 75_000, cached: 70_000 }], [1500]],
  ])('has left 50,000 of 120,000, and then %s', (_, later, costs) => {
    expect(costsOf([...GROWING, ...later], LIMIT).slice(3)).toEqual(costs);
  });
});

test.each([
  ['is one that a lower limit makes in its place', 171_001, 150_000, 1],
  ['stays if it came before 95% of that', 170_999, 150_000, 0],
  ['stays under a limit that it had not passed', 171_001, 171_001, 0],
])("a real compaction near Codex's own limit of 180,000 %s", (_, size, compactAt, changed) => {
  const bill = billOf([size, compacted(30_000)], { compactAt }, { windowTokens: 190_000 });
  expect(bill).toMatchObject({ changed, compactions: 0 });
});

describe('backwards, a compaction at the limit', () => {
  const WITHOUT = { without: { compactAt: 100_000 } };
  // The usual growth is 30,000 over six requests.
  const stepsWith = (more?) => [100_000, summary(100_000), compacted(30_000, more), 40_000, 50_000, 60_000];

  test('gives way to the usual growth, and its summary and rereading go', () => {
    const costs = [100_000, 0, 5000 + 10_000, 0, 0, 10_000 + 10_500];
    expect(billOf(stepsWith(), WITHOUT)).toMatchObject({ costs, changed: 2, compactions: -1 });
    expect(costsOf(stepsWith(), { ...WITHOUT, rereadTokens: 15_000 }).slice(3)).toEqual([
      0,
      5000 + 10_500,
      10_000 + 11_000,
    ]);
  });

  test('gives way to the growth that its summary shows, which a later one does not take for its own', () => {
    const steps = [100_000, summary(107_000), compacted(30_000), 100_000, compacted(30_000)];
    // The usual growth is 77,000 over five requests.
    const costs = [100_000, 0, 7000 + 10_000, 70_000 + 10_700, 15_400 + 17_700];
    expect(costsOf(steps, { ...WITHOUT, rereadTokens: 0 })).toEqual(costs);
  });

  test('takes at most ten requests of rereading with it, and none that read nothing', () => {
    const rereads = Array.from({ length: 12 }, (_, place) => 30_000 + 1400 * place);
    const paid = costsOf([100_000, compacted(30_000), ...rereads], WITHOUT).slice(2);
    expect(paid).toEqual([10_110, ...Array(10).fill(0), 10_110]);
  });

  test('hid a miss if the pause was longer than the cache lasts', () => {
    // The summary came ten seconds into the pause.
    expect([HOUR, HOUR + 1].map((ms) => costsOf(stepsWith({ idleMs: ms - 10_000 }), WITHOUT)[2])).toEqual([
      15_000, 105_000,
    ]);
  });

  test('stays for a model that had no more room', () => {
    const costs = [100_000, 10_000 + 6000, 30_000, 13_000, 14_000, 15_000];
    expect(costsOf(stepsWith(), { ...WITHOUT, smallModels: ['a'] })).toEqual(costs);
  });

  test('is forgotten at the next real one', () => {
    expect(costsOf([100_000, compacted(30_000), compacted(10_000), 20_000], WITHOUT).slice(2)).toEqual([
      10_000, 11_000,
    ]);
  });

  test.each([
    ['codex', null, 244_799, -1],
    ['codex', null, 244_801, 0],
    ['codex', 190_000, 180_001, 0],
    ['claude', null, 244_801, -1],
  ])(
    "of %s with a window of %s, from %d, adds %d, since Codex's default is 90 percent",
    (agent, windowTokens, size, added) => {
      const steps = [size, size, compacted(30_000)];
      expect(billOf(steps, { without: { compactAt: size } }, { agent, windowTokens }).compactions).toBe(added);
    },
  );
});

test.each([
  ['that the history lacks', [100_000, compacted(30_000)], {}, 10_000 + SUMMARY + 30_000],
  ['of the replayed context', [100_000, compacted(30_000)], smallerBy(10_000), 9000 + SUMMARY + 20_000],
  ['not twice', [100_000, summary(100_000), compacted(30_000)], {}, 30_000],
  ['not from before the recording', [compacted(30_000)], {}, 30_000],
  ['not for a context that may have been cleared', [100_000, 30_000], {}, 3000],
  ['not if it is taken out', [100_000, compacted(30_000)], { without: { compactAt: 100_000 } }, 10_000],
])('a summary is billed: %s', (_, steps, fixes, usd) => {
  expect(lastCost(steps, { billsSummaries: true, ...fixes })).toBe(usd);
});

describe("the cache's lifetime", () => {
  const CLAUDE = { agent: 'claude' };
  const written = (input, more?) => ({ input, cached: 0, written: input, ...more });
  const [SPARED, MISSED] = [10_000 * 2 + 10_000, 110_000 * 2];

  test.each([
    [{ idleMs: 300_000 }, MISSED],
    [{ idleMs: 300_001 }, SPARED],
    [{ idleMs: HOUR }, SPARED],
    [{ idleMs: HOUR + 1 }, MISSED],
    [{ idleMs: HOUR, model: 1 }, 3 * MISSED],
  ])('of an hour, after a miss with %j', (miss, usd) => {
    expect(lastCost([written(100_000), written(110_000, miss)], { cacheMs: HOUR }, CLAUDE)).toBe(usd);
  });

  test('of a subagent has its own setting', () => {
    const steps = [written(100_000), written(110_000, { idleMs: HOUR })];
    const costs = [{ cacheMs: HOUR }, { subagentCacheMs: HOUR }].map((fixes) =>
      lastCost(steps, fixes, { ...CLAUDE, role: 'subagent' }),
    );
    expect(costs).toEqual([110_000 * 1.25, SPARED]);
  });

  test.each([
    ['claude', 100_000, 300_000, 10_000],
    ['claude', 100_000, 300_001, 125_000],
    ['claude', 0, 300_001, 10_000],
    ['codex', 0, 300_001, 125_000],
  ])('of five minutes, for %s that wrote %d for an hour and found it after %d ms', (agent, written1h, idleMs, usd) => {
    const steps = [written(100_000, { written1h }), 100_000, { input: 100_000, idleMs }];
    expect(lastCost(steps, { cacheMs: 300_000 }, { agent })).toBe(usd);
  });

  test("is Claude Code's shorter one until a write says otherwise", () => {
    expect(lastCost([100_000, { input: 100_000, cached: 0, idleMs: HOUR }], { cacheMs: HOUR }, CLAUDE)).toBe(10_000);
  });
});

test.each([
  ['a larger start is missed too', smallerBy(-10_000), {}, {}, 90_000 + 2000],
  ['a smaller start was in the cached part', smallerBy(10_000), {}, {}, 80_000 + 1000],
  ['keeping the model spares no other miss', { keepsModel: true }, {}, {}, 82_000],
  ['nor one after the cache has expired', { keepsModel: true }, { model: 1, idleMs: HOUR + 1 }, {}, 3 * 82_000],
  ["nor a subagent's", { keepsModel: true }, { model: 1 }, { role: 'subagent' }, 3 * 82_000],
])('when 80,000 of 100,000 miss the cache, %s', (_, fixes, miss, about, usd) => {
  expect(lastCost([100_000, { input: 100_000, cached: 20_000, ...miss }], fixes, about)).toBe(usd);
});

describe('a compaction before a break', () => {
  const BREAKS = { compactsBeforeBreaks: true };
  const stepsWith = (pause) => [200_000, { input: 200_000, cached: 0, idleMs: HOUR + 1, ...pause }, 200_000];

  test('reads the warm cache, and saves only that one miss', () => {
    const costs = [200_000, 20_000 + SUMMARY + 10 * (4000 + CALL) + 50_000, 20_000];
    expect(billOf(stepsWith({}), BREAKS)).toMatchObject({ costs, changed: 1 });
  });

  test.each([
    ['the cache outlasts the break', { idleMs: HOUR }, {}],
    ['the cache was warm', { input: 330_000, cached: 200_000 }, {}],
    ['the miss is at most twice what a compaction leaves', { input: 190_000, cached: 90_000 }, {}],
    ['the context is a subagent', {}, { role: 'subagent' }],
  ])('is not made if %s', (_, pause, about) => {
    expect(billOf(stepsWith(pause), BREAKS, about).compactions).toBe(0);
  });
});

describe('a cap that takes 4,525 tokens from an output', () => {
  const CAP = { outputCap: 2000 };
  const followUp = (size) => 0.19 * (size * 0.1 + CALL);

  test.each([
    ['takes them from the fresh input', { input: 70_000 }, 5475 + 6000 + followUp(65_475)],
    ['takes no more than the context grew', { input: 61_000, cached: 40_000 }, 20_000 + 4000 + followUp(60_000)],
    ['takes no more than was fresh', { input: 70_000, cached: 68_000 }, 6800 + followUp(68_000)],
    ['takes them once from a miss', { input: 70_000, cached: 20_000 }, 45_475 + 2000 + followUp(65_475)],
  ])('%s', (_, step, usd) => {
    const bill = billOf([60_000, { bytes: 30_000, ...step }], CAP);
    expect(bill).toMatchObject({ costs: [60_000, expect.closeTo(usd)], cuts: 1 });
  });

  test('takes them from a miss that is spared', () => {
    const steps = [
      { input: 60_000, model: 1 },
      { input: 70_000, cached: 0, bytes: 30_000 },
    ];
    expect(lastCost(steps, { ...CAP, keepsModel: true })).toBeCloseTo(3 * (5475 + 6000 + followUp(65_475)));
  });

  test('does not reach the first request, or one after a compaction', () => {
    const steps = [{ input: 60_000, bytes: 30_000 }, compacted(50_000, { bytes: 30_000 })];
    expect(billOf(steps, CAP)).toMatchObject({ costs: [60_000, 50_000], cuts: 0 });
  });

  test('is not undone for an output that was only read again', () => {
    const steps = [100_000, compacted(30_000), { input: 33_000, bytes: 10_000, fullBytes: 30_000 }];
    expect(billOf(steps, { without: { ...CAP, compactAt: 100_000 } }).cuts).toBe(0);
  });
});

test('backwards, a miss pays once for a restored output, and the next request pays for a dropped one', () => {
  const restored = { input: 63_000, bytes: 10_000, fullBytes: 30_000 };
  const without = { outputCap: 2000 };
  expect(lastCost([60_000, { ...restored, cached: 20_000 }], { without })).toBe(48_000 + 2000);
  expect(costsOf([60_000, { ...restored, flags: IS.refetch }, 66_000], { without })).toEqual([60_000, 0, 8000 + 6000]);
});

test('backwards, the follow-up of an output that the old cap cut too stays', () => {
  const steps = [60_000, { input: 63_000, bytes: 10_000, fullBytes: 90_000, flags: IS.refetch }];
  expect(lastCost(steps, { outputCap: 7000, without: { outputCap: 2000 } })).toBe(3000 + 24_000 / 4 + 6000);
});

test('backwards, a request that only fetched more of a Read goes, with what it fetched', () => {
  const steps = [60_000, { input: 61_000, flags: IS.refetch }, 64_000, 65_000];
  expect(costsOf(steps, { without: { readCap: 1000 } })).toEqual([60_000, 0, 1000 + 6000, 1000 + 6100]);
});

describe('polls', () => {
  const poll = (input, more?) => ({ input, poll: 1, toolOutputBytes: 111, idleMs: 1000, ...more });

  test('that are held go, and the next request pays for what they added but not for their misses', () => {
    const steps = [poll(20_000), poll(21_000, { cached: 0 }), poll(22_000, { cached: 21_500 }), poll(23_000), 24_000];
    expect(billOf(steps, { holdsPolls: true })).toMatchObject({ costs: [20_000, 0, 0, 2500 + 2050, 3300], changed: 2 });
  });

  test('that are spared are all counted, although the standard tier in force changes their price too', () => {
    const recording = record([20_000, 21_000, 22_000, 23_000].map((input) => poll(input, { model: 1 })));
    const spared = (present) => createReplayer(recording, 1e6, present).saving({ holdsPolls: true }).changed;
    expect([{}, { isPremiumTier: false }, { holdsPolls: true }].map(spared)).toEqual([2, 2, 0]);
  });

  test('that go are paid for by a next request whose miss is spared', () => {
    const steps = [poll(60_000, { model: 1 }), poll(61_000, { model: 1 }), { input: 62_000, cached: 0 }];
    expect(lastCost(steps, { waitsLong: true, keepsModel: true })).toBe(3 * (2000 + 6000));
  });

  test('under a long wait begin again after other work', () => {
    const steps = [poll(10_000), poll(10_000), 10_000, poll(10_000), 10_000];
    expect(costsOf(steps, { waitsLong: true })).toEqual([10_000, 0, 1000, 1000, 1000]);
  });

  test('come back at their old pace, each with the cached context and a call', () => {
    const fixes = { without: { holdsPolls: true }, pollMs: [0, 10_000] };
    expect(costsOf([poll(10_000), poll(10_000, { idleMs: 30_000 })], fixes)).toEqual([
      10_000 + 2 * (1000 + CALL),
      1000,
    ]);
  });
});

describe('a saving', () => {
  /** Sessions of one request of 100,000, ten seconds apart. */
  function sessionsOf(...sessions) {
    const recording = record(sessions.map(({ model = 0 }) => ({ input: 100_000, cached: 0, model })));
    const contexts = sessions.map((own, at) => ({ ...recording.contexts[0], requests: Uint32Array.of(at), ...own }));
    return { ...recording, contexts };
  }
  const starts = (tokens) => ({ startsSmallerBy: new Map(Object.entries(tokens)) });

  test('is a share of all that was spent, by thread and over time', () => {
    const recording = sessionsOf(...['b', 'a', 'c', 'd', 'c'].map((threadId) => ({ threadId })));
    const { saving } = createReplayer(recording, 1e6);
    const { curve, ...figures } = saving(starts({ b: 10_000, a: 10_000, c: 15_000 }));
    expect(figures).toMatchObject({
      agent: 'codex',
      share: 0.05,
      usd: 50_000,
      tokens: 50_000,
      harmed: undefined,
    });
    expect(figures.threads).toEqual([
      { threadId: 'c', share: 0.03 },
      { threadId: 'a', share: 0.01 },
      { threadId: 'b', share: 0.01 },
    ]);
    expect([curve.length, curve[0], curve[9], curve[10], curve[40]]).toEqual([
      41,
      { time: 10_000, actual: 0, replayed: 0 },
      { time: 19_000, actual: 100_000, replayed: 90_000 },
      { time: 20_000, actual: 200_000, replayed: 180_000 },
      { time: 50_000, actual: 500_000, replayed: 450_000 },
    ]);
    expect(saving(starts({ d: 1000 })).usd).toBe(1000);
  });

  test('leaves out what is in force or made beside it, but does not take a premium tier for granted', () => {
    const recording = sessionsOf({ threadId: 'a' }, { threadId: 'b', model: 1 });
    const savingUnder = (present, beside?) =>
      createReplayer(recording, 400_000, present).saving(starts({ a: 1000, b: 1000 }), beside);
    expect(savingUnder({ isPremiumTier: true })).toMatchObject({ usd: 4000, share: 0.01 });
    expect(savingUnder({ isPremiumTier: false })).toMatchObject({ usd: 2500, share: 0.01 });
    expect(savingUnder({}, { isPremiumTier: false })).toMatchObject({ usd: 2500, share: 2500 / 400_000 });
  });

  test("of a start is at most that session's own", () => {
    const recording = sessionsOf({ threadId: 'small' }, { threadId: 'large' });
    recording.columns.input[0] = 1000;
    expect(replay(recording, starts({ large: 5000 })).usdByContext).toEqual([1000, 95_000]);
  });

  test('counts only the compactions and cuts that it adds', () => {
    const recording = record([{ input: 200_000 }, { input: 210_000, bytes: 30_000 }]);
    const fixes = { compactAt: 150_000, outputCap: 2000 };
    const added = (present) => createReplayer(recording, 1, present).saving(fixes);
    expect([added({}), added(fixes)]).toMatchObject([1, 0].map((count) => ({ compactions: count, cuts: count })));
  });

  test('can have a limit in some projects, or its own fixes for each context', () => {
    const recording = record([{ input: 200_000 }, { input: 200_000 }]);
    const compactionsIn = (projects) => replay(recording, { inProjects: { projects, compactAt: 150_000 } }).compactions;
    expect([compactionsIn(['p']), compactionsIn(['q'])]).toEqual([1, 0]);
    const bill = replay(sessionsOf({ costFactor: 2 }, { costFactor: 3 }), ({ costFactor }) => ({ costFactor }));
    expect(bill.usdByContext).toEqual([200_000, 300_000]);
  });

  test.each([
    ['no project that costs a tenth more', { a: -10_000 }, 1e6, undefined],
    ['one that costs more than that', { a: -10_001 }, 1e6, 'p'],
    ['unless it is within 0.5% of the whole', { a: -15_000 }, 3e6, undefined],
    ['sessions with no project', { none: -10_001 }, 1e6, 'some sessions'],
    ['a model, although its project gains', { dear: -20_000, cheap: 90_000 }, 1e6, 'b'],
  ])('harms %s', (_, tokens, spentUsd, harmed) => {
    const recording = sessionsOf(
      { threadId: 'a' },
      { threadId: 'none', project: null },
      { threadId: 'cheap', project: 'q' },
      { threadId: 'dear', project: 'q', model: 1 },
    );
    expect(createReplayer(recording, spentUsd).saving(starts(tokens)).harmed).toBe(harmed);
  });
});

test('a plain request pays for what entered the context with a dropped wait before it', () => {
  const wait = (input) => ({ input, poll: POLL.subagent, toolOutputBytes: 46 });
  const costs = costsOf([50_000, wait(51_000), wait(52_000), 53_000], { waitsForSubagents: true });
  expect(costs.slice(2)).toEqual([0, 2000 + 51_000 * 0.1]);
});
