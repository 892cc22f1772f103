import { parse } from 'date-fns/parse';
import { DAY_MS, MINUTE_MS, parseDuration } from '../../system/time.ts';
import type { Failure, TurnFacts } from '../agent.ts';
import { isObject } from '../fields.ts';

/** First match wins: a 401 also says "exceeded retry limit", and a quota error is a 429 too. */
const CAUSES = [
  ['session-not-found', /session not found|no rollout found|failed to parse thread_id|failed to read thread/i],
  ['archived', /is archived/i],
  ['busy', /already has an active writer/i],
  [
    'auth',
    /\b401\b|unauthorized|not logged in|missing environment variable|token could not be refreshed|(log|sign) in again/i,
  ],
  ['quota', /usage.?limit|(?<!disk )quota|upgrade to plus|out of credits|spend.?(cap|limit)/i],
  ['rate_limit', /rate.?limit|\b429\b/i],
  ['capacity', /at capacity|overloaded/i],
  ['context-overflow', /context.?window/i],
  ['model-not-found', /model.not.found|model.{0,80}(does not exist|not supported)/i],
  ['timeout', /timed out|no response or progress/i],
  ['server', /high demand|internal.?server.?error/i],
  ['network', /stream disconnected|connection (failed|refused)|error sending request/i],
  ['crash', /connection closed/i],
] as const;

/** By Codex's code, in lower case and without underscores, since the stream and the history spell it differently. */
const CODES: Record<string, (typeof CAUSES)[number][0]> = {
  usagelimitexceeded: 'quota',
  apikeyspendlimitexceeded: 'quota',
  projectspendlimitexceeded: 'quota',
  organizationspendlimitexceeded: 'quota',
  ratelimitexceeded: 'rate_limit',
  serveroverloaded: 'capacity',
  flexunavailable: 'capacity',
  unauthorized: 'auth',
  contextwindowexceeded: 'context-overflow',
  modelnotfound: 'model-not-found',
  internalservererror: 'server',
};
const STATUSES: Record<string, (typeof CAUSES)[number][0]> = { 401: 'auth', 429: 'rate_limit' };

/**
 * By the error's code, and by its wording only where the code says nothing. Give it an error's text only: a good answer
 * may speak of quotas and lost sessions too.
 */
export function classifyFailure(message: string, code?: unknown): Failure {
  // A code is a word, or an object that holds an HTTP status.
  const status = isObject(code) ? JSON.stringify(code).match(/\d{3}/)?.[0] : undefined;
  const byCode = typeof code === 'string' ? CODES[code.replaceAll('_', '').toLowerCase()] : STATUSES[status ?? ''];
  const errorKind = byCode ?? CAUSES.find(([, pattern]) => pattern.test(message))?.[0] ?? 'other';
  const outcome = errorKind === 'session-not-found' || errorKind === 'timeout' ? errorKind : 'tool-error';
  return { outcome, errorKind };
}

/** One code covers every kind of usage limit, so `clues` also has the reason that the service gave, and the wording. */
export function limitOf({ errorKind }: Failure, clues: string): Failure['limit'] {
  if (errorKind !== 'quota') return errorKind === 'rate_limit' || errorKind === 'capacity' ? 'model' : undefined;
  if (/credits_depleted|out of credits|billing details/i.test(clues)) return 'credits';
  if (/workspace_\w+_usage_limit_reached|spend.?(cap|limit)/i.test(clues)) return 'spend-cap';
  return /usage limit for |switch to another model/i.test(clues) ? 'model' : 'account';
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
