import type { Outcome } from '../../log/row.ts';

/** First match wins: a 401 also says "exceeded retry limit", and a quota error is a 429 too. */
const CAUSES = [
  ['session-not-found', /session not found|no rollout found|failed to parse thread_id|failed to read thread/i],
  ['archived', /is archived/i],
  ['busy', /already has an active writer/i],
  ['auth', /\b401\b|unauthorized|not logged in|missing environment variable/i],
  ['quota', /usage.?limit|(?<!disk )quota|upgrade to plus/i],
  ['rate_limit', /rate.?limit|\b429\b/i],
  ['capacity', /at capacity|overloaded/i],
  ['context-overflow', /context.?window/i],
  ['model-not-found', /model.not.found|model.{0,80}(does not exist|not supported)/i],
  ['timeout', /timed out|no response or progress/i],
  ['server', /high demand|internal.?server.?error/i],
  ['network', /stream disconnected|connection (failed|refused)|error sending request/i],
  ['crash', /connection closed/i],
] as const;

export type ErrorKind = (typeof CAUSES)[number][0] | 'other';

export interface Failure {
  outcome: Outcome;
  errorKind: ErrorKind;
}

/** Give it an error's text or code only. A good answer may speak of quotas and lost sessions too. */
export function classifyFailure(message: string): Failure {
  const errorKind = CAUSES.find(([, pattern]) => pattern.test(message))?.[0] ?? 'other';
  const outcome = errorKind === 'session-not-found' || errorKind === 'timeout' ? errorKind : 'tool-error';
  return { outcome, errorKind };
}
