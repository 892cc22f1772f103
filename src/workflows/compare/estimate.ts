// What a comparison is likely to use, going by the user's own reviews.

import { agents } from '../../agents/registry.ts';
import { sqlTime } from '../../analyze/tables/database.ts';
import { withWindow } from '../../analyze/window.ts';
import type { Unstored } from '../../import/summary.ts';
import { IS_OWN_REVIEW } from '../../improve/measures/measures.ts';
import { REVIEW_SKILL } from '../../improve/paired/offer.ts';
import type { PairedComparison } from '../../improve/paired/record.ts';
import { totalTokens } from '../../log/row.ts';
import { MINUTE_MS } from '../../system/time.ts';

const DAYS = 90;
/** The median headless turn in published histories has 444,000 tokens. Most of them are cached input. */
const USUAL_REVIEW = { inputTokens: 440_000, cachedInputTokens: 380_000, outputTokens: 4000 };

export interface CostEstimate {
  reviews: number;
  /** How many of the user's reviews it goes by. With none, it takes a usual size. */
  basedOn: number;
  tokens: number;
  costUsd: number | null;
  /** For each window of the quota whose use the log explains. */
  quota: { windowMinutes: number; usedPercent: number; takesPercent: number }[];
}

type Usual = Record<keyof typeof USUAL_REVIEW, number> & { reviews: number; model: string | null };

/** Both sides are taken to use today's tokens, since the saving is what the comparison is to find out. */
export function estimateCost(
  { tasks, arms, skill = REVIEW_SKILL }: PairedComparison,
  unstored?: Unstored,
): Promise<CostEstimate> {
  const { quota } = agents.codex;
  const pairs = tasks.filter(({ pair }) => !pair).length;
  return withWindow({ days: DAYS, unstored, account: quota.account() }, async ({ sql, pricing }) => {
    const [own] = await sql<Usual>(
      `SELECT count(*) AS reviews, mode(model) AS model, ${Object.keys(USUAL_REVIEW).map((name) => `avg(${name}) AS ${name}`)}
       FROM delegations WHERE agent = 'codex' AND outcome = 'ok' AND inputTokens > 0 AND (${IS_OWN_REVIEW} OR isReview OR skill = $skill)`,
      { skill },
    );
    const review = own?.reviews ? own : { ...USUAL_REVIEW, model: null };
    const [old, now] = [arms.old, arms.new].map(({ model }) =>
      pricing.costOf({ ...review, model: model ?? review.model }),
    );
    const tokens = Math.round(2 * pairs * totalTokens(review));
    const windows: CostEstimate['quota'] = [];
    for (const { windowMinutes, usedPercent, resetsAt = '' } of quota.last()?.windows ?? []) {
      const startMs = Date.parse(resetsAt) - windowMinutes * MINUTE_MS || Date.now();
      const [spent] = await sql<{ tokens: number | null }>(
        `SELECT sum(inputTokens + outputTokens) AS tokens FROM quota_turns WHERE ts >= ${sqlTime(startMs)}`,
      );
      if (spent?.tokens && usedPercent > 0)
        windows.push({ windowMinutes, usedPercent, takesPercent: (usedPercent * tokens) / spent.tokens });
    }
    return {
      reviews: 2 * pairs,
      basedOn: own?.reviews ?? 0,
      tokens,
      costUsd: old && now ? pairs * (old + now) : null,
      quota: windows,
    };
  });
}
