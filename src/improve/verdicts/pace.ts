// When a verdict will have its threads, at the pace at which the user starts them.

import type { Window } from '../../analyze/window.ts';
import { DAY_MS, isoTime, WEEK_MS } from '../../system/time.ts';
import type { Reach } from './reach.ts';
import { reachedTurns, scopeCondition } from './sample.ts';

export const PACE_DAYS = 28;

/** `needs` is the number of threads still missing. Undefined when no thread that it could reach has begun lately. */
export async function expectedEnd(
  { sql, until }: Pick<Window, 'sql' | 'until'>,
  reach: Reach,
  needs: number,
): Promise<string | undefined> {
  if (needs === 0) return undefined;
  const [recent] = await sql<{ threads: number; firstMs: number | null }>(
    `SELECT count(DISTINCT unit) AS threads, epoch_ms(min(ts)) AS firstMs
     FROM (${reachedTurns(reach, until - PACE_DAYS * DAY_MS, until)})
     WHERE ${scopeCondition(reach)} AND (${reach.isGated} OR origin = 'tandem')`,
  );
  if (!recent?.firstMs) return undefined;
  // One busy afternoon is not a pace, so the threads are spread over a week at least.
  return isoTime(until + (needs * Math.max(until - recent.firstMs, WEEK_MS)) / recent.threads);
}
