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
  const outputs = { sentBytes: [], fullBytes: [], isRead: [] };
  let next = 0;
  const contexts = sessions.map((steps, id) => {
    const requests = Uint32Array.from(steps, ({ outputs: own = [], ...step }, place) => {
      const cached = step.flags ? 0 : (steps[place - 1]?.input ?? 0);
      for (const [name, value] of Object.entries({ time: id, cached, ...step })) columns[name][next] = value;
      for (const output of own) for (const name of Object.keys(outputs)) outputs[name].push(output[name] ?? 0);
      columns.firstOutput[next + 1] = outputs.sentBytes.length;
      return next++;
    });
    return { threadId: `${id}`, project: `p${id}`, role: 'main', isFresh: true, headTokens: 1000, requests };
  });
  return {
    recording: { agent: 'claude', contexts, columns, models: MODELS, outputs, from: 0, to: sessions.length },
    threads: new Map(contexts.map((one, id) => [one.threadId, { beganAt: id, project: one.project, contexts: [one] }])),
  };
}

function observed(sessions, applied, starts = new Map(), compared = new Map()) {
  const usual = { entry: { mechanics: {} }, from: 0, to: Infinity, lastsUntil: Infinity, mechanics: {}, backwards: {} };
  return observe({ ...usual, overrides: [], ...applied }, sessions, starts, compared);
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

  test('cached input is priced at its own rate, on both sides', () => {
    const cached = sessionsOf([{ input: 1000 }, { input: 1000 }]);
    expect(replayBackwards([observed(cached, TIER)], cached, 'to')).toMatchObject({
      actualUsd: 1100,
      savedUsd: [1100, 1100, 1100],
    });
  });

  test('reviews of approvals are added back at their old share, give or take half, unless a model still makes them', () => {
    const ASKING = { mechanics: { asksUser: true }, backwards: { reviewShare: 0.5 } };
    const reviewed = sessionsOf([{ input: 1000 }], [{ input: 2000 }], [{ input: 4000 }]);
    reviewed.recording.contexts[1].role = 'approval-review';
    const signs = (span) => observed(reviewed, { ...ASKING, ...span }).signs;
    expect([{ to: 1 }, { from: 2 }, { from: 1 }].map(signs)).toEqual([
      [{ did: 'ran while no model reviewed approvals', kept: ['0'], broken: [] }],
      [expect.objectContaining({ kept: ['2'] })],
      [expect.objectContaining({ kept: [], broken: ['2'] })],
    ]);
    expect(replayBackwards([observed(reviewed, { ...ASKING, from: 2 })], reviewed, 'to').savedUsd).toEqual([
      1000, 2000, 3000,
    ]);
  });

  test('the ends of the range take every assumption at its worst, or every one at its best', () => {
    const held = sessionsOf([
      { input: 1000, poll: 1 },
      { input: 1000, time: 30_000 },
    ]);
    const applied = { mechanics: { holdsPolls: true }, backwards: { pollMs: [0, 10_000, 0], reviewShare: 0.5 } };
    const change = observed(held, applied, new Map([['0', { tokens: 1000 }]]));
    const savedWith = (start, seconds, reviews) =>
      expect.closeTo((1.1 * start + (0.1 * start + 600) * (30 / seconds - 1)) * (1 + reviews) - 1100, 6);
    expect(replayBackwards([change], held, 'to').savedUsd).toEqual([
      savedWith(1850, 13.3, 0.25),
      savedWith(2000, 10, 0.5),
      savedWith(2150, 6.7, 0.75),
    ]);
  });

  test('a compared model saves what the comparison measured, in the sessions that ran with it', () => {
    const entry = { compared: { change: -0.5, interval: [-0.75, -0.2] } };
    const change = observed(sessions, { entry }, new Map(), new Map(Object.entries({ 0: true, 1: false })));
    expect(change.signs).toEqual([{ did: 'ran with what was compared', kept: ['0'], broken: ['1'] }]);
    expect(replayBackwards([change], sessions, 'to').savedUsd).toEqual([250, 1000, 3000]);
  });

  test('a session that keeps to one part of a change is replayed, and one that shows no part is too', () => {
    const starts = new Map(Object.entries({ 3: { tokens: 0, isInForce: true } }));
    expect([observed(sessions, TIER).ignoredBy, observed(sessions, TIER, starts).ignoredBy]).toEqual([
      new Set('3'),
      new Set(),
    ]);
  });

  test('one inferred value among several widens the range, and no session gives no curve', () => {
    const changes = [observed(sessions, TIER), observed(sessions, { entry: {} })];
    expect(replayBackwards(changes, sessions, 'to').savedUsd).toEqual([4900, 7000, 9100]);
    expect(replayed({ from: 9 })).toEqual({
      actualUsd: 0,
      promisedUsd: 0,
      savedUsd: [0, 0, 0],
      sessions: 0,
      curve: [],
    });
  });

  test('a change counts in no session before or after its own, although another change does', () => {
    const changes = [observed(sessions, { ...TIER, from: 1, to: 2 }), observed(sessions, {})];
    expect(replayBackwards(changes, sessions, 'to')).toMatchObject({ sessions: 4, savedUsd: [2000, 2000, 2000] });
  });

  test('a summary that the history lacks is paid for on both sides', () => {
    const compacted = sessionsOf([{ input: 10_000 }, { input: 1000, flags: IS.afterCompaction }]);
    const actualUsd = 10_000 + (1000 + 6000 * 6) + 1000;
    expect(replayBackwards([observed(compacted, {})], compacted, 'to')).toMatchObject({
      actualUsd,
      savedUsd: [0, 0, 0],
    });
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

describe('the sign of a change in a session', () => {
  function signOf(applied, steps, role = 'main') {
    const sessions = sessionsOf(steps);
    sessions.recording.contexts[0].role = role;
    const [{ did, kept, broken }] = observed(sessions, applied).signs;
    return `${kept.length > 0 ? 'has' : broken.length > 0 ? 'has not' : 'may have'} ${did}`;
  }

  const [CUT, WHOLE] = [2300, 40_000].map((sentBytes) => ({ sentBytes, fullBytes: 40_000 }));

  test.each([
    ['has cut long output at 8,000', 600, [CUT]],
    ['has not cut long output at 8,000', 5000, [WHOLE]],
    ['may have cut long output at 8,000', 4999, [WHOLE, WHOLE]],
    ['has not cut long output at 8,000', 5000, [CUT, WHOLE, WHOLE]],
    ['has cut long output at 8,000', 0, [WHOLE, CUT]],
    ['may have cut long output at 8,000', 5000, [{ ...WHOLE, isRead: 1 }]],
  ])('%s if it grew by %d tokens with %j', (sign, growth, outputs) => {
    const steps = [{ input: 9000, outputs: [CUT] }, { input: 9000 + growth, outputs }, { input: 99_000 }];
    expect(signOf({ mechanics: { outputCap: 8000 } }, steps)).toBe(sign);
  });

  test('counts each output once', () => {
    const steps = [[CUT], [WHOLE, WHOLE], [CUT]].map((outputs, place) => ({ input: 9000 * (place + 1), outputs }));
    expect(signOf({ mechanics: { outputCap: 8000 } }, steps)).toBe('has not cut long output at 8,000');
  });

  test('has cut a Read', () => {
    const steps = [{ input: 9000 }, { input: 10_000, outputs: [{ sentBytes: 4000, fullBytes: 40_000, isRead: 1 }] }];
    expect(signOf({ mechanics: { readCap: 1000 } }, steps)).toBe('has cut a long Read at 1,000');
  });

  test.each([
    ['has kept their cache for an hour', { cacheMs: 3_600_000 }, 'main'],
    ['has not kept their cache for five minutes', { cacheMs: 300_000 }, 'main'],
    ['may have kept their cache for an hour', { cacheMs: 3_600_000 }, 'subagent'],
    ["has kept their subagents' cache for an hour", { subagentCacheMs: 3_600_000 }, 'subagent'],
    ["may have kept their subagents' cache for an hour", { subagentCacheMs: 3_600_000 }, 'main'],
    ['may have ran on the standard tier', { isPremiumTier: false }, 'approval-review'],
  ])('%s under %j, after a write for an hour as %s', (sign, mechanics, role) => {
    const steps = [{ input: 1000, written: 1000, written1h: 1000 }, { input: 1000 }, { input: 1000 }];
    expect(signOf({ mechanics }, steps, role)).toBe(sign);
  });

  test.each([
    ['has waited longer between polls of a command', 'holdsPolls', 1, 14_000],
    ['may have waited longer between polls of a command', 'holdsPolls', 1, 13_000],
    ['has waited longer between polls of a subagent', 'waitsForSubagents', 2, 14_000],
  ])('%s under %s, after polls of kind %d that took %d ms in place of 10,000', (sign, name, poll, ms) => {
    const steps = [poll, poll, 0, 0].map((kind, place) => ({ input: 1000, poll: kind, time: place * ms }));
    expect(signOf({ mechanics: { [name]: true }, backwards: { pollMs: [0, 10_000, 10_000] } }, steps)).toBe(sign);
  });

  test.each([
    ['has', [{ input: 100_000 }, { input: 59_999 }], []],
    ['may have', [{ input: 100_000 }, { input: 60_000 }], []],
    ['has', [{ input: 100_000 }, { input: 130_000, flags: IS.summary }, { input: 30_000 }], ['premium']],
    ['may have', [{ input: 100_000 }, { input: 30_000 }], ['standard']],
    ['may have', [{ input: 100_000, model: 1 }, { input: 30_000 }], ['premium']],
    ['may have', [{ input: 200_000 }, { input: 30_000 }], []],
  ])('%s compacted with %j, if %j would have anyway', (sign, steps, smallModels) => {
    const limit = { mechanics: { compactAt: 100_000 }, backwards: { smallModels } };
    expect(signOf(limit, steps)).toBe(`${sign} compacted at about 100k tokens`);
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

  test('is charged only for errors and growth beyond those of the other stretches', () => {
    const erring = rereading(1200).map((step, place) => ({
      ...step,
      toolErrors: place === 50 ? 6 : Number(place % 15 === 10 && place < 41),
    }));
    // The 30 requests after it have 6 errors, and the other 45 have 3, or 2 for as many requests.
    expect(observed(sessionsOf(erring), LIMIT).checks).toEqual([
      {
        finding: 'doubtful',
        evidence: expect.stringMatching(/each of 1 added compaction .* 4\.0 more tool errors and 6k more tokens/),
      },
    ]);
  });

  test.each([
    [3, 2, 100_001, IS.afterCompaction],
    [0, undefined, 100_001, 0],
    [0, undefined, 100_000, IS.afterCompaction],
  ])(
    'has added %d compactions, %s of them rapid, to a small model that stays at %d with flags %d',
    (compactions, rapid, input, flags) => {
      const stuck = sessionsOf(Array(4).fill({ input, flags }));
      const found = observed(stuck, { ...LIMIT, backwards: { smallModels: ['standard'] } });
      expect([found.compactions, found.checks[1]?.evidence]).toEqual([
        compactions,
        rapid && `${rapid} of them came within 10 requests of the one before.`,
      ]);
    },
  );

  test('is not blamed for errors that chance explains', () => {
    // The 30 requests after it have 23 errors, and the other 45 have 30, or 20 for as many requests.
    const erring = rereading(1000).map((step, place) => ({ ...step, toolErrors: { 10: 30, 50: 23 }[place] ?? 0 }));
    expect(observed(sessionsOf(erring), LIMIT).checks).toMatchObject([{ finding: 'clear' }]);
  });

  test('is not blamed for the compactions of a session that ignores it, or of a reviewer', () => {
    const ignoring = sessionsOf(
      [{ input: 100_000 }, COMPACTED, ...growing(120_000, 1, 3)],
      [{ input: 100_000 }, COMPACTED],
    );
    ignoring.recording.contexts[1].role = 'approval-review';
    expect(observed(ignoring, LIMIT)).toMatchObject({ compactions: 0, rereadTokens: 0, checks: [] });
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
  ['two weeks that agree, and one that does not', [week(40, 100), week(40, 100), week(10, 10)], undefined],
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
  expect(savedLine({ saved, changes: [{ id: 'a', state: 'not-in-force' }] })).toContain(
    `${line} New sessions ignore a.`,
  );
});
