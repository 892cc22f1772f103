import fc from 'fast-check';
import { expect, test } from 'vitest';
import { IS } from '../../src/rules/replay/recording.ts';
import { createReplayer, replay } from '../../src/rules/replay/replayer.ts';
import { MODELS, record } from '../support/recording.ts';

const SEEDED = { seed: 7, numRuns: 300 };

const saved = (recording, fixes) => replay(recording, {}).usd - replay(recording, fixes).usd;
const sizes = (...inputs) => inputs.map((input) => ({ input }));

const fraction = fc.integer({ min: 0, max: 10 }).map((tenths) => tenths / 10);
const anyStep = fc
  .record({
    input: fc.integer({ min: 1, max: 600_000 }),
    output: fc.nat(5000),
    idleMs: fc.constantFrom(0, 10_000, 600_000, 7_200_000),
    model: fc.nat(1),
    poll: fc.boolean(),
    flags: fc.constantFrom(0, 0, IS.afterCompaction, IS.summary, IS.refetch),
    bytes: fc.nat(80_000),
    parts: fc.tuple(fraction, fraction, fraction),
  })
  .map(({ parts: [hit, write, long], ...step }) => {
    const cached = Math.floor(step.input * hit);
    const written = Math.floor((step.input - cached) * write);
    return { ...step, cached, written, written1h: Math.floor(written * long) };
  });
const anySteps = fc.array(anyStep, { minLength: 1, maxLength: 30 });
const anyContext = fc.record({
  agent: fc.constantFrom('codex', 'claude'),
  role: fc.constantFrom('main', 'subagent', 'forked-subagent', 'approval-review'),
});
const FLAGS = ['waitsLong', 'compactsBeforeBreaks', 'keepsModel', 'isPremiumTier', 'briefsSubagents', 'asksUser'];
const anyFixes = fc.record(
  {
    compactAt: fc.integer({ min: 100_000, max: 500_000 }),
    outputCap: fc.integer({ min: 1000, max: 8000 }),
    cacheMs: fc.constantFrom(300_000, 3_600_000),
    startsSmallerBy: fc.integer({ min: -9000, max: 50_000 }).map((tokens) => new Map([['t', tokens]])),
    without: fc.constant({ compactAt: 200_000, outputCap: 2500 }),
    ...Object.fromEntries(FLAGS.map((flag) => [flag, fc.boolean()])),
  },
  { requiredKeys: [] },
);

test('with no fix, any requests come to their real cost and tokens', () => {
  const property = fc.property(anySteps, anyContext, (steps, context) => {
    const costs = steps.map(({ input, cached, written, written1h, output, model }) => {
      const rate = MODELS[model].ratesAt(input);
      const writes = (written - written1h) * rate.cacheWrite + written1h * rate.cacheWrite1h;
      return (input - cached - written) * rate.input + cached * rate.cachedInput + writes + output * rate.output;
    });
    const { usd, tokens, changed } = replay(record(steps, context), {});
    expect(usd).toBeCloseTo(
      costs.reduce((sum, cost) => sum + cost),
      3,
    );
    expect([tokens, changed]).toEqual([steps.reduce((sum, { input, output }) => sum + input + output, 0), 0]);
  });
  fc.assert(property, SEEDED);
});

test('the short cut for a request that only grows the context gives what the steps give', () => {
  const anyGrowth = fc.array(fc.oneof({ weight: 4, arbitrary: fc.nat(30_000) }, { weight: 1, arbitrary: anyStep }), {
    minLength: 5,
    size: 'medium',
  });
  const property = fc.property(anyGrowth, anyContext, anyFixes, (growths, context, fixes) => {
    let input = 20_000;
    const steps = growths.map((growth) => {
      input = growth.input ?? input + growth;
      return growth.input ? growth : { input, output: 100 };
    });
    // Any flag takes a request through the steps, which ignore this one.
    const flagged = record(steps, context);
    flagged.columns.flags = flagged.columns.flags.map((flags) => flags | IS.start);
    expect(replay(record(steps, context), fixes)).toEqual(replay(flagged, fixes));
  });
  fc.assert(property, SEEDED);
});

test('under any fixes no period costs less than nothing, and the curve ends at the saving', () => {
  const property = fc.property(anySteps, anyContext, anyFixes, (steps, context, fixes) => {
    const recording = record(steps, context);
    expect(Math.min(...replay(recording, fixes).usdByPeriod)).toBeGreaterThanOrEqual(0);
    const { usd, share, curve } = createReplayer(recording, replay(recording, {}).usd).saving(fixes);
    expect(share).toBeLessThanOrEqual(1);
    expect(curve.at(-1).actual - curve.at(-1).replayed).toBeCloseTo(usd, 3);
  });
  fc.assert(property, SEEDED);
});

