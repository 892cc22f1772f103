// Turns what a fix would have saved in the window into the figures that a report gives.
import * as z from 'zod/mini';
import type { Replayed } from '../rules/replay/replayer.ts';
import type { Diagnosis } from '../rules/rule.ts';
import { DAY_MS } from '../system/time.ts';
import { AGENTS } from '../system/vocabulary.ts';
import type { Baseline } from './baseline.ts';

/** Null is unknown. */
export const savingSchema = z.object({
  agent: z.enum(AGENTS),
  /** Worked out from each request, or estimated from the totals of turns. */
  basis: z.enum(['replayed', 'estimated']),
  /** Of that agent's cost in the window, from 0 to 1. */
  share: z.nullable(z.number()),
  /** These two are for one week, and null if one thread or one day is all there is. A fix that only lowers the price saves no tokens. */
  tokens: z.nullable(z.number()),
  costUsd: z.nullable(z.number()),
  /** What it would have saved on the requests that were replayed, however long they took. */
  replayedUsd: z.optional(z.number()),
  /** `costUsd` as a share of Codex's weekly limit, where its readings give a steady rate. */
  limitShare: z.optional(z.number()),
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

export function replayedWorth({ agent, share, usd, tokens, threads, curve }: Replayed, baseline: Baseline): Worth {
  const coveredMs = (curve.at(-1)?.time ?? 0) - (curve[0]?.time ?? 0);
  const weeks = baseline.weeksIn(coveredMs);
  const isHabit = threads.length > 1 && coveredMs > DAY_MS;
  const saving: Saving = {
    agent,
    basis: 'replayed',
    share: roundedShare(share),
    tokens: isHabit ? rounded(Math.max(0, tokens) / weeks) : null,
    costUsd: isHabit ? rounded(usd / weeks) : null,
    replayedUsd: rounded(usd),
  };
  return { saving, weeklyUsd: usd / weeks };
}

/** What applying saves where there is nothing to apply. */
export const noWorth = ({ agent, basis }: Saving): Worth => ({
  saving: { agent, basis, share: 0, tokens: 0, costUsd: 0 },
  weeklyUsd: 0,
});

export function estimatedWorth({ toll, spared, isOfLastWeek }: Diagnosis, baseline: Baseline): Worth {
  const agent = spared?.agent ?? 'codex';
  const spending = baseline.spendingOf(agent);
  const weeks = baseline.weeksIn(baseline.turnsMs);
  const weeklyTokens = (toll?.tokens ?? 0) / (isOfLastWeek ? 1 : weeks);
  const tokens = weeklyTokens ? rounded(weeklyTokens) : null;
  const saving: Saving = { agent, basis: 'estimated', share: null, tokens, costUsd: null };
  if (!spending || !weeklyTokens) return { saving, weeklyUsd: 0 };
  const weeklyUsd = weeklyTokens * (spared ? spared.weight * spending.usdPerWeight : spending.usd / spending.tokens);
  const share = roundedShare((weeklyUsd * (isOfLastWeek ? Math.min(1, weeks) : weeks)) / spending.usd);
  return { saving: { ...saving, share, costUsd: rounded(weeklyUsd) }, weeklyUsd };
}
