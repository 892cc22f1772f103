import type { QuotaReading } from '../../../log/row.ts';
import { parseObject } from '../../../system/lines.ts';
import { isoTime, SECOND_MS } from '../../../system/time.ts';
import { asAmount, asLabel, fieldsOf } from './fields.ts';
import type { RolloutRecord } from './lines.ts';

const ACCOUNT_LIMIT = 'codex';

/** The quota that one snapshot reports, not yet parsed. */
export interface Limits {
  limitId?: string;
  json: string;
  time: number;
}

export function limitsIn({ payload: { rate_limits: limits }, time }: RolloutRecord): Limits | undefined {
  const json = typeof limits === 'string' ? limits : JSON.stringify(limits ?? null);
  return json.includes('"used_percent"') ? { limitId: json.match(/"limit_id":"([^"]*)"/)?.[1], json, time } : undefined;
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
