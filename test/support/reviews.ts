// Turns of one skill that raise `effort-too-high`, for tests of verdicts and trials.
import { randomUUID } from 'node:crypto';
import { isoTime, MINUTE_MS } from '../../src/system/time.ts';

export const SKILL = 'codex-review';
export const ADVICE = `effort-too-high:${SKILL}`;

/** The first turn of a thread. Sizes vary with `index`, around 4,000 output tokens times `factor`. */
export function review(startMs, index, { factor = 1, ...fields } = {}) {
  const outputTokens = Math.round(4000 * factor * 1.2 ** ((index % 5) - 2));
  return {
    ts: isoTime(startMs + 1000),
    startedAt: isoTime(startMs),
    observer: 'runner',
    origin: 'tandem',
    agent: 'codex',
    threadId: randomUUID(),
    newThread: true,
    skill: SKILL,
    model: 'usual-model',
    effort: 'high',
    outcome: 'ok',
    fingerprint: randomUUID(),
    inputTokens: 20_000,
    outputTokens,
    reasoningTokens: Math.round(outputTokens * 0.8),
    ...fields,
  };
}

/** One a minute. `fields` is an object, or a function from the index to one. */
export const reviews = (count, fromMs, fields = {}) =>
  Array.from({ length: count }, (_, index) =>
    review(fromMs + index * MINUTE_MS, index, typeof fields === 'function' ? fields(index) : fields),
  );
