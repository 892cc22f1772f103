// Where all of the window's use went, delegated or direct, for both agents.

import { groupBy } from '../system/groups.ts';
import type { AgentName } from '../system/vocabulary.ts';
import type { Kind } from './cost/kinds.ts';
import {
  COST_USD,
  charged,
  KINDS,
  RATE_COLUMNS,
  sumOfUsd,
  TOKEN_COLUMNS,
  TOKENS_OF,
  WEIGHT,
  weighted,
} from './cost/kinds.ts';
import { matching } from './filter.ts';
import { sqlDuring } from './tables/database.ts';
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

type Sums = Omit<Use, 'share'> & { unpricedWeight: number };

interface Group extends Sums {
  dimension: string;
  name: string | null;
  agent: AgentName;
}

type KindRow = { agent: AgentName; isPriced: boolean } & Record<
  Kind,
  { tokens: number; usd: number | null; weight: number }
>;

const DIMENSIONS = ['delegated', 'project', 'model', 'day'];
const COLUMNS = ['ts', 'agent', 'threadId', 'model', 'origin', 'project', ...TOKEN_COLUMNS, ...RATE_COLUMNS];

const createUsage = ({ from, until, filter, localDay }: Window): string => `
  CREATE OR REPLACE VIEW usage AS SELECT *, ${COST_USD} AS usd, ${WEIGHT} AS weight FROM (
    SELECT ${COLUMNS}, day, requests, serviceTier
    FROM request_sums LEFT JOIN (SELECT turnId, origin, skill, project, cwd FROM logged_turns) USING (turnId)
    WHERE day IS NOT NULL AND ${matching(filter)}
    UNION ALL
    SELECT ${COLUMNS}, ${localDay}, 0, NULL FROM remainders
    WHERE inputTokens + outputTokens > 0 AND ${sqlDuring({ from, to: until })} AND ${matching(filter)}
  )`;

const UNPRICED_WEIGHT = 'coalesce(sum(round(weight)) FILTER (usd IS NULL), 0)';
const SUMS = `sum(requests) AS requests, sum(inputTokens + outputTokens) AS tokens, ${sumOfUsd('usd')} AS costUsd,
  coalesce(sum(inputTokens + outputTokens) FILTER (usd IS NULL), 0) AS unpricedTokens, ${UNPRICED_WEIGHT} AS unpricedWeight`;

const SELECT_KINDS = `
  SELECT agent, usd IS NOT NULL AS isPriced, ${KINDS.map(
    (kind) =>
      `{tokens: sum(${TOKENS_OF[kind]}), usd: ${sumOfUsd(`${charged(kind)} / 1e6`)}, weight: sum(round(${weighted(kind)}))} AS ${kind}`,
  )} FROM usage GROUP BY ALL ORDER BY agent, isPriced`;

const SELECT_GROUPS = `
  SELECT CASE ${DIMENSIONS.map((name) => `WHEN grouping(${name}) = 0 THEN '${name}'`).join(' ')} END AS dimension,
    coalesce(delegated, project, model, day::VARCHAR) AS name, agent, ${SUMS}
  FROM (SELECT *, CASE WHEN origin <> 'direct' THEN 'delegated' ELSE 'direct' END AS delegated FROM usage)
  GROUP BY GROUPING SETS (${DIMENSIONS.map((name) => `(agent, ${name})`)}) ORDER BY name, agent`;

const SELECT_UNPRICED = `
  SELECT concat_ws(':', model, serviceTier) AS name FROM usage WHERE usd IS NULL AND model IS NOT NULL
  GROUP BY name ORDER BY sum(round(weight)) DESC, name`;

/** The threads are ranked first, by a hash that takes less memory than an id, so that only the few costliest are described. */
const selectThreads = (rates: Record<AgentName, number>): string => `
  SELECT threadId, min(agent) AS agent, arg_max(project, (ts, project)) AS project,
    strftime(max(ts), '%Y-%m-%dT%H:%M:%S.%gZ') AS lastUsedAt, ${SUMS}
  FROM usage WHERE hash(threadId) IN (
    SELECT hash(threadId) AS thread FROM usage WHERE threadId IS NOT NULL GROUP BY thread
    ORDER BY ${sumOfUsd(`coalesce(usd, weight * CASE agent WHEN 'claude' THEN ${rates.claude} ELSE ${rates.codex} END::DOUBLE)`)}  DESC, thread
    LIMIT ${SHOWN_THREADS}
  ) GROUP BY threadId ORDER BY threadId`;

