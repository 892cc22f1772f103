import { describe, expect, test } from 'vitest';
import { observe, replayBackwards, savedBy } from '../../src/improve/savings/saved.ts';
import { steadyRate } from '../../src/improve/savings/weekly-limit.ts';
import { savedLine } from '../../src/report/sections/saved.ts';
import { emptyColumns, IS } from '../../src/rules/replay/recording.ts';

const RATES = { input: 1, cachedInput: 0.1, cacheWrite: 1.25, cacheWrite1h: 2, output: 6 };
const DOUBLED = Object.fromEntries(Object.entries(RATES).map(([kind, rate]) => [kind, 2 * rate]));
const MODELS = [
  { model: 'standard', isPremiumTier: false, ratesAt: () => RATES, otherTierAt: () => DOUBLED },
  { model: 'premium', isPremiumTier: true, ratesAt: () => DOUBLED, otherTierAt: () => RATES },
];

/** Session `n` has the id `n`, begins at time `n`, and finds each request's predecessor in the cache. */
function sessionsOf(...sessions) {
  const columns = emptyColumns(sessions.flat().length);
  let next = 0;
  const contexts = sessions.map((steps, id) => {
    const requests = Uint32Array.from(steps, (step, place) => {
      const cached = step.flags ? 0 : (steps[place - 1]?.input ?? 0);
      for (const [name, value] of Object.entries({ time: id, cached, ...step })) columns[name][next] = value;
      return next++;
    });
    return { threadId: `${id}`, project: `p${id}`, role: 'main', isFresh: true, headTokens: 1000, requests };
  });
  const outputs = { sentBytes: [], fullBytes: [], isRead: [] };
  return {
    recording: { agent: 'claude', contexts, columns, models: MODELS, outputs, from: 0, to: sessions.length },
    threads: new Map(contexts.map((one, id) => [one.threadId, { beganAt: id, project: one.project, contexts: [one] }])),
  };
}

function observed(sessions, applied, starts = new Map()) {
  const usual = { entry: { mechanics: {} }, from: 0, to: Infinity, lastsUntil: Infinity, mechanics: {}, backwards: {} };
  return observe({ ...usual, ...applied }, sessions, starts, new Map());
}

describe('the arithmetic of a saving', () => {
  const TIER = { mechanics: { isPremiumTier: false }, backwards: { isPremiumTier: true }, promised: { share: 0.4 } };
  // They cost 1,000, 2,000 and 4,000, and the last 16,000, since it stayed on the premium tier.
  const sessions = sessionsOf([{ input: 1000 }], [{ input: 2000 }], [{ input: 4000 }], [{ input: 8000, model: 1 }]);
  const replayed = (applied, end = 'to') =>
    replayBackwards([observed(sessions, { ...TIER, ...applied })], sessions, end);

  test.each([
    ['a session that ignores it costs, and saves nothing', {}, 'to', [4, 23_000, 7000]],
    ['it counts from its own moment until just before its end', { from: 1, to: 2 }, 'to', [1, 2000, 2000]],
    [
      'it counts on in the total after a tighter value',
      { from: 1, to: 2, lastsUntil: 3 },
      'lastsUntil',
      [2, 6000, 6000],
    ],
    ['it saves only in its projects, of the cost of all', { projects: ['p1'] }, 'to', [4, 23_000, 2000]],
  ])('%s', (_, applied, end, [count, actualUsd, usd]) => {
    const { curve, ...figures } = replayed(applied, end);
    expect(figures).toEqual({ sessions: count, actualUsd, savedUsd: [usd, usd, usd], promisedUsd: 0.4 * 2 * usd });
    expect(curve.at(-1)).toMatchObject({ actual: actualUsd, replayed: actualUsd + usd });
  });

  test('an inferred old value widens the range by 30% of the saving each way', () => {
    expect(replayed({ entry: {} }).savedUsd).toEqual([4900, 7000, 9100]);
  });

  test('of two changes of one setting, the older has the old value', () => {
    const later = observed(sessions, { ...TIER, backwards: { isPremiumTier: false } });
    expect(replayBackwards([observed(sessions, TIER), later], sessions, 'to').savedUsd[1]).toBe(7000);
  });

  test('a held poll stands for those of the old pace, give or take a third of that pace', () => {
    const held = sessionsOf([
      { input: 1000, poll: 1 },
      { input: 1000, time: 30_000 },
    ]);
    held.recording.to = 30_000;
    const hold = observed(held, { mechanics: { holdsPolls: true }, backwards: { pollMs: [0, 10_000, 0] } });
    // A poll costs 100 for its cached context and 600 for its output.
    const spared = [13.3, 10, 6.7].map((seconds) => expect.closeTo(700 * (30 / seconds - 1), 6));
    expect([hold.signs[0].kept, replayBackwards([hold], held, 'to').savedUsd]).toEqual([['0'], spared]);
  });

  test('a cache of an hour saves a rewrite after a pause, less its dearer writes, in sessions that use it', () => {
    const paused = (written1h) => [
      { input: 1000, written: 1000, written1h, time: 0 },
      { input: 1000, time: 600_000 },
    ];
    const both = sessionsOf(paused(1000), paused(0));
    both.recording.to = 600_000;
    const hour = observed(both, { mechanics: { cacheMs: 3_600_000 }, backwards: { cacheMs: 300_000 } });
    expect(hour.signs).toMatchObject([{ kept: ['0'], broken: ['1'] }]);
    expect(replayBackwards([hour], both, 'to').savedUsd[1]).toBeCloseTo(1250 + 1250 - (2000 + 100), 6);
  });

  test('a removed start is added back, give or take 15%, and with a tier it is priced on the old tier', () => {
    const one = sessionsOf([{ input: 10_000 }, { input: 11_000 }]);
    const start = observed(one, { promised: { share: 0.5 } }, new Map([['0', { tokens: 2000, isInForce: true }]]));
    const closeTo = (amounts) => amounts.map((usd) => expect.closeTo(usd, 6));
    expect(replayBackwards([start], one, 'to').savedUsd).toEqual(closeTo([1870, 2200, 2530]));

    const { actualUsd, savedUsd, promisedUsd } = replayBackwards([start, observed(one, TIER)], one, 'to');
    expect([actualUsd, savedUsd[1], promisedUsd]).toEqual(closeTo([12_000, 16_400, (1 - 0.5 * 0.6) * 28_400]));
  });

  test("the agents' amounts are added, and each share is of what they would have cost at that end", () => {
    const replays = [
      { actualUsd: 60, savedUsd: [-25, 20, 70], sessions: 2 },
      { actualUsd: 40, savedUsd: [5, 5, 30], sessions: 3 },
    ];
    expect(savedBy(replays)).toEqual({ costUsd: 25, share: 0.2, low: -0.25, high: 0.5, sessions: 5 });
    expect(savedBy([])).toEqual({ costUsd: 0, share: 0, low: 0, high: 0, sessions: 0 });
  });
});

