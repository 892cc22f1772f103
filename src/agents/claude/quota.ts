// A subscription's usage windows. Claude Code keeps no record of them, so Tandem saves the last reading that it saw.

import * as z from 'zod/mini';
import type { QuotaReading } from '../../log/row.ts';
import { Store } from '../../system/store.ts';
import { isoTime, MINUTE_MS, SECOND_MS } from '../../system/time.ts';
import { lenient } from '../../system/validate.ts';
import { tryWriting } from '../../system/write.ts';
import type { LastQuota } from '../agent.ts';
import { currentAccount } from './account.ts';

const WINDOW_MINUTES = { five_hour: 5 * 60, seven_day: 7 * 24 * 60 };

const text = lenient(z.string());
export const amountSchema = lenient(z.number().check(z.nonnegative()));
/** Claude Code gives times in seconds. This gives milliseconds. */
export const resetSchema = lenient(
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

type WindowReader = (name: string) => { usedPercent?: number; resetsAt?: number };

export function toReadings(windowNamed: WindowReader): QuotaReading[] {
  return Object.entries(WINDOW_MINUTES).flatMap(([name, windowMinutes]) => {
    const { usedPercent, resetsAt } = windowNamed(name);
    if (usedPercent === undefined) return [];
    const reading = { windowMinutes, usedPercent: Math.round(usedPercent * 100) / 100 };
    return resetsAt ? { ...reading, resetsAt: isoTime(resetsAt) } : reading;
  });
}

export function readingsIn(info: RateLimit): QuotaReading[] {
  return toReadings((name) => {
    const { utilization, resetsAt } = info.unifiedWindows?.[name] ?? (info.rateLimitType === name ? info : {});
    return { usedPercent: utilization && utilization * 100, resetsAt };
  });
}

const lastSchema = z.object({
  readAt: z.number(),
  windows: z.array(z.object({ windowMinutes: z.number(), usedPercent: z.number(), resetsAt: z.optional(z.string()) })),
});
const lastReadings = new Store('run/quota', /^[\w-]+$/, lastSchema);
const recordId = (): string => currentAccount().replace(':', '-');

export function keepQuota(quota: LastQuota): void {
  if (quota.windows.length === 0) return;
  const id = recordId();
  const keptAt = lastReadings.read(id)?.readAt ?? 0;
  // A reading from the future was taken before the clock was set back.
  if (quota.readAt >= keptAt || keptAt > Date.now()) tryWriting(() => lastReadings.write(id, quota));
}

export function lastQuota(since = 0): LastQuota | undefined {
  const { readAt = 0, windows } = lastReadings.read(recordId()) ?? {};
  const isOpen = ({ resetsAt, windowMinutes }: QuotaReading): boolean =>
    (resetsAt ? Date.parse(resetsAt) : readAt + windowMinutes * MINUTE_MS) > Date.now();
  return windows && readAt >= since ? { readAt, windows: windows.filter(isOpen) } : undefined;
}
