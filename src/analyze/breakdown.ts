// The table of `tandem usage`: all use, or a window of it, by one or two keys.

import type { Settings } from '../config/settings.ts';
import { compareText } from '../system/text.ts';
import { DAY_MS, localDay, utcDay } from '../system/time.ts';
import { AGENTS, type AgentName } from '../system/vocabulary.ts';
import { dailySums } from './daily/sums.ts';
import type { ToolSum } from './threads/tools.ts';
import { addUp, DAY_SUM_KEYS, type Sum, shareIn, sumBy, sumsIn, type Trait, type Use } from './usage.ts';
import type { WindowOptions } from './window.ts';

/** A week is named by its Monday. */
export const weekOf = (day: string): string => utcDay(Date.parse(day) - ((new Date(day).getUTCDay() + 6) % 7) * DAY_MS);
export const monthOf = (day: string): string => day.slice(0, 7);

/** The trait of a use that each key goes by. */
const KEYS = {
  day: 'day',
  week: 'day',
  month: 'day',
  agent: 'agent',
  project: 'project',
  branch: 'branch',
  model: 'model',
  effort: 'effort',
  role: 'role',
  // It divides each use, so any trait will do.
  tool: 'agent',
  thread: 'thread',
  person: 'person',
} satisfies Record<string, Trait>;
export type Key = keyof typeof KEYS;
export const KEY_NAMES = Object.keys(KEYS) as Key[];

/** The monthly list prices in dollars. Where a plan has several sizes, that of the smallest. */
const PLAN_PRICES: Record<AgentName, Record<string, number>> = {
  claude: { pro: 20, max: 100, team: 25 },
  codex: { plus: 20, pro: 200, team: 25 },
};

/** What a month's use of an agent would have cost at API prices, beside what its plan costs. */
export interface PlanMonth extends Pick<Use, 'costUsd' | 'estimatedUsd'> {
  month: string;
  agent: AgentName;
  plan: string | null;
  priceUsd: number;
}

export interface Breakdown {
  by: Key[];
  /** Periods are in order, and everything else has the largest share first. A null key is unknown. */
  rows: (Partial<Record<Key, string | null>> & Use)[];
  total: Use;
  /** Only in a breakdown by month, for the months in which no use is left out. */
  plans?: PlanMonth[];
}

export function planMonths(sums: Sum<'day' | 'agent'>[], { subscription }: Settings): PlanMonth[] {
  const months = sumBy(
    sums.map((sum) => ({ ...sum, month: monthOf(sum.day) })),
    ['month', 'agent'],
  );
  return AGENTS.flatMap((agent) => {
    const plan = subscription[agent] ?? null;
    const priceUsd = subscription[`${agent}Price`] ?? PLAN_PRICES[agent][plan ?? ''];
    const own = months.filter((month) => month.agent === agent);
    return priceUsd
      ? own.map(({ month, costUsd, estimatedUsd }) => ({ month, agent, plan, priceUsd, costUsd, estimatedUsd }))
      : [];
  }).sort((a, b) => compareText(a.month, b.month));
}

/** From the daily sums where they tell enough, and otherwise from DuckDB. Only the asked traits are there. */
async function sumsFor(traits: Trait[], from: number, options: WindowOptions): Promise<Sum<Trait>[]> {
  const { until, project, skill, agent, exports } = options;
  const isDaily = traits.every((trait) => DAY_SUM_KEYS.some((key) => key === trait));
  if (isDaily && (until ?? project ?? skill ?? exports) === undefined) {
    const [sums, firstDay, today] = [await dailySums(options), localDay(from), localDay(Date.now())];
    // A window begins in the middle of a day, which the sums cannot divide.
    if (!sums.some(({ day }) => day === firstDay))
      return sums.filter(
        (sum) => sum.day > firstDay && sum.day <= today && sum.agent === (agent ?? sum.agent),
      ) as Sum<Trait>[];
  }
  const { withWindow } = await import('./window.ts');
  return withWindow({ ...options, days: options.days ?? Infinity }, (window) => sumsIn(window, traits));
}

/** A thread's cost is divided from its first request on, however long ago that was. */
async function toolSumsFor(traits: Trait[], options: WindowOptions): Promise<ToolSum<Trait>[]> {
  const [{ withWindow }, { toolSumsIn }] = await Promise.all([import('./window.ts'), import('./threads/tools.ts')]);
  return withWindow({ ...options, days: options.days ?? Infinity, loadFrom: 0 }, (window) =>
    toolSumsIn(window, traits),
  );
}

/** Without `days`, it is of all time. */
export async function breakDown(by: Key[], options: WindowOptions, settings: Settings): Promise<Breakdown> {
  const { days = Infinity, until = Date.now(), project, skill, exports } = options;
  const from = Math.max(0, until - days * DAY_MS);
  const hasPlans = by.includes('month') && (project ?? skill ?? exports) === undefined;
  const traits = [...new Set<Trait>(['agent', ...by.map((key) => KEYS[key])])];
  const sums: (Sum<Trait> & { tool?: string | null })[] = by.includes('tool')
    ? await toolSumsFor(traits, options)
    : await sumsFor(traits, from, options);
  const total = addUp(sums);
  const periods = by.filter((key) => KEYS[key] === 'day');
  const keyed = sums.map((sum) => ({ ...sum, week: sum.day && weekOf(sum.day), month: sum.day && monthOf(sum.day) }));
  const rows = sumBy(keyed, by).map((row) => ({ ...row, share: shareIn(total, row.costUsd) }));
  rows.sort(
    (a, b) => periods.map((key) => compareText(String(a[key]), String(b[key]))).find(Boolean) ?? b.costUsd - a.costUsd,
  );
  return {
    by,
    rows,
    total: { ...total, share: shareIn(total, total.costUsd) },
    plans: hasPlans ? planMonths(sums, settings).filter(({ month }) => month > monthOf(localDay(from))) : undefined,
  };
}
