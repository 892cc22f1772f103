// Why a request of Claude Code's failed, and what it says of its rate limits.

import * as z from 'zod/mini';
import { SECOND_MS } from '../../system/time.ts';
import { lenient } from '../../system/validate.ts';
import type { Failure } from '../agent.ts';

const text = lenient(z.string());
const amountSchema = lenient(z.number().check(z.nonnegative()));
/** Claude Code gives times in seconds. This gives milliseconds. */
const resetSchema = lenient(
  z.pipe(
    z.number().check(z.positive(), z.maximum(2 ** 34)),
    z.transform((seconds) => seconds * SECOND_MS),
  ),
);

/** `utilization` goes from 0 to 1. */
const windowSchema = z.object({ utilization: amountSchema, resetsAt: resetSchema });

export const rateLimitSchema = z.extend(windowSchema, {
  status: text,
  rateLimitType: text,
  overageDisabledReason: text,
  unifiedWindows: lenient(z.record(z.string(), lenient(windowSchema))),
});
export type RateLimit = z.infer<typeof rateLimitSchema>;

export const errorParamsSchema = z.object({
  limit_kind: text,
  rate_limit_info: lenient(rateLimitSchema),
});

/** What Claude Code says of an API error besides its text. */
export interface ErrorCodes extends z.infer<typeof errorParamsSchema> {
  code?: string;
  status?: number;
}

type Cause = [errorKind: string, limit?: Failure['limit']];

const THROTTLED: Cause = ['rate_limit', 'model'];
const OVERLOADED: Cause = ['capacity', 'model'];

const BY_CODE = new Map<string | undefined, Cause>([
  ['authentication_failed', ['auth']],
  ['oauth_org_not_allowed', ['auth']],
  ['cloud_credential_error', ['auth']],
  ['billing_error', ['quota', 'credits']],
  ['overloaded', OVERLOADED],
  ['model_not_found', ['model-not-found']],
]);

/** First match wins. */
const BY_WORDING: [RegExp, Cause][] = [
  [/no conversation found/i, ['session-not-found']],
  [/maximum budget|error_max_budget/i, ['budget']],
  [/not your usage limit/i, THROTTLED],
  [/credit balance|out of (usage credits|extra usage)/i, ['quota', 'credits']],
  [/spend (limit|cap)|specified (workspace )?API usage limits/i, ['quota', 'spend-cap']],
  [/hit your (opus|sonnet|haiku|fable)\b/i, ['quota', 'model']],
  [/usage limit|hit your .*limit/i, ['quota', 'account']],
  [/\b401\b|not logged in|\/login|invalid api key|authenticat/i, ['auth']],
  [/rate.?limit|\b429\b/i, THROTTLED],
  [/overloaded|\b529\b/i, OVERLOADED],
  [/prompt is too long|context.?window/i, ['context-overflow']],
  [/selected model|model.{0,80}(not found|not exist)/i, ['model-not-found']],
  [/API Error: 5\d\d/, ['server']],
  [/unable to connect|connection (error|refused)|timed out/i, ['network']],
];

const byWording = (message: string): Cause => BY_WORDING.find(([pattern]) => pattern.test(message))?.[1] ?? ['other'];

function limitOf({ rateLimitType = '', overageDisabledReason }: RateLimit, kind?: string): Failure['limit'] {
  if (kind === 'spend_cap') return 'spend-cap';
  if ((kind ?? overageDisabledReason) === 'out_of_credits') return 'credits';
  return kind === 'model' || /opus|sonnet/.test(rateLimitType) ? 'model' : 'account';
}

function byCodes(message: string, codes: ErrorCodes): Cause | undefined {
  const { code, status = 0, limit_kind: kind, rate_limit_info: info } = codes;
  if (code !== 'rate_limit') return status === 529 ? OVERLOADED : status >= 500 ? ['server'] : BY_CODE.get(code);
  if (kind || (info?.status === 'rejected' && info.rateLimitType)) return ['quota', limitOf(info ?? {}, kind)];
  // One code covers a throttle and a usage limit. Claude Code words only a throttle as an API error.
  const worded = byWording(message);
  return worded[0] === 'quota' && !message.startsWith('API Error') ? worded : THROTTLED;
}

/** By the error's codes, and by its wording only where they say nothing. Give it an error's text only. */
export function classifyError(message: string, codes: ErrorCodes = {}): Failure {
  const [errorKind, limit] = byCodes(message, codes) ?? byWording(message);
  const outcome = errorKind === 'session-not-found' ? errorKind : 'tool-error';
  const { status, resetsAt } = codes.rate_limit_info ?? {};
  return { outcome, errorKind, limit, ...(errorKind === 'quota' && status === 'rejected' && { resetsAt }) };
}
