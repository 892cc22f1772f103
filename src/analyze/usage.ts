// Where all of the window's use went, delegated or direct, for both agents.

import { groupBy, sumOver } from '../system/groups.ts';
import { compareText } from '../system/text.ts';
import type { AgentName } from '../system/vocabulary.ts';
import { COUNT_OF, ESTIMATED_USD, KINDS, type Kind, sumOfUsd } from './cost/kinds.ts';
import { sqlLocalDay } from './tables/database.ts';
import type { Window } from './window.ts';

const SHOWN_THREADS = 10;

export interface Amount {
  /** A turn whose history is gone has tokens and no requests. */
  requests: number;
  tokens: number;
  /** At API prices. */
  costUsd: number;
  /** The part of the cost for which the price or the tokens are estimated. */
  estimatedUsd: number;
  /** The tokens whose price is estimated. */
  unpricedTokens: number;
}

/** An amount with its share. Not a row of the table `uses`, which is one priced request or turn. */
export interface Use extends Amount {
  /** Of the whole cost, from 0 to 1. */
  share: number;
}

export interface CostlyThread extends Use {
  threadId: string;
  agent: AgentName;
  project: string | null;
  lastUsedAt: string;
}

/** Each breakdown has the largest share first, but days are in order. A null name is unknown. */
export interface UsageFigures {
  total: Use;
  agents: (Use & { agent: AgentName })[];
  origins: (Use & { origin: 'delegated' | 'direct' })[];
  kinds: (Pick<Use, 'tokens' | 'costUsd' | 'share'> & { kind: Kind })[];
  projects: (Use & { project: string | null })[];
  models: (Use & { model: string | null })[];
  /** Only the use whose branch is known. */
  branches: (Use & { project: string | null; branch: string | null })[];
  efforts: (Use & { effort: string | null })[];
  roles: (Use & { role: string | null })[];
  /** A name in parentheses is another cause than a tool's output. */
  tools?: (Use & { tool: string | null })[];
  /** Only in a report on exports. */
  people?: (Use & { person: string | null })[];
  /** What has only an estimated price, the costliest first: `MODEL`, or `MODEL:TIER` for another tier than the standard. */
  unpriced: string[];
  /** In the user's own time zone. */
  days: (Use & { day: string; agents: (Use & { agent: AgentName })[] })[];
  threads: CostlyThread[];
}

/** The dimensions that the table `uses` can be grouped by. A null is unknown. */
interface Traits {
  /** In the user's own time zone. */
  day: string;
  agent: AgentName;
  origin: 'delegated' | 'direct';
  project: string | null;
  branch: string | null;
  model: string | null;
  serviceTier: string | null;
  effort: string | null;
  role: string | null;
  thread: string | null;
  /** Only exports name one. */
  person: string | null;
}
export type Trait = keyof Traits;

/** One row of a GROUP BY over these dimensions. */
export type Sum<Key extends Trait> = Pick<Traits, Key> & Amount;

export const DAY_SUM_KEYS = ['day', 'agent', 'project', 'model'] as const;
export type DaySum = Sum<(typeof DAY_SUM_KEYS)[number]>;

/** The SQL columns of an `Amount`, over uses. */
export const AMOUNT_COLUMNS = `sum(requests) AS requests, sum(inputTokens + outputTokens) AS tokens, ${sumOfUsd('costUsd')} AS costUsd,
  ${sumOfUsd(ESTIMATED_USD)} AS estimatedUsd,
  sum(CASE WHEN isUnpriced THEN inputTokens + outputTokens ELSE 0 END) AS unpricedTokens`;

const KIND_COLUMNS = KINDS.map(
  (kind) => `sum(${COUNT_OF[kind]}) AS ${kind}Count, ${sumOfUsd(`${COUNT_OF[kind]} * ${kind}Rate`)} AS ${kind}Usd`,
);

