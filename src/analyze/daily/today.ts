// Today's cost for the status line, which has no time to load the price list or to read the log.

import * as z from 'zod/mini';
import { Cache } from '../../system/cache.ts';
import { localDay } from '../../system/time.ts';

const todaySchema = z.object({
  day: z.string(),
  costUsd: z.number(),
  estimatedUsd: z.number(),
  /** When the log was summed. What was imported later is not counted. */
  summedAt: z.number(),
});

export type Today = z.infer<typeof todaySchema>;

export const todayCache = new Cache('today', todaySchema);

/** Of both agents, as `dailySums` last found it. Undefined if that has not run today. */
export function costToday(): Today | undefined {
  const today = todayCache.read();
  return today?.day === localDay(Date.now()) ? today : undefined;
}