describe('a compaction limit', () => {
  const LIMIT = { mechanics: { compactAt: 100_000 }, backwards: { compactAt: Infinity } };
  const COMPACTED = { input: 30_000, flags: IS.afterCompaction };
  const growing = (from, by, length, more = {}) =>
    Array.from({ length }, (_, place) => ({ input: from + by * (place + 1), ...more }));

  test.each([
    ['compacts from a fifth below it', [80_000, 30_000], 'kept'],
    ['compacts from further below', [79_999, 30_000], 'neither'],
    ['goes on a tenth past it', [110_000, 111_000], 'neither'],
    ['goes on further past it', [110_001, 111_000], 'broken'],
    ['compacts as often as it goes on', [120_000, 121_000, 30_000], 'kept'],
    ['goes on more often', [120_000, 121_000, 122_000, 30_000], 'broken'],
  ])('in a session that %s', (_, sizes, expected) => {
    const [{ kept, broken }] = observed(sessionsOf(sizes.map((input) => ({ input }))), LIMIT).signs;
    expect([kept.length, broken.length]).toEqual([Number(expected === 'kept'), Number(expected === 'broken')]);
  });

  /** Grows by 1,000 a request, but by `growth` in the 30 that follow its compaction. */
  const rereading = (growth) => [
    ...growing(59_000, 1000, 41),
    COMPACTED,
    ...growing(30_000, growth, 30),
    ...growing(30_000 + 30 * growth, 1000, 5),
  ];

  test('is charged the rereading that the sessions show, where that is more than the measured', () => {
    const [light, heavy] = [1200, 2200].map((growth) => sessionsOf(rereading(growth), rereading(growth)));
    expect([observed(light, LIMIT), observed(heavy, LIMIT)]).toMatchObject([
      { compactions: 2, rereadTokens: 6000 },
      { compactions: 2, rereadTokens: 36_000 },
    ]);
    const savedAt = (rereadTokens) =>
      replayBackwards([{ ...observed(heavy, LIMIT), rereadTokens }], heavy, 'to').savedUsd;
    expect(savedAt(6000)).toEqual(savedAt(20_000));
    expect(savedAt(26_000)[1]).toBe(savedAt(20_000)[0]);
    expect(savedAt(8000)[2]).toBeGreaterThan(savedAt(8000)[1]);
  });

  test.each([
    ['clear', 2, 9],
    ['doubtful', 3, 9],
    ['doubtful', 9, 2],
    ['worse', 4, 3],
  ])('is %s with %d tool errors after each of %d compactions', (finding, toolErrors, count) => {
    const session = rereading(1000).map((step, place) => (place === 50 ? { ...step, toolErrors } : step));
    expect(observed(sessionsOf(...Array(count).fill(session)), LIMIT).checks).toMatchObject([{ finding }]);
  });

  test.each([
    [undefined, [10, 10, 10]],
    ['clear', [9, 10, 10, 10]],
    ['doubtful', [9, 10, 10]],
    ['worse', [9, 9, 10]],
  ])('is %s when compactions have %j requests between them', (finding, gaps) => {
    const stretches = gaps.flatMap((gap) => [...growing(100_000 - gap, 1, gap), COMPACTED]);
    const { checks } = observed(sessionsOf([{ input: 100_000 }, COMPACTED, ...stretches]), LIMIT);
    expect(checks[1]?.finding).toBe(finding);
  });
});

const week = (points, usd) => ({ points, usd });

test.each([
  ['weeks within a quarter of their joint rate', [week(31, 100), week(49, 100)], 0.004],
  ['weeks further apart', [week(29, 100), week(51, 100)], undefined],
  ['two busy weeks, whatever a quiet one says', [week(10, 20), week(20, 40), week(9, 1)], 0.005],
  ['one busy week', [week(50, 100), week(9, 18)], undefined],
  ['weeks with no cost in the log', [week(50, 0), week(50, 0)], undefined],
])("the rate of Codex's limit, from %s", (_, weeks, rate) => {
  expect(steadyRate(weeks)).toBe(rate);
});

test.each([
  [212.4, 0.19, 0.21, 'Saved about $212 (19%) since 12 January, if the work was the same; 21% was promised.'],
  [-3.2, -0.04, null, 'Lost about $3.20 (4%) since 12 January, if the work was the same.'],
])('the opening line for %d dollars', (costUsd, share, promised, line) => {
  const saved = { costUsd, share, promised, since: '2026-01-12T12:00:00', agents: [] };
  expect(savedLine({ saved, changes: [] })).toBe(line);
});