/** The SQL for each of these traits, over uses or requests. */
export function traitValues({ from, until }: Window, keys: readonly Trait[], own?: Extras['values']): string[] {
  const values: Partial<Record<Trait, string>> = {
    day: keys.includes('day') ? sqlLocalDay({ from, to: until }) : undefined,
    origin: `if(origin <> 'direct', 'delegated', 'direct')`,
    thread: 'threadId',
    ...own,
  };
  return keys.map((key) => values[key] ?? key);
}

interface Extras {
  /** Further aggregates. */
  columns?: string[];
  /** Other SQL for a key. */
  values?: Partial<Record<Trait, string>>;
}

function selectSums(window: Window, keys: readonly Trait[], { columns = [], values: own }: Extras): string {
  const values = traitValues(window, keys, own);
  return `
    SELECT * REPLACE (${keys.map((key) => `${key}::VARCHAR AS ${key}`)}) FROM (
      SELECT ${keys.map((key, index) => `${values[index]} AS ${key}`)}, ${[AMOUNT_COLUMNS, ...columns]}
      FROM uses GROUP BY ${keys.map((_, index) => index + 1)}
    )`;
}

/** Groups `uses` by `keys`. */
export function sumsIn<Key extends Trait, More = unknown>(
  window: Window,
  keys: readonly Key[],
  extras: Extras = {},
): Promise<(Sum<Key> & More)[]> {
  return window.sql(`${selectSums(window, keys, extras)} ORDER BY ALL`);
}

/** The threads are ranked first, by a hash that takes less memory than an id, so that only the few costliest are described. */
async function costliestThreads({ sql }: Window): Promise<Omit<CostlyThread, 'share'>[]> {
  const ranked = await sql<{ thread: string }>(`
    SELECT thread::VARCHAR AS thread FROM (
      SELECT hash(threadId) AS thread FROM uses WHERE threadId IS NOT NULL GROUP BY thread
      ORDER BY ${sumOfUsd('costUsd')} DESC, thread LIMIT ${SHOWN_THREADS}
    )`);
  if (ranked.length === 0) return [];
  return sql(`
    SELECT threadId, min(agent) AS agent, arg_max(project, (ts, project)) AS project,
      strftime(max(ts), '%Y-%m-%dT%H:%M:%S.%gZ') AS lastUsedAt, ${AMOUNT_COLUMNS}
    FROM uses WHERE list_contains([${ranked.map(({ thread }) => thread)}]::UBIGINT[], hash(threadId))
    GROUP BY threadId ORDER BY threadId`);
}

const sumOfDollars = <T>(items: T[], usd: (item: T) => number): number => Math.round(sumOver(items, usd) * 1e9) / 1e9;
const byShare = <T extends { share: number }>(rows: T[]): T[] => rows.sort((a, b) => b.share - a.share);

export const addUp = (parts: Amount[]): Amount => ({
  requests: sumOver(parts, ({ requests }) => requests),
  tokens: sumOver(parts, ({ tokens }) => tokens),
  costUsd: sumOfDollars(parts, ({ costUsd }) => costUsd),
  estimatedUsd: sumOfDollars(parts, ({ estimatedUsd }) => estimatedUsd),
  unpricedTokens: sumOver(parts, ({ unpricedTokens }) => unpricedTokens),
});

/** One sum for each combination of the keys' values. */
export function sumBy<Part extends Amount, Key extends keyof Part>(
  parts: Part[],
  keys: readonly Key[],
): (Pick<Part, Key> & Amount)[] {
  const groups = groupBy(parts, (part) => JSON.stringify(keys.map((key) => part[key])));
  return [...groups.values()].map((own) => ({
    ...(Object.fromEntries(keys.map((key) => [key, own[0]?.[key]])) as Pick<Part, Key>),
    ...addUp(own),
  }));
}

export const shareIn = (whole: Amount, usd: number): number => Number((usd / whole.costUsd || 0).toFixed(6));

/** The largest share first. */
export function sharesBy<Part extends Amount, Key extends keyof Part>(
  keys: Key | Key[],
  parts: Part[],
  whole: Amount,
): (Pick<Part, Key> & Use)[] {
  const rows = sumBy(parts, Array.isArray(keys) ? keys : [keys]);
  return byShare(rows.map((row) => ({ ...row, share: shareIn(whole, row.costUsd) })));
}

