import { isoTime } from '../../system/time.ts';
import type { DecisionResult } from '../decisions/decide.ts';
import { pairedVerdict } from './judge.ts';
import { comparisonStore, findUnfinished, whileNoneRuns } from './record.ts';

/** Ends an unfinished comparison, so that the report no longer offers to resume it. Undefined when there is none. */
export async function dropComparison(reference: string, dryRun = false): Promise<DecisionResult | undefined> {
  const unfinished = findUnfinished(reference);
  if (!unfinished) return undefined;
  const { id, candidateId, title } = unfinished;
  const end = {
    ts: isoTime(),
    state: 'undone' as const,
    against: [],
    comparisons: pairedVerdict(unfinished).comparisons,
  };
  if (!dryRun) await whileNoneRuns(() => comparisonStore.update(id, (stored = unfinished) => ({ end, ...stored })));
  return { id: candidateId, decision: 'dropped', title, changes: [], steps: [], dryRun };
}
