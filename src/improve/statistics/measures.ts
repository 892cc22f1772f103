import { mean } from 'simple-statistics';
import { isFailure } from '../../log/row.ts';
import type { MeasureName } from '../../rules/rule.ts';
import { MINUTE_MS } from '../../system/time.ts';
import { asSandbox, isWider } from '../../system/vocabulary.ts';

/** What verdicts need to know of a turn. Times are in milliseconds. */
export interface MeasuredTurn {
  threadId: string;
  startMs: number;
  endMs: number;
  outcome?: string | null;
  fingerprint?: string | null;
  inputTokens?: number | null;
  outputTokens?: number | null;
  responseChars?: number | null;
  viaAgent?: boolean | null;
  sandbox?: string | null;
}

/** The unit of every comparison, since the turns of one thread resemble each other. */
export interface MeasuredThread<Turn extends MeasuredTurn = MeasuredTurn> {
  /** Oldest first. */
  turns: [Turn, ...Turn[]];
  ratedBad: boolean;
  /** The turns whose prompt was soon sent again. */
  repeated: Set<MeasuredTurn>;
}

interface Measure {
  label: string;
  /** An amount is compared by its logarithm, so that one huge turn does not decide. */
  scale: 'amount' | 'share';
  /** Undefined if the turn did not record it. Less is always better. */
  of: (turn: MeasuredTurn, thread: MeasuredThread) => number | boolean | undefined;
}

const LONG_REPLY_CHARS = 5000;
const REPEAT_WITHIN_MS = 30 * MINUTE_MS;

const outcomeIs =
  (test: (outcome: string) => boolean): Measure['of'] =>
  ({ outcome }) =>
    outcome && outcome !== 'unknown' ? test(outcome) : undefined;

/** Leaves out failed turns, which would otherwise make a change that causes failures look cheap. */
const tokensOf =
  (count: (turn: MeasuredTurn) => number | null | undefined): Measure['of'] =>
  (turn) =>
    (!isFailure(turn.outcome) && count(turn)) || undefined;

export const MEASURES = {
  tokens: {
    label: 'tokens per turn',
    scale: 'amount',
    of: tokensOf(({ inputTokens, outputTokens }) => inputTokens && inputTokens + (outputTokens ?? 0)),
  },
  inputTokens: { label: 'input tokens per turn', scale: 'amount', of: tokensOf((turn) => turn.inputTokens) },
  outputTokens: { label: 'output tokens per turn', scale: 'amount', of: tokensOf((turn) => turn.outputTokens) },
  failures: { label: 'failures', scale: 'share', of: outcomeIs(isFailure) },
  fallbacks: { label: 'fallbacks', scale: 'share', of: outcomeIs((outcome) => outcome === 'fallback') },
  timeouts: { label: 'timeouts', scale: 'share', of: outcomeIs((outcome) => outcome === 'timeout') },
  longReplies: {
    label: 'long replies in the main context',
    scale: 'share',
    of: ({ viaAgent, responseChars }) =>
      viaAgent ? false : responseChars == null ? undefined : responseChars >= LONG_REPLY_CHARS,
  },
  writeRights: {
    label: 'turns with write rights',
    scale: 'share',
    of: ({ sandbox }) => (sandbox ? sandbox !== 'read-only' : undefined),
  },
  excessRights: {
    label: 'turns with widened or full rights',
    scale: 'share',
    of(turn, { turns }) {
      const [sandbox, atFirst] = [asSandbox(turn.sandbox), asSandbox(turns[0].sandbox)];
      return sandbox && (sandbox === 'danger-full-access' || isWider(sandbox, atFirst ?? sandbox));
    },
  },
  retries: {
    label: 'retries',
    scale: 'share',
    of: (turn, { repeated }) => (turn.fingerprint ? turn.outcome === 'fallback' || repeated.has(turn) : undefined),
  },
  badRatings: { label: 'bad ratings', scale: 'share', of: (_, { ratedBad }) => ratedBad },
} satisfies Record<MeasureName, Measure>;

/** The turns whose prompt was soon sent again. The earlier turn counts, as a retry may be on a trial's other arm. */
function repeatedTurns(turns: MeasuredTurn[]): Set<MeasuredTurn> {
  const repeated = new Set<MeasuredTurn>();
  const latest = new Map<string, MeasuredTurn>();
  for (const turn of turns) {
    if (!turn.fingerprint) continue;
    const earlier = latest.get(turn.fingerprint);
    const pause = earlier ? turn.startMs - earlier.endMs : -1;
    if (earlier && pause >= 0 && pause <= REPEAT_WITHIN_MS) repeated.add(earlier);
    latest.set(turn.fingerprint, turn);
  }
  return repeated;
}

/** Groups turns into threads, in the order in which their first turns ended. */
export function measuredThreads<Turn extends MeasuredTurn>(
  turns: Turn[],
  isRatedBad: (firstTurn: Turn) => boolean,
): MeasuredThread<Turn>[] {
  const inOrder = turns.toSorted((a, b) => a.endMs - b.endMs);
  const repeated = repeatedTurns(inOrder);
  const threads = new Map<string, MeasuredThread<Turn>>();
  for (const turn of inOrder) {
    const thread = threads.get(turn.threadId);
    if (thread) thread.turns.push(turn);
    else threads.set(turn.threadId, { turns: [turn], ratedBad: isRatedBad(turn), repeated });
  }
  return [...threads.values()];
}

/** One value for each thread that recorded the measure: the mean logarithm of an amount, or the share of its turns. */
export function threadValues(name: MeasureName, threads: MeasuredThread[]): number[] {
  const { scale, of }: Measure = MEASURES[name];
  return threads.flatMap((thread) => {
    const values = thread.turns.flatMap((turn) => of(turn, thread) ?? []).map(Number);
    return values.length === 0 ? [] : mean(scale === 'amount' ? values.map(Math.log) : values);
  });
}
