// Where all of the window's use went, delegated or direct, for both agents.

import { groupBy } from '../system/groups.ts';
import type { AgentName } from '../system/vocabulary.ts';
import type { Kind } from './cost/kinds.ts';
import { COST_USD, charged, KINDS, sumOfUsd, TOKENS_OF, WEIGHT, weighted } from './cost/kinds.ts';
import { type AgentSpending, spendingIn, sqlEstimatedUsd, sqlUsdPerWeight } from './spending.ts';
import type { Window } from './window.ts';

const SHOWN_THREADS = 10;

export interface Use {
  /** A turn whose history is gone has tokens and no requests. */
  requests: number;
  tokens: number;
  /** At API prices, of the tokens that have a price. Null when none has. */
  costUsd: number | null;
  unpricedTokens: number;
  /** Of the whole cost, from 0 to 1. Unpriced tokens count by their weight, at their agent's average price. */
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
  kinds: (Omit<Use, 'requests' | 'unpricedTokens'> & { kind: Kind })[];
  projects: (Use & { project: string | null })[];
  models: (Use & { model: string | null })[];
  /** What lacks a price, the largest first: `MODEL`, or `MODEL:TIER` for a tier other than the standard one. */
  unpriced: string[];
  /** In the user's own time zone. */
  days: (Use & { day: string; agents: (Use & { agent: AgentName })[] })[];
  threads: CostlyThread[];
}

interface Part extends Omit<Use, 'share'> {
  agent: AgentName;
  /** With the unpriced tokens at their agent's average price. */
  estimate: number;
}

interface Group extends Part {
  dimension: string;
  name: string | null;
}

type Kinds = Record<Kind, Pick<Part, 'tokens' | 'costUsd' | 'estimate'>>;

const DIMENSIONS = ['delegated', 'project', 'model', 'day'];

const withCosts = (uses: string, spending: AgentSpending[]): string =>
  `(SELECT *, ${COST_USD} AS usd, ${sqlUsdPerWeight(spending)} AS usdPerWeight FROM ${uses})`;

const SUMS = `sum(requests) AS requests, sum(inputTokens + outputTokens) AS tokens, ${sumOfUsd('usd')} AS costUsd,
  coalesce(sum(inputTokens + outputTokens) FILTER (usd IS NULL), 0) AS unpricedTokens,
  sum(coalesce(usd, ${WEIGHT} * usdPerWeight)) AS estimate`;

function selectKinds(sums: string): string {
  const figuresOf = (kind: Kind): string => {
    const usd = `CASE WHEN usd IS NOT NULL THEN ${charged(kind)} / 1e6 END`;
    const estimate = `sum(coalesce(${usd}, ${weighted(kind)} * usdPerWeight))`;
    return `{tokens: sum(${TOKENS_OF[kind]}), costUsd: ${sumOfUsd(usd)}, estimate: ${estimate}} AS ${kind}`;
  };
  return `SELECT ${KINDS.map(figuresOf)} FROM ${sums}`;
}

const selectGroups = (sums: string): string => `
  SELECT CASE ${DIMENSIONS.map((name) => `WHEN grouping(${name}) = 0 THEN '${name}'`).join(' ')} END AS dimension,
    coalesce(delegated, project, model, day::VARCHAR) AS name, agent, ${SUMS}
  FROM (SELECT *, CASE WHEN isDelegated THEN 'delegated' ELSE 'direct' END AS delegated FROM ${sums})
  GROUP BY GROUPING SETS (${DIMENSIONS.map((name) => `(agent, ${name})`)}) ORDER BY name, agent`;

const SELECT_UNPRICED = `
  SELECT concat_ws(':', model, serviceTier) AS name FROM use_sums WHERE lacksPrice AND model IS NOT NULL
  GROUP BY name ORDER BY sum(${WEIGHT}) DESC, name`;

