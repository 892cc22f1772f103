import type { QuotaReading } from '../../../log/row.ts';
import { parseObject } from '../../../system/lines.ts';
import { isoTime, SECOND_MS } from '../../../system/time.ts';
import { asAmount, asLabel, fieldsOf } from './fields.ts';

const ACCOUNT_LIMIT = 'codex';

/** The quota that one snapshot reports, not yet parsed: only a turn's last is ever needed. */
export interface Limits {
  limitId?: string;
  json: string;
  time: number;
}

export function toQuota({ limitId, json, time }: Limits): QuotaReading[] {
  const { primary, secondary } = parseObject(json) ?? {};
  return [primary, secondary].map(fieldsOf).flatMap((window) => {
    const [windowMinutes, usedPercent] = [asAmount(window.window_minutes), asAmount(window.used_percent)];
    if (!windowMinutes || usedPercent === undefined) return [];
    const wait = asAmount(window.resets_in_seconds);
    const seconds = asAmount(window.resets_at) ?? (wait && time / SECOND_MS + wait);
    return {
      windowMinutes,
      usedPercent,
      resetsAt: seconds ? isoTime(seconds * SECOND_MS) : undefined,
      limit: limitId === ACCOUNT_LIMIT ? undefined : asLabel(limitId),
    };
  });
}
