// All use, summed by local day, agent, project and model. Only the days that a change of the log can reach are summed again.

import { statSync } from 'node:fs';
import { basename } from 'node:path';
import * as z from 'zod/mini';
import { listLogFiles, listRequestFiles } from '../../log/store.ts';
import { Cache } from '../../system/cache.ts';
import { stampOf } from '../../system/files.ts';
import { localDay } from '../../system/time.ts';
import { loadPricing } from '../cost/pricing.ts';
import { addUp, type DaySum } from '../usage.ts';
import { todayCache } from './today.ts';
import type { SumOptions } from './update.ts';

/** By the name of each file of turns or requests. */
type Sources = Record<string, [bytes: number, stamp: string]>;

interface Summed {
  terms: string;
  sources: Sources;
  sums: DaySum[];
}

const cache = new Cache('daily-sums', z.custom<Summed>());

/** Its name would take `Intl` long to load. A date's text has the offset and the zone's name, in summer and in winter. */
const timeZone = (): string[] => [process.env.TZ ?? '', ...[0, 6].map((month) => String(new Date(2026, month)))];

function listSources(): Sources {
  const described = [...listLogFiles(), ...listRequestFiles()].map(({ path }) => {
    const stats = statSync(path);
    return [basename(path), [stats.size, stampOf(stats)]];
  });
  return Object.fromEntries(described);
}

/** The names of the files that are new or longer. Undefined if one changed in any other way, which can reach any day. */
function grownSince(before: Sources, now: Sources): string[] | undefined {
  const changed = Object.keys({ ...before, ...now }).filter((name) => before[name]?.[1] !== now[name]?.[1]);
  return changed.every((name) => (now[name]?.[0] ?? -1) > (before[name]?.[0] ?? -1)) ? changed : undefined;
}

/** It also brings `costToday` up to date. */
export async function dailySums({ unstored, onProgress }: SumOptions = {}): Promise<DaySum[]> {
  const summedAt = Date.now();
  // Listed before anything is read, so that a line which arrives meanwhile is news next time.
  const [sources, pricing] = [listSources(), loadPricing()];
  // No day of the cache is valid unless these, and the release with its price list, are the same.
  const terms = JSON.stringify([timeZone(), pricing.terms]);
  const known = unstored ? undefined : cache.read();
  const grown = known?.terms === terms ? grownSince(known.sources, sources) : undefined;
  let sums = known?.sums ?? [];
  if (grown?.length !== 0) {
    const { fromDay, fresh } = await (await import('./update.ts')).sumAgain(grown, pricing, { unstored, onProgress });
    sums = [...sums.filter(({ day }) => day < fromDay), ...fresh];
    if (!unstored) cache.write({ terms, sources, sums });
  }
  const day = localDay(summedAt);
  const { costUsd, estimatedUsd } = addUp(sums.filter((sum) => sum.day === day));
  todayCache.write({ day, costUsd, estimatedUsd, summedAt });
  return sums;
}
