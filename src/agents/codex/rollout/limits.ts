import type { QuotaReading } from '../../../log/row.ts';
import { isoTime, SECOND_MS } from '../../../system/time.ts';
import { asAmount, asLabel, fieldsOf } from '../../fields.ts';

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
