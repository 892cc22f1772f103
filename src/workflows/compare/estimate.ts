// What a comparison is likely to use, going by the user's own turns of that kind.

import { sum } from 'simple-statistics';
import { agents } from '../../agents/registry.ts';
import { sqlText, sqlTime } from '../../analyze/tables/database.ts';
import { withWindow } from '../../analyze/window.ts';
import type { Unstored } from '../../import/summary.ts';
import { IS_OWN_REVIEW } from '../../improve/measures/measures.ts';
import { REVIEW_SKILL } from '../../improve/paired/offer.ts';
import type { PairedComparison } from '../../improve/paired/record.ts';
import { areCoding } from '../../improve/paired/record.ts';
import { totalTokens } from '../../log/row.ts';
import { MINUTE_MS } from '../../system/time.ts';

const DAYS = 90;
/** The median headless turn in published histories has 444,000 tokens. Most of them are cached input. */
const USUAL_TURN = { inputTokens: 440_000, cachedInputTokens: 380_000, outputTokens: 4000 };

export interface CostEstimate {
  turns: number;
  /** How many of the user's turns it goes by. With none, it takes a usual size. */
  basedOn: number;
  tokens: number;
  costUsd: number;
  /** For each window of the quota whose use the log explains. */
  quota: { windowMinutes: number; usedPercent: number; takesPercent: number }[];
}

type Usual = Record<keyof typeof USUAL_TURN, number> & { turns: number; model: string | null };

/** Both sides are taken to use today's tokens, since the saving is what the comparison is to find out. */
export function estimateCost(
  { agent, tasks, arms, skill = REVIEW_SKILL }: PairedComparison,
  unstored?: Unstored,
): Promise<CostEstimate> {
  const { quota } = agents[agent];
  const pairs = tasks.filter(({ pair }) => !pair).length;
  return withWindow({ days: DAYS, unstored, account: quota.account() }, async ({ sql, pricing }) => {
    const alike = areCoding(tasks)
      ? `turns WHERE filesChanged > 0`
      : `delegations WHERE (${IS_OWN_REVIEW} OR isReview OR skill = ${sqlText(skill)})`;
    const [own] = await sql<Usual>(
      `SELECT count(*) AS turns, mode(model) AS model, ${Object.keys(USUAL_TURN).map((name) => `avg(${name}) AS ${name}`)}
       FROM ${alike} AND agent = $agent AND outcome = 'ok' AND inputTokens > 0`,
      { agent },
    );
    const usual = own?.turns ? own : { ...USUAL_TURN, model: null };
    const costs = [arms.old, arms.new].map(({ model }) =>
      pricing.costOf({ ...usual, agent, model: model ?? usual.model }),
    );
    const tokens = Math.round(2 * pairs * totalTokens(usual));
    const windows: CostEstimate['quota'] = [];
    for (const { windowMinutes, usedPercent, resetsAt = '' } of quota.last()?.windows ?? []) {
      const startMs = Date.parse(resetsAt) - windowMinutes * MINUTE_MS || Date.now();
      const [spent] = await sql<{ tokens: number | null }>(
        `SELECT sum(inputTokens + outputTokens) AS tokens FROM ${agent === 'codex' ? 'quota_turns' : 'last_week'}
         WHERE agent = ${sqlText(agent)} AND ts >= ${sqlTime(startMs)}`,
      );
      if (spent?.tokens && usedPercent > 0)
        windows.push({ windowMinutes, usedPercent, takesPercent: (usedPercent * tokens) / spent.tokens });
    }
    return {
      turns: 2 * pairs,
      basedOn: own?.turns ?? 0,
      tokens,
      costUsd: pairs * sum(costs),
      quota: windows,
    };
  });
}
