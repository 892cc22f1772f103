// Sums the days that new lines of the log can reach: without DuckDB where that gives the same, and otherwise with it.

import { SUBAGENT_REACH_MS } from '../../log/request.ts';
import { DAY_MS, localDay, WEEK_MS } from '../../system/time.ts';
import type { Pricing } from '../cost/pricing.ts';
import type { LogFiles } from '../tables/log-files.ts';
import { filesNeededFor, type IndexedFile, indexLog } from '../tables/log-index.ts';
import { DAY_SUM_KEYS, type DaySum, sumBy, sumsIn } from '../usage.ts';
import type { WindowOptions } from '../window.ts';
import { HEAD_START_MS, itemisedUses } from './itemised.ts';
import { RecentLog, startOf } from './recent-log.ts';

export type SumOptions = Pick<WindowOptions, 'unstored' | 'onProgress'>;

/** Further back, DuckDB and its monthly caches are faster. */
const RECENT_MS = 5 * WEEK_MS;

const earliest = (times: number[]): number => times.reduce((first, time) => Math.min(first, time), Infinity);
const beginningOf = (files: IndexedFile[]): number =>
  earliest(files.flatMap(({ spans }) => spans.map(({ from }) => from)));

/** When the earliest turn began that has a row or a request in these files, or can be merged with one that has. */
function reachOf(grown: string[], files: IndexedFile[], log: RecentLog, end: number): number {
  const hasGrown = ({ path }: { path: string }): boolean => grown.includes(path);
  const days = log.requestFiles.flatMap((file) => (hasGrown(file) ? Date.parse(file.day) : []));
  const first = Math.min(beginningOf(files.filter(hasGrown)), ...days);
  const near = filesNeededFor(files, { from: first - SUBAGENT_REACH_MS, to: Infinity });
  const rows = end - first < RECENT_MS ? log.rowsIn(near) : undefined;
  const entries = rows && log.entriesSince(first)?.flat();
  if (!rows || !entries) return Math.min(first, beginningOf(near)) - HEAD_START_MS;

  const late = rows.filter(({ ts }) => Date.parse(ts) >= first - HEAD_START_MS);
  const ids = new Set([
    ...late.flatMap(({ turnId, toolUseId }) => [turnId, toolUseId]),
    ...entries.map(({ turnId }) => turnId),
  ]);
  ids.delete(undefined);
  const related = rows.filter(({ turnId, toolUseId }) => ids.has(turnId) || ids.has(toolUseId));
  return Math.min(first, earliest([...late, ...related].map(startOf)) - HEAD_START_MS);
}

async function askDuckDb(from: number, end: number, options: SumOptions): Promise<DaySum[]> {
  const { withWindow } = await import('../window.ts');
  // A clock that was ahead leaves uses in the future, and no file will change when their day comes.
  const until = Math.max(Date.now(), end);
  const loadFrom = from - SUBAGENT_REACH_MS;
  return withWindow({ ...options, until, days: (until - from) / DAY_MS, loadFrom }, (window) =>
    sumsIn(window.with({ from }), DAY_SUM_KEYS),
  );
}

/** The sums from `fromDay` on. Without the paths of the files that have grown, that is all of them. */
export async function sumAgain(
  { turns, requests, grown }: LogFiles & { grown?: string[] },
  pricing: Pricing,
  options: SumOptions,
): Promise<{ fromDay: string; fresh: DaySum[] }> {
  const files = indexLog(turns, options.onProgress);
  const log = new RecentLog(requests);
  const firstDays = requests.map(({ day }) => Date.parse(day));
  const end = Math.max(
    ...files.flatMap(({ spans }) => spans.map(({ to }) => to)),
    ...firstDays.map((day) => day + DAY_MS),
  );
  const reach = grown
    ? reachOf(grown, files, log, end)
    : options.unstored
      ? 0
      : earliest([beginningOf(files), ...firstDays]);
  if (reach === Infinity) return { fromDay: '', fresh: [] };
  const from = Math.max(0, new Date(reach).setHours(0, 0, 0, 0));
  const uses = end - from < RECENT_MS && !options.unstored ? itemisedUses(log, files, from, pricing) : undefined;
  const fresh = sumBy(uses ?? (await askDuckDb(from, end, options)), DAY_SUM_KEYS);
  return { fromDay: grown ? localDay(from) : '', fresh };
}