/** The threads are ranked first, by a hash that takes less memory than an id, so that only the few costliest are described. */
async function costliestThreads(
  { sql }: Window,
  spending: AgentSpending[],
): Promise<(Part & Omit<CostlyThread, keyof Use>)[]> {
  const ranked = await sql<{ thread: string }>(`
    SELECT thread::VARCHAR AS thread FROM (
      SELECT hash(threadId) AS thread FROM uses WHERE threadId IS NOT NULL GROUP BY thread
      ORDER BY ${sumOfUsd(sqlEstimatedUsd(spending))} DESC, thread LIMIT ${SHOWN_THREADS}
    )`);
  if (ranked.length === 0) return [];
  return sql(`
    SELECT threadId, min(agent) AS agent, arg_max(project, (ts, project)) AS project,
      strftime(max(ts), '%Y-%m-%dT%H:%M:%S.%gZ') AS lastUsedAt, ${SUMS}
    FROM ${withCosts('uses', spending)} WHERE list_contains([${ranked.map(({ thread }) => thread)}]::UBIGINT[], hash(threadId))
    GROUP BY threadId ORDER BY threadId`);
}

const sum = <T>(items: T[], figure: (item: T) => number | null): number =>
  items.reduce((all, item) => all + (figure(item) ?? 0), 0);
const inBillionths = (usd: number): number => Math.round(usd * 1e9) / 1e9;
const byShare = <T extends { share: number }>(rows: T[]): T[] => rows.sort((a, b) => b.share - a.share);

export async function usageIn(window: Window): Promise<UsageFigures> {
  const { sql } = window;
  const spending = await spendingIn(sql, 'use_sums');
  const sums = withCosts('use_sums', spending);
  const groups = groupBy(await sql<Group>(selectGroups(sums)), ({ dimension }) => dimension);
  const all = groups.get('delegated') ?? [];
  const whole = sum(all, ({ estimate }) => estimate);
  const shareOf = (usd: number): number => Number((usd / whole || 0).toFixed(6));
  const useOf = (parts: Omit<Part, 'agent'>[]): Use => ({
    requests: sum(parts, ({ requests }) => requests),
    tokens: sum(parts, ({ tokens }) => tokens),
    costUsd: parts.some(({ costUsd }) => costUsd !== null) ? inBillionths(sum(parts, ({ costUsd }) => costUsd)) : null,
    unpricedTokens: sum(parts, ({ unpricedTokens }) => unpricedTokens),
    share: shareOf(sum(parts, ({ estimate }) => estimate)),
  });
  const named = (dimension: string): [string | null, Group[]][] => [
    ...groupBy(groups.get(dimension) ?? [], ({ name }) => name),
  ];
  const byAgent = (parts: Part[]): UsageFigures['agents'] =>
    byShare([...groupBy(parts, ({ agent }) => agent)].map(([agent, own]) => ({ agent, ...useOf(own) })));

  const total = useOf(all);
  const [figures] = await sql<Kinds>(selectKinds(sums));
  const kinds = KINDS.flatMap((kind) => {
    const { tokens, costUsd, estimate } = (figures as Kinds)[kind];
    return tokens > 0 ? { kind, tokens, costUsd, share: shareOf(estimate) } : [];
  });
  const unpriced = total.unpricedTokens > 0 ? await sql<{ name: string }>(SELECT_UNPRICED) : [];
  const threads = await costliestThreads(window, spending);
  return {
    total,
    agents: byAgent(all),
    origins: byShare(
      named('delegated').map(([name, parts]) => ({ origin: name === 'direct' ? name : 'delegated', ...useOf(parts) })),
    ),
    kinds: byShare(kinds),
    projects: byShare(named('project').map(([project, parts]) => ({ project, ...useOf(parts) }))),
    models: byShare(named('model').map(([model, parts]) => ({ model, ...useOf(parts) }))),
    unpriced: unpriced.map(({ name }) => name),
    days: named('day').map(([day, parts]) => ({ day: String(day), ...useOf(parts), agents: byAgent(parts) })),
    threads: byShare(
      threads.map(({ threadId, agent, project, lastUsedAt, ...sums }) => ({
        threadId,
        agent,
        project,
        lastUsedAt,
        ...useOf([sums]),
      })),
    ),
  };
}
