// Turns what a fix would have saved in the window into the figures that a report gives.
import * as z from 'zod/mini';
import type { Replayed } from '../rules/replay/replayer.ts';
import type { Diagnosis } from '../rules/rule.ts';
import { AGENTS } from '../system/vocabulary.ts';
import type { Evidence } from './evidence.ts';

/** Null is unknown. */
export const savingSchema = z.object({
  agent: z.enum(AGENTS),
  /** Worked out from each request, or estimated from the totals of turns. */
  basis: z.enum(['replayed', 'estimated']),
  /** Of that agent's cost in the window, from 0 to 1. */
  share: z.nullable(z.number()),
  /** These two are for one week. A fix that only lowers the price saves no tokens. */
  tokens: z.nullable(z.number()),
  costUsd: z.nullable(z.number()),
});
export type Saving = z.infer<typeof savingSchema>;

export interface Worth {
  saving: Saving;
  /** What advice is ranked by: dollars a week. */
  weeklyUsd: number;
}

/** Two figures are all that an estimate deserves. */
export const rounded = (amount: number): number => Number(amount.toPrecision(2));
export const roundedShare = (share: number): number => Number(Math.min(share, 1).toFixed(4));

export async function replayedWorth({ agent, share, usd, tokens }: Replayed, evidence: Evidence): Promise<Worth> {
  const weeks = await evidence.weeksOfRequests(agent);
  const saving: Saving = {
    agent,
    basis: 'replayed',
    share: roundedShare(share),
    tokens: rounded(Math.max(0, tokens) / weeks),
    costUsd: rounded(usd / weeks),
  };
  return { saving, weeklyUsd: usd / weeks };
}

export function estimatedWorth({ toll, spared, isOfLastWeek }: Diagnosis, evidence: Evidence): Worth {
  const agent = spared?.agent ?? 'codex';
  const spending = evidence.spendingOf(agent);
  const weeklyTokens = (toll?.tokens ?? 0) / (isOfLastWeek ? 1 : evidence.weeksOfTurns);
  const tokens = weeklyTokens ? rounded(weeklyTokens) : null;
  const saving: Saving = { agent, basis: 'estimated', share: null, tokens, costUsd: null };
  if (!spending || !weeklyTokens) return { saving, weeklyUsd: 0 };
  const weeklyUsd = weeklyTokens * (spared ? spared.weight * spending.usdPerWeight : spending.usd / spending.tokens);
  const share = roundedShare(
    (weeklyUsd * (isOfLastWeek ? Math.min(1, evidence.weeksOfTurns) : evidence.weeksOfTurns)) / spending.usd,
  );
  return { saving: { ...saving, share, costUsd: rounded(weeklyUsd) }, weeklyUsd };
}