const sum = <T>(items: T[], figure: (item: T) => number | null): number =>
  items.reduce((all, item) => all + (figure(item) ?? 0), 0);
const inBillionths = (usd: number): number => Math.round(usd * 1e9) / 1e9;
const byShare = <T extends { share: number }>(rows: T[]): T[] => rows.sort((a, b) => b.share - a.share);

/** What a unit of weight cost each agent's priced requests. An agent with none gets the other's rate. */
function ratesOfWeight(rows: KindRow[]): Record<AgentName, number> {
  const rateIn = (some: KindRow[]): number => {
    const parts = some.filter(({ isPriced }) => isPriced).flatMap((row) => KINDS.map((kind) => row[kind]));
    return sum(parts, ({ usd }) => usd) / sum(parts, ({ weight }) => weight);
  };
  // With no price at all, any rate gives the same shares.
  const rateOf = (name: AgentName): number =>
    rateIn(rows.filter(({ agent }) => agent === name)) || rateIn(rows) || 1e-6;
  return { codex: rateOf('codex'), claude: rateOf('claude') };
}

export async function usageIn(window: Window): Promise<UsageFigures> {
  const { sql } = window;
  await sql(createUsage(window));
  const kindRows = await sql<KindRow>(SELECT_KINDS);
  const rates = ratesOfWeight(kindRows);
  const groups = groupBy(kindRows.length > 0 ? await sql<Group>(SELECT_GROUPS) : [], ({ dimension }) => dimension);
  const threads = kindRows.length > 0 ? await sql<Sums & Omit<CostlyThread, keyof Use>>(selectThreads(rates)) : [];

  const unpriced = kindRows.every(({ isPriced }) => isPriced) ? [] : await sql<{ name: string }>(SELECT_UNPRICED);

  type Part = Sums & { agent: AgentName };
  const all = groups.get('delegated') ?? [];
  const estimate = (parts: Part[]): number =>
    sum(parts, (part) => (part.costUsd ?? 0) + part.unpricedWeight * rates[part.agent]);
  const shareOf = (usd: number): number => Number((usd / estimate(all) || 0).toFixed(6));
  const useOf = (parts: Part[]): Use => ({
    requests: sum(parts, ({ requests }) => requests),
    tokens: sum(parts, ({ tokens }) => tokens),
    costUsd: parts.some(({ costUsd }) => costUsd !== null) ? inBillionths(sum(parts, ({ costUsd }) => costUsd)) : null,
    unpricedTokens: sum(parts, ({ unpricedTokens }) => unpricedTokens),
    share: shareOf(estimate(parts)),
  });
  const named = (dimension: string): [string | null, Group[]][] => [
    ...groupBy(groups.get(dimension) ?? [], ({ name }) => name),
  ];
  const byAgent = (parts: Part[]): UsageFigures['agents'] =>
    byShare([...groupBy(parts, ({ agent }) => agent)].map(([agent, own]) => ({ agent, ...useOf(own) })));
  const priced = kindRows.filter(({ isPriced }) => isPriced);
  const kinds = KINDS.map((kind) => ({
    kind,
    tokens: sum(kindRows, (row) => row[kind].tokens),
    costUsd: priced.length > 0 ? inBillionths(sum(priced, (row) => row[kind].usd)) : null,
    share: shareOf(sum(kindRows, (row) => (row.isPriced ? row[kind].usd : row[kind].weight * rates[row.agent]))),
  }));
  return {
    total: useOf(all),
    agents: byAgent(all),
    origins: byShare(
      named('delegated').map(([name, parts]) => ({ origin: name === 'direct' ? name : 'delegated', ...useOf(parts) })),
    ),
    kinds: byShare(kinds.filter(({ tokens }) => tokens > 0)),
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
        ...useOf([{ agent, ...sums }]),
      })),
    ),
  };
}
