// Did delegating pay? What reviews found and what became of it, and what became of write turns.
import type { Window } from '../../analyze/window.ts';
import { IS_OWN_REVIEW } from '../measures/measures.ts';

/** Of one skill on one model. What is unknown is null. */
export interface Payoff {
  skill: string | null;
  model: string | null;
  reviews: number;
  blockingFindings: number | null;
  /** Of the blocking findings, how many have a known fate, and how many of those were acted on. */
  followedFindings: number | null;
  actedFindings: number | null;
  /** What all the reviews cost, the part of that which is estimated, and their tokens. */
  reviewCostUsd: number | null;
  reviewEstimatedUsd: number | null;
  reviewTokens: number | null;
  /** The turns that changed files. Those that are neither kept nor undone are still open, or unknown. */
  writeTurns: number;
  kept: number | null;
  undone: number | null;
  writeCostUsd: number | null;
  writeEstimatedUsd: number | null;
  writeTokens: number | null;
}

/** A sum that lacks some turns would pass for the whole. */
const whole = (amount: string, which: string): string =>
  `CASE WHEN count(${amount}) FILTER (${which}) = count(*) FILTER (${which}) THEN sum(${amount}) FILTER (${which}) END`;

const spentOn = (work: 'review' | 'write', which: string): string =>
  `round(${whole('costUsd', which)}, 6) AS ${work}CostUsd, round(sum(estimatedUsd) FILTER (${which}), 6) AS ${work}EstimatedUsd,
   ${whole('tokens', which)} AS ${work}Tokens`;

export function payoffIn({ sql }: Window): Promise<Payoff[]> {
  const fate = (edits: string): string =>
    `CASE WHEN bool_or(edits IN ('kept', 'undone')) THEN count(*) FILTER (edits = '${edits}') END`;
  return sql<Payoff>(`
    WITH work AS (
      SELECT *, coalesce(${IS_OWN_REVIEW}, false) AS isJudged, filesChanged > 0 AS isWrite, inputTokens + outputTokens AS tokens
      FROM costed_delegations WHERE isJudged OR isWrite
    ), said AS (SELECT threadId AS id, acted FROM all_threads WHERE acted IS NOT NULL)
    SELECT skill, model, count(*) FILTER (isJudged) AS reviews, sum(blockingFindings) FILTER (isJudged) AS blockingFindings,
      nullif(sum(if(acted IS NULL, followedFindings, blockingFindings)) FILTER (isJudged), 0) AS followedFindings,
      sum(if(acted IS NULL, actedFindings, blockingFindings * acted::INT)) FILTER (isJudged AND blockingFindings > 0) AS actedFindings,
      ${spentOn('review', 'isJudged')},
      count(*) FILTER (isWrite) AS writeTurns, ${fate('kept')} AS kept, ${fate('undone')} AS undone,
      ${spentOn('write', 'isWrite')}
    FROM work LEFT JOIN said ON id = threadId
    GROUP BY skill, model ORDER BY count(*) DESC, skill, model`);
}