/** The report's keys, in groups. A large team has too many combinations of them all to hand over. */
const GROUPS = {
  general: ['agent', 'origin', 'model', 'serviceTier', 'effort', 'role', 'person'],
  places: ['project', 'branch'],
  days: ['day', 'agent'],
} as const;
type Group = keyof typeof GROUPS;
type ReportKey = (typeof GROUPS)[Group][number];
type ReportSum = Sum<ReportKey> & Record<`${Kind}${'Count' | 'Usd'}`, number>;

/** One pass over the uses serves every group. The keys of the other groups are null. */
async function sumsByGroup(window: Window): Promise<Record<Group, ReportSum[]>> {
  const keys = [...new Set(Object.values(GROUPS).flat())];
  const counts = ['requests', 'tokens', 'unpricedTokens', ...KINDS.map((kind) => `${kind}Count`)];
  const amounts = ['costUsd', 'estimatedUsd', ...KINDS.map((kind) => `${kind}Usd`)];
  const rows = await window.sql<ReportSum & { part: Group }>(`
    SELECT CASE WHEN grouping(day) = 0 THEN 'days' WHEN grouping(project) = 0 THEN 'places' ELSE 'general' END AS part,
      ${keys}, ${counts.map((name) => `sum(${name}) AS ${name}`)}, ${amounts.map((name) => `${sumOfUsd(name)} AS ${name}`)}
    FROM (${selectSums(window, keys, { columns: KIND_COLUMNS })})
    GROUP BY GROUPING SETS (${Object.values(GROUPS).map((own) => `(${own})`)}) ORDER BY ${keys}`);
  const of = (group: Group): ReportSum[] => rows.filter(({ part }) => part === group);
  return { general: of('general'), places: of('places'), days: of('days') };
}

export async function usageIn(window: Window): Promise<UsageFigures> {
  const { general: sums, places, days } = await sumsByGroup(window);
  const whole = addUp(sums);
  const shareOf = (usd: number): number => shareIn(whole, usd);
  const withShare = <Part extends Amount>(part: Part): Part & Use => ({ ...part, share: shareOf(part.costUsd) });
  const by = <Key extends ReportKey>(key: Key, parts: Sum<ReportKey>[] = sums): (Pick<Sum<ReportKey>, Key> & Use)[] =>
    sharesBy(key, parts, whole);

  const kinds = KINDS.flatMap((kind) => {
    const [count, costUsd] = [
      sumOver(sums, (part) => part[`${kind}Count`]),
      sumOfDollars(sums, (part) => part[`${kind}Usd`]),
    ];
    return count > 0 ? { kind, tokens: kind === 'webSearch' ? 0 : count, costUsd, share: shareOf(costUsd) } : [];
  });
  const unpriced = sums
    .filter(({ model, unpricedTokens }) => model !== null && unpricedTokens > 0)
    .map((part) => ({ ...part, model: [part.model, part.serviceTier].filter(Boolean).join(':') }));
  const threads = sums.length > 0 ? await costliestThreads(window) : [];
  return {
    total: withShare(whole),
    agents: by('agent'),
    origins: by('origin'),
    kinds: byShare(kinds),
    projects: by('project', places),
    models: by('model'),
    branches: sharesBy(
      ['project', 'branch'],
      places.filter(({ branch }) => branch !== null),
      whole,
    ),
    efforts: by('effort'),
    roles: by('role'),
    people: sums.some(({ person }) => person !== null) ? by('person') : undefined,
    unpriced: by('model', unpriced).map(({ model }) => String(model)),
    days: [...groupBy(days, ({ day }) => day)]
      .map(([day, parts]) => ({ day, ...withShare(addUp(parts)), agents: by('agent', parts) }))
      .sort((a, b) => compareText(a.day, b.day)),
    threads: byShare(threads.map(withShare)),
  };
}
