import type { Window } from './window.ts';

/** Of a set of delegations. A sum or median is null when no turn has the figure. */
export interface Totals {
  total: number;
  ok: number;
  /** A turn whose outcome is unknown is neither ok nor failed. */
  failed: number;
  inputTokens: number | null;
  cachedInputTokens: number | null;
  outputTokens: number | null;
  medianMs: number | null;
  medianResponseChars: number | null;
}

export interface Summary extends Totals {
  threads: number;
  /** How many of the delegations have token counts. */
  withTokens: number;
  /** The user's own use of Codex, which is no delegation. */
  direct: { total: number; tokens: number | null };
}

export interface SkillTotals extends Totals {
  skill: string | null;
}

const TOTALS = `count(*) AS total, count(*) FILTER (outcome = 'ok') AS ok,
  count(*) FILTER (outcome NOT IN ('ok', 'unknown')) AS failed,
  sum(inputTokens) AS inputTokens, sum(cachedInputTokens) AS cachedInputTokens, sum(outputTokens) AS outputTokens,
  quantile_disc(elapsedMs, 0.5) AS medianMs, quantile_disc(responseChars, 0.5) AS medianResponseChars`;

export async function summarize({ sql }: Window): Promise<Summary> {
  const [summary] = await sql<Summary>(
    `SELECT ${TOTALS}, count(DISTINCT threadId) AS threads, count(inputTokens) AS withTokens,
       (SELECT {total: count(*), tokens: sum(inputTokens + outputTokens)} FROM turns WHERE origin = 'direct') AS direct
     FROM delegations`,
  );
  return summary as Summary;
}

export function totalsBySkill({ sql }: Window): Promise<SkillTotals[]> {
  return sql(`SELECT skill, ${TOTALS} FROM delegations GROUP BY skill ORDER BY total DESC, skill`);
}
