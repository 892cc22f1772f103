import fc from 'fast-check';
import { expect, test } from 'vitest';
import { emptyColumns } from '../../src/rules/replay/recording.ts';
import { replay } from '../../src/rules/replay/replay.ts';
import { createReplayer } from '../../src/rules/replay/replayer.ts';

const PRICE = { model: 'a', input: 1, cachedInput: 0.1, cacheWrite: 1.25, cacheWrite1h: 2, output: 6, premium: 1 };
const PRICES = [PRICE, { ...PRICE, model: 'b', input: 3, cachedInput: 0.2, premium: 2.5 }];
const SEEDED = { seed: 7, numRuns: 300 };

/** One context. Each step is a request, which by default finds all of the one before it in the cache. */
function record(steps, { agent = 'codex', role = 'main' } = {}) {
  const columns = emptyColumns(steps.length);
  const largeOutputs = [];
  let time = 0;
  for (const [at, { idleMs = 10_000, bytes, ...step }] of steps.entries()) {
    time += idleMs;
    const cached = Math.min(steps[at - 1]?.input ?? 0, step.input);
    for (const [name, value] of Object.entries({ time, cached, ...step })) columns[name][at] = Number(value);
    if (bytes) largeOutputs.push(bytes);
    columns.firstLargeOutput[at + 1] = largeOutputs.length;
  }
  const contexts = [{ threadId: 't', role, isFresh: true, requests: Uint32Array.from(steps.keys()) }];
  return { agent, contexts, columns, prices: PRICES, largeOutputs, usualStart: 0, from: columns.time[0], to: time };
}

const saved = (recording, fixes) => replay(recording, {}).usd - replay(recording, fixes).usd;
const sizes = (...inputs) => inputs.map((input) => ({ input }));

const fraction = fc.integer({ min: 0, max: 10 }).map((tenths) => tenths / 10);
const anyStep = fc
  .record({
    input: fc.integer({ min: 1, max: 600_000 }),
    output: fc.nat(5000),
    idleMs: fc.constantFrom(0, 10_000, 600_000, 7_200_000),
    price: fc.nat(1),
    poll: fc.boolean(),
    isAfterCompaction: fc.boolean(),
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
const FLAGS = [
  'waitsLong',
  'cachesForAnHour',
  'compactsBeforeBreaks',
  'keepsModel',
  'usesStandardTier',
  'briefsSubagents',
  'asksUser',
];
const anyFixes = fc.record(
  {
    compactAt: fc.integer({ min: 100_000, max: 500_000 }),
    outputCap: fc.integer({ min: 1000, max: 8000 }),
    startsSmallerBy: fc.nat(50_000),
    ...Object.fromEntries(FLAGS.map((flag) => [flag, fc.boolean()])),
  },
  { requiredKeys: [] },
);

test('with no fix, any requests come to their real cost and tokens', () => {
  const property = fc.property(anySteps, anyContext, (steps, context) => {
    const costs = steps.map(({ input, cached, written, written1h, output, price }) => {
      const rate = PRICES[price];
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

test('a compaction pays for its summary and a fresh context, so one near the end loses', () => {
  const summary = 10_000 + 150_000 * 0.1 + 3000 * 6;
  const loss = summary + 50_000 - (10_000 + 150_000 * 0.1);
  expect(saved(record(sizes(150_000, 160_000)), { compactAt: 155_000 })).toBeCloseTo(-loss);
  const longer = record(sizes(150_000, ...Array(21).fill(160_000)));
  expect(saved(longer, { compactAt: 155_000 })).toBeCloseTo(20 * 110_000 * 0.1 - loss);
});

test('a real compaction ends what an earlier cut saves', () => {
  const steps = [{ input: 60_000 }, { input: 70_000, bytes: 40_000 }, { input: 70_000 }];
  const followUp = ((70_000 - 7000) * 0.1 + 100 * 6) / 5;
  expect(saved(record(steps), { outputCap: 2500 })).toBeCloseTo(7000 + 700 - followUp);
  const compacted = [...steps, { input: 40_000, isAfterCompaction: true }, { input: 41_000 }];
  expect(saved(record(compacted), { outputCap: 2500 })).toBeCloseTo(7000 + 700 - followUp);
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
  const gain = (steps) => saved(record(steps, { agent: 'claude' }), { cachesForAnHour: true });
  expect(gain(paused(0))).toBeCloseTo(250_000 - 210_000);
  expect(gain(paused(0).slice(0, 1))).toBeCloseTo(-75_000);
  expect(gain(paused(100_000))).toBe(0);
});

test('what a setting in force would save is not counted again', () => {
  const recording = record(Array.from({ length: 200 }, (_, at) => ({ input: 50_000 + at * 2000 })));
  const { saving } = createReplayer(recording, 1);
  const [low, high] = [{ compactAt: 150_000 }, { compactAt: 300_000 }];
  expect(saving(low, high).usd).toBeCloseTo(saving(low).usd - saving(high).usd);
});
