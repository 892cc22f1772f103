// Turns as verdicts see them, grouped into the clusters that are compared.
import type { Counts } from '../../analyze/cost/kinds.ts';
import type { Product } from '../../analyze/cost/sheet.ts';
import { MINUTE_MS } from '../../system/time.ts';

const REPEAT_WITHIN_MS = 30 * MINUTE_MS;

/** What verdicts need to know of a turn. Times are in milliseconds. */
export interface MeasuredTurn extends Product, Counts {
  /** The cluster. A thread that was renewed keeps the id that it began with. */
  threadId: string;
  startMs: number;
  endMs: number;
  outcome?: string | null;
  fingerprint?: string | null;
  costUsd?: number | null;
  responseChars?: number | null;
  viaAgent?: boolean | null;
  sandbox?: string | null;
  isReview?: boolean | null;
  verdict?: string | null;
  blockingFindings?: number | null;
  followedFindings?: number | null;
  actedFindings?: number | null;
  edits?: string | null;
}

/** What the user said of a thread with `tandem rate`. */
export interface Feedback {
  isRatedBad?: boolean | null;
  acted?: boolean | null;
}

/** The unit of analysis, since the turns of one thread are not independent. */
export interface MeasuredThread<Turn extends MeasuredTurn = MeasuredTurn> extends Feedback {
  /** Oldest first. */
  turns: [Turn, ...Turn[]];
  /** The turns whose prompt was soon sent again. */
  repeated: Set<MeasuredTurn>;
}

export interface Sides {
  before: MeasuredThread[];
  after: MeasuredThread[];
}

/** Reviews of different diffs have the same prompt, so a review that follows a finished one is no retry. */
const hasReviewed = ({ outcome, verdict, isReview }: MeasuredTurn): boolean =>
  verdict ? verdict !== 'unknown' : isReview === true && outcome === 'ok';

/** The turns whose prompt was soon sent again. The earlier turn counts, as a retry may be on a trial's other arm. */
function repeatedTurns(turns: MeasuredTurn[]): Set<MeasuredTurn> {
  const repeated = new Set<MeasuredTurn>();
  const latest = new Map<string, MeasuredTurn>();
  for (const turn of turns) {
    if (!turn.fingerprint) continue;
    const earlier = latest.get(turn.fingerprint);
    const pause = earlier ? turn.startMs - earlier.endMs : -1;
    if (earlier && !hasReviewed(earlier) && pause >= 0 && pause <= REPEAT_WITHIN_MS) repeated.add(earlier);
    latest.set(turn.fingerprint, turn);
  }
  return repeated;
}

/** Groups turns into threads, in the order in which their first turns ended. */
export function measuredThreads<Turn extends MeasuredTurn>(
  turns: Turn[],
  feedbackOn: (firstTurn: Turn) => Feedback,
): MeasuredThread<Turn>[] {
  const inOrder = turns.toSorted((a, b) => a.endMs - b.endMs);
  const repeated = repeatedTurns(inOrder);
  const threads = new Map<string, MeasuredThread<Turn>>();
  for (const turn of inOrder) {
    const thread = threads.get(turn.threadId);
    if (thread) thread.turns.push(turn);
    else {
      const { isRatedBad, acted } = feedbackOn(turn);
      threads.set(turn.threadId, { turns: [turn], isRatedBad, acted, repeated });
    }
  }
  return [...threads.values()];
}
