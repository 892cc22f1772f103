// What a recording shows of its real compactions, and of the limits behind them.
import { CLEARED_SHARE } from './assumptions.ts';
import { hasFlag, IS, type RecordedContext, type Recording } from './recording.ts';

/** A compaction from a context within these shares of a limit was that limit's doing. */
const NEAR_LIMIT = { from: 0.8, to: 1.25 };
/** With no limit set, Codex compacts at 90% of a model's window, of which its history gives 95%. */
const CODEX_DEFAULT = { shareOfWindow: 0.9 / 0.95, windowTokens: 258_400 };

export const isNearLimit = (size: number, limit = Infinity): boolean =>
  size >= limit * NEAR_LIMIT.from && size <= limit * NEAR_LIMIT.to;

export const isCleared = ({ columns }: Recording, at: number, lastSize: number): boolean =>
  hasFlag(columns, at, IS.afterCompaction) || (columns.input[at] ?? 0) < lastSize * CLEARED_SHARE;

/** Whether a compaction came between these two requests, and the history has no request for its summary. */
export const lacksSummary = ({ columns }: Recording, last: number | undefined, at: number): boolean =>
  last !== undefined && hasFlag(columns, at, IS.afterCompaction) && !hasFlag(columns, last, IS.summary);

/** Where the agent compacts with no limit set. Claude Code's history does not say. */
export const ownLimitOf = ({ agent }: Recording, { windowTokens }: RecordedContext): number =>
  agent === 'codex' ? (windowTokens ?? CODEX_DEFAULT.windowTokens) * CODEX_DEFAULT.shareOfWindow : Infinity;

/** The mean growth of a request, which stands in for one that a compaction with no recorded summary hides. */
export function usualGrowthOf({ columns: { input } }: Recording, { requests }: RecordedContext): number {
  let [sum, last] = [0, Infinity];
  for (const at of requests) {
    sum += Math.max(0, (input[at] ?? 0) - last);
    last = input[at] ?? 0;
  }
  return sum / requests.length;
}
