export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;
export const WEEK_MS = 7 * DAY_MS;

const UNIT_MS: Record<string, number> = { s: SECOND_MS, m: MINUTE_MS, h: HOUR_MS, d: DAY_MS, w: WEEK_MS };

/** "90s", "30m", "12h", "30d" or "2w", in milliseconds. */
export function parseDuration(text: string): number | undefined {
  const [, amount, unit = ''] = text.trim().match(/^(\d{1,5}(?:\.\d+)?) ?([smhdw])$/i) ?? [];
  const unitMs = UNIT_MS[unit.toLowerCase()];
  return unitMs && Math.round(Number(amount) * unitMs);
}

export function formatDuration(ms: number): string {
  if (ms < SECOND_MS) return `${Math.round(ms)}ms`;
  if (ms < 90 * SECOND_MS) return `${Math.round(ms / SECOND_MS)}s`;
  if (ms < 90 * MINUTE_MS) return `${Math.round(ms / MINUTE_MS)}m`;
  if (ms < 2 * DAY_MS) return `${Number((ms / HOUR_MS).toFixed(1))}h`;
  return `${Math.round(ms / DAY_MS)}d`;
}

export function timeAgo(time: number): string {
  return `${formatDuration(Math.max(SECOND_MS, Date.now() - time))} ago`;
}

export function isoTime(time: number | Date = Date.now()): string {
  return new Date(time).toISOString();
}

export function utcDay(time: number | string | Date): string {
  return new Date(time).toISOString().slice(0, 10);
}

/** A time that can be part of a file name on every system. */
export function timeInFileName(time: number | Date = Date.now()): string {
  return isoTime(time).replace(/[:.]/g, '-');
}

/**
 * The monotonic clock, for deadlines and durations. All processes of a machine share it, setting the time of day does
 * not move it, and it starts anew at each boot.
 */
export function steadyNow(): number {
  return Number(process.hrtime.bigint() / 1_000_000n);
}

/** Polls until `look` gives a truthy value or `ms` have passed, and returns its last value. */
export async function pollUntil<T>(look: () => T | Promise<T>, ms: number): Promise<T> {
  for (const end = steadyNow() + ms; ; await new Promise((resolve) => setTimeout(resolve, 50))) {
    const seen = await look();
    if (seen || steadyNow() > end) return seen;
  }
}

/** Whether a stored time is at most `ms` ago. One in the future is from a wrong clock, and is not. */
export function isRecent(time: number, ms: number): boolean {
  const age = Date.now() - time;
  return age >= 0 && age < ms;
}

/** In milliseconds, with both ends included. */
export interface Span {
  from: number;
  to: number;
}

export const overlaps = (a: Span, b: Span): boolean => a.from <= b.to && b.from <= a.to;

export const startOfUtcDay = (time: number): number => time - (time % DAY_MS);

/** The date on the user's own calendar. */
export function localDay(time: number | string | Date): string {
  const date = new Date(time);
  return utcDay(date.getTime() - date.getTimezoneOffset() * MINUTE_MS);
}

/** When a version 7 UUID was made, as Codex's thread and turn ids are. */
export function timeOfId(id: string): number | undefined {
  const [, high, low] = id.match(/^([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f]{3}-[0-9a-f-]{17}$/) ?? [];
  return high === undefined ? undefined : Number.parseInt(`${high}${low}`, 16);
}
