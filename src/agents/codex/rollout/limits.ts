import type { QuotaReading } from '../../../log/row.ts';
import { parseObject } from '../../../system/lines.ts';
import { isoTime, SECOND_MS } from '../../../system/time.ts';
import { asAmount, asLabel, type Fields, fieldsOf } from './fields.ts';

const ACCOUNT_LIMIT = 'codex';

/** The quota that one snapshot reports, not yet parsed: only a turn's last is ever needed. */
export interface Limits {
  limitId?: string;
  json: string;
  time: number;
}

function toReading(window: Fields, { limitId, time }: Limits): QuotaReading | undefined {
  const windowMinutes = asAmount(window.window_minutes);
  const usedPercent = asAmount(window.used_percent);
  if (!windowMinutes || usedPercent === undefined) return undefined;
  const wait = asAmount(window.resets_in_seconds);
  const seconds = asAmount(window.resets_at) ?? (wait && time / SECOND_MS + wait);
  return {
    windowMinutes,
    usedPercent,
    resetsAt: seconds ? isoTime(seconds * SECOND_MS) : undefined,
    readAt: isoTime(time),
    limit: limitId === ACCOUNT_LIMIT ? undefined : asLabel(limitId),
  };
}

export function toQuota(limits: Limits): QuotaReading[] {
  const { primary, secondary } = fieldsOf(parseObject(limits.json));
  return [primary, secondary]
    .map((window) => toReading(fieldsOf(window), limits))
    .filter((reading) => reading !== undefined);
}
