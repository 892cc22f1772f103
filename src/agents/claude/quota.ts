// A subscription's usage windows. Claude Code keeps no record of them, so Tandem saves the last reading that it saw.

import { checkedReading, endOf, type TimedReading, windowKey } from '../../log/quota.ts';
import type { QuotaReading } from '../../log/row.ts';
import { claudePath } from '../../system/home.ts';
import { isoTime, MINUTE_MS } from '../../system/time.ts';
import { KeptQuota, type KeptReading } from '../kept-quota.ts';
import { providerName } from './account.ts';

const WINDOW_MINUTES = { five_hour: 5 * 60, seven_day: 7 * 24 * 60 };

type WindowReader = (name: string) => { usedPercent?: number; resetsAt?: number };

export function toReadings(windowNamed: WindowReader): QuotaReading[] {
  return Object.entries(WINDOW_MINUTES).flatMap(([name, windowMinutes]) => {
    const { usedPercent, resetsAt } = windowNamed(name);
    if (usedPercent === undefined) return [];
    const reading = { windowMinutes, usedPercent: Math.round(usedPercent * 100) / 100 };
    return resetsAt ? { ...reading, resetsAt: isoTime(resetsAt) } : reading;
  });
}

const kept = (): KeptQuota => new KeptQuota(claudePath(), providerName());

export const claudeReadings = (): TimedReading[] => kept().read()?.readings ?? [];

/** Two readings of one window can differ by a little in their reset. */
const RESET_JITTER_MS = 5 * MINUTE_MS;

/** Within a window use only grows, which orders two readings when their dates cannot. */
function isFurther(reading: TimedReading, than: TimedReading): boolean {
  const laterBy = reading.resetsAt && than.resetsAt ? endOf(reading) - endOf(than) : 0;
  return Math.abs(laterBy) > RESET_JITTER_MS ? laterBy > 0 : reading.usedPercent > than.usedPercent;
}

function replaces(reading: KeptReading, known: KeptReading | undefined): boolean {
  // A reading from the future was taken before the clock was set back.
  if (!known || known.at > Date.now()) return true;
  if (!reading.isUndated && reading.at > known.at) return true;
  return (reading.isUndated || known.isUndated || reading.at === known.at) && isFurther(reading, known);
}

/** `respondedAt` is the time of the response that brought these figures. An idle session repeats them for hours. */
export function keepQuota(windows: QuotaReading[], respondedAt: number | undefined): void {
  const at = Math.min(respondedAt ?? Infinity, Date.now());
  const offered = windows.flatMap((window) => checkedReading(window, at));
  if (offered.length === 0) return;
  const record = kept();
  const known = new Map(record.read()?.readings.map((reading) => [windowKey(reading), reading]));
  const newer = offered
    .map((reading) => ({ ...reading, isUndated: respondedAt === undefined }))
    .filter((reading) => replaces(reading, known.get(windowKey(reading))));
  for (const reading of newer) known.set(windowKey(reading), reading);
  if (newer.length > 0) record.write({ readings: [...known.values()] });
}