test('two fixes that save on the same requests save less together than their sum', () => {
  const property = fc.property(
    fc.integer({ min: 60, max: 150 }),
    fc.integer({ min: 2000, max: 5000 }),
    (length, growth) => {
      const recording = record(Array.from({ length }, (_, at) => ({ input: 100_000 + at * growth, poll: at % 4 > 0 })));
      const apart = [{ compactAt: 150_000 }, { waitsLong: true }].map((fixes) => saved(recording, fixes));
      expect(Math.min(...apart)).toBeGreaterThan(0);
      expect(saved(recording, { compactAt: 150_000, waitsLong: true })).toBeLessThan(0.99 * (apart[0] + apart[1]));
    },
  );
  fc.assert(property, SEEDED);
});

test('a compaction pays for its summary, a fresh context and reading again, so one near the end loses', () => {
  const summary = 160_000 * 0.1 + 3000 * 6;
  const rereading = 10 * (40_000 * 0.1 + 100 * 6);
  const loss = summary + 50_000 + rereading - 160_000 * 0.1;
  expect(saved(record(sizes(160_000, 160_000)), { compactAt: 155_000 })).toBeCloseTo(-loss);
  const longer = record(sizes(...Array(22).fill(160_000)));
  expect(saved(longer, { compactAt: 155_000 })).toBeCloseTo(20 * 110_000 * 0.1 - loss);
});

test("a compaction leaves what the user's own left, and never less than the session's start", () => {
  const steps = sizes(...Array(22).fill(160_000));
  const gain = (recording) => saved(recording, { compactAt: 155_000 });
  expect(gain({ ...record(steps), keptTokens: 45_000 })).toBeLessThan(gain(record(steps)));
  const looping = record(steps, { headTokens: 155_000 });
  expect(replay(looping, { compactAt: 155_000 }).compactions).toBe(21);
  expect(createReplayer(looping, replay(looping, {}).usd).saving({ compactAt: 155_000 }).harmed).toBe('p');
});

test('a limit that the requests kept to already changes nothing', () => {
  const kept = record([...sizes(100_000, 121_000), { input: 40_000, flags: IS.afterCompaction }, { input: 42_000 }]);
  expect(saved(kept, { compactAt: 120_000 })).toBe(0);
});

test('a request that shrinks into a cheaper band gets its price', () => {
  const steps = [210_000, 210_000].map((input) => ({ input, model: 2 }));
  const startsSmallerBy = new Map([['t', 15_000]]);
  expect(saved(record(steps), { startsSmallerBy })).toBeCloseTo(2 * 210_000 * 1.1 - 195_000 * 1.1);
});

test('keeping to one model pays the dearer one for the warm cache', () => {
  const steps = [
    { input: 100_000, model: 1 },
    { input: 100_000, cached: 0 },
  ];
  expect(saved(record(steps), { keepsModel: true })).toBeCloseTo(100_000 - 100_000 * 0.3);
  expect(saved(record([...steps, ...sizes(...Array(9).fill(100_000))]), { keepsModel: true })).toBeLessThan(0);
});

test('a real compaction ends what an earlier cut saves, whether or not the history marks it', () => {
  const steps = [{ input: 60_000 }, { input: 70_000, bytes: 40_000 }, { input: 70_000 }];
  const cut = (40_000 - 12_400 - 0.19 * 12_400) / 4;
  const followUp = 0.19 * ((70_000 - cut) * 0.1 + 100 * 6);
  for (const later of [[], [{ input: 60_000, flags: IS.afterCompaction }, { input: 61_000 }], sizes(40_000, 41_000)])
    expect(saved(record([...steps, ...later]), { outputCap: 2500 })).toBeCloseTo(cut * 1.1 - followUp);
});

test("Claude Code's cap leaves a preview of a command, and does not reach Read", () => {
  const cutFrom = (output) => {
    const recording = record([{ input: 60_000 }, { input: 70_000, ...output }], { agent: 'claude' });
    return replay(recording, {}).tokens - replay(recording, { outputCap: 10_000 }).tokens;
  };
  const cut = (20_000 - 2300 - 0.4 * 0.86 * 20_000) / 4;
  expect(cutFrom({ bytes: 20_000 })).toBeCloseTo(cut - 0.4 * 1.4 * (70_000 - cut + 100));
  expect(cutFrom({ bytes: 9900 })).toBe(0);
  expect(cutFrom({ bytes: 20_000, isRead: 1 })).toBe(0);
});

test("an output that passed Claude Code's default cap passes it again, although it has more bytes than characters", () => {
  const cuts = (bytes, outputCap) =>
    replay(record([{ input: 60_000 }, { input: 80_000, bytes }], { agent: 'claude' }), { outputCap }).cuts;
  expect([cuts(45_000, 30_000), cuts(45_001, 30_000), cuts(30_000, 29_999)]).toEqual([0, 1, 1]);
});

