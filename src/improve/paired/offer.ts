// Advice to change a review's model or effort can be checked on past commits before it is applied.

import type { Candidate } from '../../analyze/candidate.ts';
import { sqlText } from '../../analyze/tables/database.ts';
import type { Window } from '../../analyze/window.ts';
import { type Change, settingChanges, settingOf } from '../../config/change.ts';
import type { Settings } from '../../config/settings.ts';
import { shellQuote } from '../../system/text.ts';
import { IS_OWN_REVIEW } from '../measures/measures.ts';
import { reaches } from '../trials/arms.ts';
import { reachOf } from '../verdicts/reach.ts';
import { wasCompared } from './record.ts';

export const REVIEW_SKILL = 'codex-review';

export const isComparable = (changes: Change[]): boolean =>
  changes.length > 0 && changes.every((change) => settingOf(change)?.keptAs !== undefined);

const isUntested = ({ changes }: Candidate): boolean => isComparable(changes) && !wasCompared(changes);

/** Adds `compareCommand` to each candidate whose change would reach reviews. */
export async function withComparisonOffers(
  candidates: Candidate[],
  { sql }: Pick<Window, 'sql'>,
  settings: Settings,
): Promise<Candidate[]> {
  if (!candidates.some(isUntested)) return candidates;
  const reviewers = await sql<{ skill: string | null }>(
    `SELECT DISTINCT skill FROM delegations WHERE ${IS_OWN_REVIEW} OR isReview OR skill = ${sqlText(REVIEW_SKILL)}`,
  );
  return candidates.map((candidate) => {
    const reach = isUntested(candidate) && reachOf(settingChanges(candidate.changes), settings);
    const isForReviews = reach && reviewers.some(({ skill }) => reaches(reach, skill ?? undefined));
    return isForReviews ? { ...candidate, compareCommand: `tandem compare ${shellQuote(candidate.id)}` } : candidate;
  });
}
