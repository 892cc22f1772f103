// What a rollout records of tokens and rate limits.

import type { Usage } from '../../../log/request.ts';
import type { QuotaReading } from '../../../log/row.ts';
import { isoTime, SECOND_MS } from '../../../system/time.ts';
import { asAmount, asCount, asLabel, type Fields, fieldsOf, isObject } from '../../fields.ts';

/** A `token_count` event has the thread's running total, and the latest request. */
export interface TokenSnapshot {
  total?: Usage;
  last?: Usage;
}

export function toUsage(usage: unknown): Usage | undefined {
  if (!isObject(usage)) return undefined;
  return {
    inputTokens: asCount(usage.input_tokens),
    cachedInputTokens: asCount(usage.cached_input_tokens),
    cacheWriteTokens: asCount(usage.cache_write_input_tokens),
    cacheWrite1hTokens: 0,
    outputTokens: asCount(usage.output_tokens),
    reasoningTokens: asCount(usage.reasoning_output_tokens),
  };
}

export function toSnapshot({ info }: Fields): TokenSnapshot {
  const { total_token_usage, last_token_usage } = fieldsOf(info);
  return { total: toUsage(total_token_usage), last: toUsage(last_token_usage) };
}

const isSame = (a: Usage, b: Usage): boolean => a.inputTokens === b.inputTokens && a.outputTokens === b.outputTokens;

/** The tokens spent since the total was `before`. Codex repeats snapshots, and restarts the total on an overflow. */
export function spentSince(before: Usage | undefined, { total, last }: TokenSnapshot): Usage | undefined {
  if (!total || !before) return last ?? total;
  if (isSame(total, before)) return undefined;
  const fell = total.inputTokens < before.inputTokens || total.outputTokens < before.outputTokens;
  if (fell || (last && isSame(total, last))) return last ?? total;
  const growth = (kind: keyof Usage): number => Math.max(total[kind] - before[kind], 0);
  return {
    inputTokens: growth('inputTokens'),
    cachedInputTokens: growth('cachedInputTokens'),
    cacheWriteTokens: growth('cacheWriteTokens'),
    cacheWrite1hTokens: 0,
    outputTokens: growth('outputTokens'),
    reasoningTokens: growth('reasoningTokens'),
  };
}

const ACCOUNT_LIMIT = 'codex';

/** The readings in a snapshot's `rate_limits`, which was written at `time`. */
export function toQuota(rateLimits: unknown, time: number): QuotaReading[] {
  const { limit_id: limitId, primary, secondary } = fieldsOf(rateLimits);
  return [primary, secondary].map(fieldsOf).flatMap((window) => {
    const windowMinutes = asAmount(window.window_minutes);
    const usedPercent = asAmount(window.used_percent);
    if (!windowMinutes || usedPercent === undefined) return [];
    const wait = asAmount(window.resets_in_seconds);
    const seconds = asAmount(window.resets_at) ?? (wait && time / SECOND_MS + wait);
    return {
      windowMinutes,
      usedPercent,
      resetsAt: seconds ? isoTime(seconds * SECOND_MS) : undefined,
      readAt: isoTime(time),
      limit: limitId === ACCOUNT_LIMIT ? undefined : asLabel(limitId),
    };
  });
}
