// Recordings for a replay, at prices that are easy to work with by hand.
import { emptyColumns, IS } from '../../src/rules/replay/recording.ts';

const RATES = { input: 1, cachedInput: 0.1, cacheWrite: 1.25, cacheWrite1h: 2, output: 6 };
const times = (factor) => Object.fromEntries(Object.entries(RATES).map(([kind, rate]) => [kind, rate * factor]));
export const MODELS = [
  { model: 'a', isPremiumTier: false, ratesAt: () => RATES, otherTierAt: () => times(2.5) },
  { model: 'b', isPremiumTier: true, ratesAt: () => times(3), otherTierAt: () => times(1.5) },
  { model: 'banded', isPremiumTier: false, ratesAt: (size) => times(size > 200_000 ? 2 : 1) },
];

/** One context. Each step is a request, which by default finds all of the one before it in the cache. */
export function record(steps, { agent = 'codex', role = 'main', ...context } = {}) {
  const columns = emptyColumns(steps.length);
  const outputs = { sentBytes: [], fullBytes: [], isRead: [] };
  let time = 0;
  for (const [at, { idleMs = 10_000, bytes, fullBytes = bytes, isRead = 0, ...step }] of steps.entries()) {
    time += idleMs;
    const cached = step.flags === IS.afterCompaction ? 0 : Math.min(steps[at - 1]?.input ?? 0, step.input);
    for (const [name, value] of Object.entries({ time, cached, ...step })) columns[name][at] = Number(value);
    if (bytes)
      for (const [name, value] of Object.entries({ sentBytes: bytes, fullBytes, isRead })) outputs[name].push(value);
    columns.firstOutput[at + 1] = outputs.sentBytes.length;
  }
  const requests = Uint32Array.from(steps.keys());
  const about = { threadId: 't', project: 'p', role, isFresh: true, headTokens: 15_000, windowTokens: 950_000 };
  const contexts = [{ ...about, requests, ...context }];
  return { agent, contexts, columns, models: MODELS, outputs, usualStart: 0, from: columns.time[0], to: time };
}
