// All use, summed by local day, agent, project and model. Only the days that a change of the log can reach are summed again.

import * as z from 'zod/mini';
import { Cache } from '../../system/cache.ts';
import { localDay } from '../../system/time.ts';
import { loadPricing } from '../cost/pricing.ts';
import { type DayFile, listLog } from '../tables/log-files.ts';
import { addUp, type DaySum } from '../usage.ts';
import { todayCache } from './today.ts';
import type { SumOptions } from './update.ts';

interface Summed {
  terms: string;
  files: Pick<DayFile, 'path' | 'bytes' | 'stamp'>[];
  sums: DaySum[];
}

const cache = new Cache('daily-sums', z.custom<Summed>());

/** Its name would take `Intl` long to load. A date's text has the offset and the zone's name, in summer and in winter. */
const timeZone = (): string[] => [process.env.TZ ?? '', ...[0, 6].map((month) => String(new Date(2026, month)))];

/** The paths of the files that are new or longer. Undefined if one changed in any other way, which can reach any day. */
function grownSince(before: Summed['files'], now: DayFile[]): string[] | undefined {
  const old = new Map(before.map((file) => [file.path, file]));
  const changed = now.filter(({ path, stamp }) => old.get(path)?.stamp !== stamp);
  const isNoneGone = now.filter(({ path }) => old.has(path)).length === old.size;
  const haveGrown = changed.every(({ path, bytes }) => bytes > (old.get(path)?.bytes ?? -1));
  return isNoneGone && haveGrown ? changed.map(({ path }) => path) : undefined;
}

/** It also brings `costToday` up to date. The log is listed before it is read, so a line that arrives meanwhile is news next time. */
export async function dailySums({ unstored, onProgress }: SumOptions = {}, log = listLog()): Promise<DaySum[]> {
  const summedAt = Date.now();
  const [files, pricing] = [[...log.turns, ...log.requests], loadPricing()];
  // No day of the cache is valid unless these, and the release with its price list, are the same.
  const terms = JSON.stringify([timeZone(), pricing.terms]);
  const known = unstored ? undefined : cache.read();
  const grown = known?.terms === terms ? grownSince(known.files, files) : undefined;
  let sums = known?.sums ?? [];
  if (grown?.length !== 0) {
    const { fromDay, fresh } = await (await import('./update.ts')).sumAgain({ ...log, grown }, pricing, {
      unstored,
      onProgress,
    });
    sums = [...sums.filter(({ day }) => day < fromDay), ...fresh];
    if (!unstored) cache.write({ terms, files, sums });
  }
  const day = localDay(summedAt);
  const { costUsd, estimatedUsd } = addUp(sums.filter((sum) => sum.day === day));
  todayCache.write({ day, costUsd, estimatedUsd, summedAt });
  return sums;
}
