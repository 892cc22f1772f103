import { hash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { ifExists } from '../system/files.ts';
import { compareText } from '../system/text.ts';
import { DAY_MS, isoTime, MINUTE_MS } from '../system/time.ts';
import { AGENT_LABELS, type AgentName } from '../system/vocabulary.ts';
import type { QuotaReading } from './row.ts';

export interface TimedReading extends QuotaReading {
  /** When the reading was taken. */
  at: number;
}

export type AgentReading = TimedReading & { agent: AgentName };

export interface Pace {
  startsAt: number;
  resetsAt: number;
  /** The share of the window over which the pace was taken. A small one says little. */
  observed: number;
  /** What will have been used at the reset, at this pace. */
  projectedPercent: number;
  /** Set if the window runs out before its reset. */
  runsOutAt?: number;
}

/** Extra usage can take a window a little past 100%. Claude Code has been known to send a timestamp in its place. */
const MAX_USED_PERCENT = 200;
const MAX_WINDOW_MINUTES = 366 * 24 * 60;

const isBetween = (value: unknown, min: number, max: number): value is number =>
  typeof value === 'number' && value >= min && value <= max;

/** The reading, if its figures are possible. It is dated by its own record, or else by `time`. */
export function checkedReading(fields: Partial<Record<keyof QuotaReading, unknown>>, time: number): TimedReading[] {
  const { windowMinutes, usedPercent, resetsAt, readAt, limit } = fields;
  if (!isBetween(windowMinutes, 1, MAX_WINDOW_MINUTES) || !isBetween(usedPercent, 0, MAX_USED_PERCENT)) return [];
  const at = Date.parse(String(readAt)) || time;
  const reset = Date.parse(String(resetsAt));
  // A reset further off than the window is long, with a day for a wrong clock, is in another unit.
  const isDue = reset <= at + windowMinutes * MINUTE_MS + DAY_MS;
  const scope = typeof limit === 'string' && limit ? { limit } : {};
  return [{ windowMinutes, usedPercent, ...(isDue && { resetsAt: isoTime(reset) }), ...scope, at }];
}

export const windowKey = ({ limit, windowMinutes }: QuotaReading): string => `${limit} ${windowMinutes}`;

/** When the window ends, or has ended at the latest. */
export const endOf = ({ resetsAt, windowMinutes, at }: TimedReading): number =>
  resetsAt ? Date.parse(resetsAt) : at + windowMinutes * MINUTE_MS;

/** The latest reading of each window, the account's own first and then by length. */
export function latestOfEach(readings: TimedReading[]): TimedReading[] {
  const inOrder = readings.toSorted((a, b) => a.at - b.at || a.usedPercent - b.usedPercent);
  return [...new Map(inOrder.map((reading) => [windowKey(reading), reading])).values()].sort(
    ({ limit: a = '', windowMinutes }, { limit: b = '', ...other }) =>
      compareText(a, b) || windowMinutes - other.windowMinutes,
  );
}

/** "5-hour", "weekly". Codex's `primary` and `secondary` swap between plans, so a window is known by its length. */
export function windowName(minutes: number): string {
  if (minutes === 7 * 24 * 60) return 'weekly';
  if (minutes % (24 * 60) === 0) return `${minutes / (24 * 60)}-day`;
  return minutes % 60 === 0 ? `${minutes / 60}-hour` : `${minutes}-minute`;
}

/** "Codex's weekly quota". */
export function quotaTitle(
  agent: AgentName,
  { windowMinutes, limit }: { windowMinutes: number; limit?: string | null },
): string {
  return `${AGENT_LABELS[agent]}'s ${windowName(windowMinutes)} quota${limit ? ` of ${limit}` : ''}`;
}

/**
 * The pace from the window's start, or from an `earlier` reading in it, until `now`: the time since the reading counts
 * as idle. Undefined when the window has reset, or does not say when it will.
 */
export function paceOf(reading: TimedReading, now: number, earlier?: TimedReading): Pace | undefined {
  const lengthMs = reading.windowMinutes * MINUTE_MS;
  const resetsAt = Date.parse(reading.resetsAt ?? '');
  const startsAt = resetsAt - lengthMs;
  const base = earlier && earlier.at >= startsAt ? earlier : { at: startsAt, usedPercent: 0 };
  if (!(base.at < now && now < resetsAt)) return undefined;
  const percentPerMs = Math.max(0, reading.usedPercent - base.usedPercent) / (now - base.at);
  const projectedPercent = reading.usedPercent + percentPerMs * (resetsAt - now);
  const leftMs = reading.usedPercent >= 100 ? 0 : (100 - reading.usedPercent) / percentPerMs;
  const runsOutAt = now + leftMs < resetsAt ? now + leftMs : undefined;
  return { startsAt, resetsAt, observed: (now - base.at) / lengthMs, projectedPercent, runsOutAt };
}

/** Use comes in bursts, so the pace early in a window says little until much of the quota is gone. */
const FORECAST_FROM = { observed: 0.25, usedPercent: 50 };

/** The pace, once enough of the window has been seen to forecast from it. */
export function forecastOf(reading: TimedReading, now: number): Pace | undefined {
  const pace = paceOf(reading, now);
  return pace && (pace.observed >= FORECAST_FROM.observed || reading.usedPercent >= FORECAST_FROM.usedPercent)
    ? pace
    : undefined;
}

/** An agent keeps one login in each of its homes, and each provider has limits of its own. It names no path. */
export function accountId(home: string, provider: string): string {
  return `${provider}:${hash('sha256', ifExists(() => realpathSync(home)) ?? home).slice(0, 8)}`;
}

/** The latest reading of each window. Of two with the same time, the one that comes later in the list wins. */
export function latestReadings(readings: QuotaReading[]): QuotaReading[] | undefined {
  const inOrder = readings.toSorted((a, b) => Date.parse(a.readAt ?? '1970') - Date.parse(b.readAt ?? '1970'));
  const byWindow = new Map(inOrder.map((reading) => [windowKey(reading), reading]));
  return byWindow.size > 0 ? [...byWindow.values()] : undefined;
}
