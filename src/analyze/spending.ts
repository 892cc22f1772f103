// What each agent's use in the window came to, which is the whole that a saving is a share of.
import { AGENTS, type AgentName } from '../system/vocabulary.ts';
import { COST_USD, sumOfUsd, WEIGHT } from './cost/kinds.ts';
import type { Window } from './window.ts';

export interface Spending {
  agent: AgentName;
  requests: number;
  tokens: number;
  /** Unpriced tokens are in it, at `usdPerWeight`. */
  usd: number;
  usdPerWeight: number;
  /** Without any price, `usd` is good only for shares and ranks. */
  isPriced: boolean;
}

interface Sums extends Pick<Spending, 'agent' | 'requests' | 'tokens'> {
  pricedUsd: number | null;
  pricedWeight: number | null;
  unpricedWeight: number | null;
}

const SELECT_SUMS = `
  SELECT agent, sum(requests) AS requests, sum(tokens) AS tokens, ${sumOfUsd('usd')} AS pricedUsd,
    sum(weight) FILTER (usd IS NOT NULL) AS pricedWeight, sum(weight) FILTER (usd IS NULL) AS unpricedWeight
  FROM (
    SELECT agent, 1 AS requests, inputTokens + outputTokens AS tokens, costUsd AS usd, weight FROM requests
    UNION ALL SELECT agent, 0, inputTokens + outputTokens, ${COST_USD}, ${WEIGHT} FROM unitemized_turns
  ) GROUP BY agent ORDER BY agent`;

/** With no price at all, any rate gives the same shares. */
const ANY_RATE = 1e-6;

/** An agent that used no tokens is left out. */
export async function spendingIn({ sql }: Window): Promise<Spending[]> {
  const sums = (await sql<Sums>(SELECT_SUMS)).filter(({ agent }) => AGENTS.includes(agent));
  const rateOf = ({ pricedUsd, pricedWeight }: Sums): number => (pricedWeight ? (pricedUsd ?? 0) / pricedWeight : 0);
  return sums.map((own) => {
    const { agent, requests, tokens, pricedUsd, unpricedWeight } = own;
    const usdPerWeight = rateOf(own) || sums.map(rateOf).find(Boolean) || ANY_RATE;
    const usd = (pricedUsd ?? 0) + (unpricedWeight ?? 0) * usdPerWeight;
    return { agent, requests, tokens, usd, usdPerWeight, isPriced: Boolean(pricedUsd) };
  });
}