test('backwards, a session that kept to a limit costs what the same work cost without it', () => {
  const work = fc.record({ length: fc.integer({ min: 70, max: 200 }), growth: fc.constantFrom(2000, 2500, 4000) });
  const property = fc.property(work, ({ length, growth }) => {
    const free = Array.from({ length }, (_, at) => ({ input: 15_000 + at * growth, output: 100 }));
    const limited = [free[0]];
    for (let left = length - 1; left > 0; left--) {
      const { input } = limited.at(-1);
      if (input <= 120_000) limited.push({ input: input + growth, output: 100 });
      else {
        limited.push(
          { input: input + growth, output: 3000, flags: IS.summary },
          { input: 20_000, output: 100, flags: IS.afterCompaction },
        );
        for (let read = growth; read <= 20_000; read += growth) limited.push({ input: 20_000 + read, output: 100 });
      }
    }
    const backwards = replay(record(limited), { without: { compactAt: 120_000 } }).usd;
    expect(Math.abs(backwards / replay(record(free), {}).usd - 1)).toBeLessThan(0.02);
  });
  fc.assert(property, SEEDED);
});

test('backwards, a cut output has its old size, and the request that fetched the rest is not made', () => {
  const free = [{ input: 60_000 }, { input: 70_000, bytes: 40_000 }, { input: 71_000 }];
  const cut = { input: 63_100, bytes: 12_400, fullBytes: 40_000 };
  const capped = [free[0], { ...cut, flags: IS.refetch }, { input: 66_100, bytes: 12_000 }, { input: 67_100 }];
  const backwards = replay(record(capped), { outputCap: 10_000, without: { outputCap: 2500 } });
  expect(backwards.usd).toBeCloseTo(replay(record(free), {}).usd);
});

test('backwards, the short cache expires in a pause, and the tier has its premium', () => {
  const steps = [
    { input: 100_000, written: 100_000, written1h: 100_000 },
    { input: 100_000, idleMs: 600_000 },
  ];
  expect(replay(record(steps, { agent: 'claude' }), { cacheMs: 300_000 }).usd).toBeCloseTo(250_000);
  expect(replay(record(sizes(100_000)), { isPremiumTier: true }).usd).toBe(250_000);
  expect(replay(record(sizes(100_000)), { isPremiumTier: true, premiumModels: ['b'] }).usd).toBe(100_000);
});

test('a long wait still takes a request for each five minutes, and its output is still paid for', () => {
  const polls = Array.from({ length: 10 }, (_, at) => ({ input: 50_000 + at * 1000, poll: true, idleMs: 60_000 }));
  const recording = record([...polls, { input: 60_000, idleMs: 60_000 }]);
  expect(replay(recording, { waitsLong: true })).toMatchObject({ changed: 8, usd: 60_000 + (50_000 + 55_000) * 0.1 });
});

test('the one-hour cache pays for dearer writes, and spares no miss that it had already', () => {
  const paused = (written1h) => [
    { input: 100_000, written: 100_000, written1h },
    { input: 100_000, written: 100_000, written1h, cached: 0, idleMs: 600_000 },
  ];
  const gain = (steps) => saved(record(steps, { agent: 'claude' }), { cacheMs: 3_600_000 });
  expect(gain(paused(0))).toBeCloseTo(250_000 - 210_000);
  expect(gain(paused(0).slice(0, 1))).toBeCloseTo(-75_000);
  expect(gain(paused(100_000))).toBe(0);
});

test('what a setting in force would save is not counted again', () => {
  const recording = record(Array.from({ length: 200 }, (_, at) => ({ input: 50_000 + at * 2000 })));
  const [low, high] = [{ compactAt: 150_000 }, { compactAt: 300_000 }];
  const { usd, share } = createReplayer(recording, replay(recording, {}).usd, high).saving(low);
  expect(usd).toBeCloseTo(saved(recording, low) - saved(recording, high));
  expect(share).toBeCloseTo(usd / replay(recording, high).usd);
});

test('a limit takes the place of a compaction at a full window, and leaves one that the user chose', () => {
  const steps = [...sizes(150_000, 160_000, 245_000), { input: 20_000, flags: IS.afterCompaction }];
  const added = (windowTokens) => replay(record(steps, { windowTokens }), { compactAt: 155_000 }).compactions;
  expect([258_400, 950_000].map(added)).toEqual([0, 1]);
});

test('cutting an output shorter adds no follow-up to the one that it has had', () => {
  const cut = (fullBytes) => record([{ input: 20_000 }, { input: 25_000, bytes: 20_000, fullBytes }]);
  expect(saved(cut(90_000), { outputCap: 2500 })).toBeCloseTo((20_000 - 12_400) / 4);
  expect(saved(cut(20_000), { outputCap: 2500 })).toBeLessThan((20_000 - 12_400) / 4);
});
