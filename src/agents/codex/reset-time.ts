import { parse } from 'date-fns/parse';
import { DAY_MS, MINUTE_MS, parseDuration } from '../../system/time.ts';
import type { TurnFacts } from '../agent.ts';

/** Codex prints a local time to the minute, and leaves out the date when it is today's. */
function printedTime(message: string, now: number): number | undefined {
  const text = message.match(/try again at (.+? [AP]M)/i)?.[1] ?? '';
  const time = parse(text, text.includes(',') ? 'MMM do, yyyy h:mm a' : 'h:mm a', now).getTime();
  if (Number.isNaN(time)) return undefined;
  return time < now - MINUTE_MS && !text.includes(',') ? time + DAY_MS : time;
}

function printedWait(message: string): number | undefined {
  const parts = message.match(/try again in (.*)/i)?.[1]?.matchAll(/(\d+(?:\.\d+)?) ?(?!ms)([smhd])/g) ?? [];
  return [...parts].reduce((sum, [, amount, unit]) => sum + (parseDuration(`${amount}${unit}`) ?? 0), 0) || undefined;
}

export function resetTime(message: string, { quota = [] }: TurnFacts, now: number = Date.now()): number | undefined {
  const wait = printedWait(message);
  const spent = quota.flatMap(({ usedPercent, resetsAt }) =>
    usedPercent >= 100 && resetsAt ? Date.parse(resetsAt) : [],
  );
  return printedTime(message, now) ?? (wait && now + wait) ?? (spent.length > 0 ? Math.max(...spent) : undefined);
}
