import type { Failure } from '../agent.ts';

/** First match wins. */
const CAUSES = [
  ['session-not-found', /no conversation found/i],
  ['budget', /maximum budget|error_max_budget/i],
  ['auth', /\b401\b|not logged in|\/login|invalid api key|authenticat/i],
  ['quota', /usage limit|hit your .*limit|credit balance/i],
  ['rate_limit', /rate.?limit|\b429\b/i],
  ['capacity', /overloaded|\b529\b/i],
  ['context-overflow', /prompt is too long|context.?window/i],
  ['model-not-found', /selected model|model.{0,80}(not found|not exist)/i],
  ['server', /API Error: 5\d\d/],
  ['network', /unable to connect|connection (error|refused)|timed out/i],
] as const;

/** Give it an error's text only. */
export function classifyError(message: string): Failure {
  const errorKind = CAUSES.find(([, pattern]) => pattern.test(message))?.[0] ?? 'other';
  const limit =
    errorKind === 'quota' ? 'account' : errorKind === 'rate_limit' || errorKind === 'capacity' ? 'model' : undefined;
  return { outcome: errorKind === 'session-not-found' ? errorKind : 'tool-error', errorKind, limit };
}
