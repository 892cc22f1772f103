import { parse } from 'date-fns/parse';
import type { Outcome } from '../../log/row.ts';
import { DAY_MS, MINUTE_MS, parseDuration } from '../../system/time.ts';
import type { TurnFacts } from '../agent.ts';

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

/** Codex prints a local time to the minute, and leaves out the date when it is today's. */
function printedTime(message: string, now: number): number | undefined {
  const text = message.match(/try again at (.+? [AP]M)/i)?.[1] ?? '';
  const time = parse(text, text.includes(',') ? 'MMM do, yyyy h:mm a' : 'h:mm a', now).getTime();
  if (Number.isNaN(time)) return undefined;
  return time < now - MINUTE_MS && !text.includes(',') ? time + DAY_MS : time;
}

function printedWait(message: string): number | undefined {
  const parts = message.match(/try again in (.*)/i)?.[1]?.matchAll(/(\d+(?:\.\d+)?) ?(?!ms)([smhd])/g) ?? [];
  return [...parts].reduce((sum, [, amount, unit]) => sum + (parseDuration(`${amount}${unit}`) ?? 0), 0) || undefined;
}

export function resetTime(message: string, { quota = [] }: TurnFacts, now: number = Date.now()): number | undefined {
  const wait = printedWait(message);
  const spent = quota.flatMap(({ usedPercent, resetsAt }) =>
    usedPercent >= 100 && resetsAt ? Date.parse(resetsAt) : [],
  );
  return printedTime(message, now) ?? (wait && now + wait) ?? (spent.length > 0 ? Math.max(...spent) : undefined);
}
