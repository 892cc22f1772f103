// What each agent's use came to, which is the whole that a share or a saving is of.
import { AGENTS, type AgentName } from '../system/vocabulary.ts';
import { COST_USD, sumOfUsd, WEIGHT } from './cost/kinds.ts';
import { type Database, sqlText } from './tables/database.ts';

export interface AgentSpending {
  agent: AgentName;
  requests: number;
  tokens: number;
  /** Unpriced tokens are in it, at `usdPerWeight`. */
  usd: number;
  /** What a unit of weight cost in the agent's priced requests, or if it has none, in the other's. */
  usdPerWeight: number;
  /** Without any price, `usd` is good only for shares and ranks. */
  isPriced: boolean;
}

interface Sums extends Pick<AgentSpending, 'agent' | 'requests' | 'tokens'> {
  pricedUsd: number | null;
  pricedWeight: number | null;
  unpricedWeight: number | null;
}

const selectSums = (uses: string): string => `
  SELECT agent, sum(requests) AS requests, sum(inputTokens + outputTokens) AS tokens, ${sumOfUsd('usd')} AS pricedUsd,
    sum(weight) FILTER (usd IS NOT NULL) AS pricedWeight, sum(weight) FILTER (usd IS NULL) AS unpricedWeight
  FROM (SELECT *, ${COST_USD} AS usd, ${WEIGHT} AS weight FROM ${uses}) GROUP BY agent ORDER BY agent`;

/** With no price at all, any rate gives the same shares. */
const ANY_RATE = 1e-6;

/** `uses` names a table with the tokens and rates of `all_uses`. An agent that used no tokens is left out. */
export async function spendingIn(sql: Database['sql'], uses: string): Promise<AgentSpending[]> {
  const sums = (await sql<Sums>(selectSums(uses))).filter(({ agent }) => AGENTS.includes(agent));
  const rateOf = ({ pricedUsd, pricedWeight }: Sums): number => (pricedWeight ? (pricedUsd ?? 0) / pricedWeight : 0);
  return sums.map((own) => {
    const { agent, requests, tokens, pricedUsd, unpricedWeight } = own;
    const usdPerWeight = rateOf(own) || sums.map(rateOf).find(Boolean) || ANY_RATE;
    const usd = (pricedUsd ?? 0) + (unpricedWeight ?? 0) * usdPerWeight;
    return { agent, requests, tokens, usd, usdPerWeight, isPriced: Boolean(pricedUsd) };
  });
}

/** The SQL for what a unit of weight stands for in a row of that agent's that has no price. */
export function sqlUsdPerWeight(spending: AgentSpending[]): string {
  const cases = spending.map(
    ({ agent, usdPerWeight }) => `WHEN agent = ${sqlText(agent)} THEN ${usdPerWeight}::DOUBLE`,
  );
  return cases.length > 0 ? `CASE ${cases.join(' ')} ELSE ${ANY_RATE} END` : `${ANY_RATE}`;
}

/** The SQL for a row's cost, estimated where it has no price. Threads are ranked by it. */
export const sqlEstimatedUsd = (spending: AgentSpending[]): string =>
  `coalesce(${COST_USD}, ${WEIGHT} * ${sqlUsdPerWeight(spending)})`;
