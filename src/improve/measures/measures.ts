import { costAt } from '../../analyze/cost/kinds.ts';
import { isCutShort, isFailure } from '../../log/row.ts';
import { WEIGHTS } from '../../log/weights.ts';
import type { MeasureName } from '../../rules/rule.ts';
import { formatDuration } from '../../system/time.ts';
import { asSandbox, isWider } from '../../system/vocabulary.ts';
import type { Scale, Unit } from '../statistics/interval.ts';
import type { MeasuredThread, MeasuredTurn } from './threads.ts';

export interface Measure {
  label: string;
  scale: Scale;
  /** More of it is better. */
  isGood?: true;
  /** The one-sided risk of a false `worse`, where it is above the usual. */
  harmRisk?: number;
  format?: (level: number) => string;
  /** The turn's value, or a unit if it holds several observations. Undefined if the turn did not record it. */
  of: (turn: MeasuredTurn, thread: MeasuredThread) => Unit | number | boolean | undefined;
}

const LONG_REPLY_CHARS = 5000;

/** A turn that the user cancelled says nothing of the agent. */
const outcomeIs =
  (test: (outcome: string) => boolean | undefined): Measure['of'] =>
  ({ outcome }) =>
    outcome && outcome !== 'unknown' && outcome !== 'user-cancelled' ? test(outcome) : undefined;

/** Leaves out turns that were cut short, which would otherwise make a change that causes failures look cheap. */
const amount = (label: string, of: (turn: MeasuredTurn) => number | null | undefined): Measure => ({
  label,
  scale: 'amount',
  of: (turn) => (!isCutShort(turn.outcome) && of(turn)) || undefined,
});

/** A turn that lacks a count is priced without it, which would pass for a saving. */
const isCounted = ({ inputTokens, outputTokens }: MeasuredTurn): boolean => inputTokens != null && outputTokens != null;

/** The turn's tokens, weighted by each kind's price relative to uncached input. */
export const weightOfTurn = (turn: MeasuredTurn): number =>
  costAt({ ...WEIGHTS[turn.agent === 'claude' ? 'claude' : 'codex'], webSearch: 0 }, turn);

const dollars = (usd: number): string => `$${usd.toFixed(usd < 0.1 ? 4 : 2)}`;

/** A verdict on a write turn is Claude's, on Codex's work, so it says nothing of Codex as a reviewer. */
const isOwnReview = ({ verdict, sandbox }: MeasuredTurn): boolean =>
  Boolean(verdict) && (sandbox ?? 'read-only') === 'read-only';

/** The same test in SQL. */
export const IS_OWN_REVIEW = `(verdict IS NOT NULL AND coalesce(sandbox, 'read-only') = 'read-only')`;

/** The user's rating of a thread overrides what was inferred from the repository. */
function actedOn(turn: MeasuredTurn, { acted }: MeasuredThread): Unit | undefined {
  const { blockingFindings, followedFindings, actedFindings } = turn;
  if (!isOwnReview(turn) || !blockingFindings) return undefined;
  if (acted != null) return { total: acted ? blockingFindings : 0, size: blockingFindings };
  return followedFindings
    ? { total: Math.min(actedFindings ?? 0, followedFindings), size: followedFindings }
    : undefined;
}

export const MEASURES = {
  costUsd: {
    ...amount('cost per turn', (turn) => (isCounted(turn) ? turn.costUsd : undefined)),
    format: dollars,
  },
  // Its saving comes from the backward replay, so no turn has a value.
  sessionCost: { label: 'the cost of sessions', scale: 'amount', of: () => undefined },
  cancels: {
    label: 'cancelled turns',
    scale: 'share',
    of: ({ outcome }) => (outcome && outcome !== 'unknown' ? outcome === 'user-cancelled' : undefined),
  },
  cost: amount('cost per turn in weighted tokens', (turn) => (isCounted(turn) ? weightOfTurn(turn) : undefined)),
  tokens: amount(
    'tokens per turn',
    ({ inputTokens, outputTokens }) => inputTokens && inputTokens + (outputTokens ?? 0),
  ),
  inputTokens: amount('input tokens per turn', (turn) => turn.inputTokens),
  outputTokens: amount('output tokens per turn', (turn) => turn.outputTokens),
  time: { ...amount('time per turn', ({ startMs, endMs }) => endMs - startMs), format: formatDuration },
  failures: {
    label: 'failures',
    scale: 'share',
    harmRisk: 0.035,
    // After a fallback, it is the second turn that answers or fails.
    of: outcomeIs((outcome) => (outcome === 'fallback' ? undefined : isFailure(outcome))),
  },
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
    of: (turn, { repeated }) =>
      turn.fingerprint && turn.outcome !== 'user-cancelled' ? repeated.has(turn) : undefined,
  },
  badRatings: {
    label: 'bad ratings',
    scale: 'share',
    of: (turn, { turns, isRatedBad }) => (turn === turns[0] ? isRatedBad === true : undefined),
  },
  blockingFindings: {
    label: 'blocking findings per review',
    scale: 'count',
    isGood: true,
    harmRisk: 0.01,
    of: (turn) => (isOwnReview(turn) ? (turn.blockingFindings ?? undefined) : undefined),
  },
  noVerdict: {
    label: 'reviews without a verdict',
    scale: 'share',
    of: (turn) => (isOwnReview(turn) ? turn.verdict === 'unknown' : undefined),
  },
  actedFindings: { label: 'findings acted on', scale: 'share', isGood: true, of: actedOn },
  undoneEdits: {
    label: 'write turns undone',
    scale: 'share',
    of: ({ edits }) => (edits === 'kept' || edits === 'undone' ? edits === 'undone' : undefined),
  },
  // Only a paired comparison knows which bugs there were to catch, and which tasks were solved.
  bugsCaught: { label: 'bugs caught', scale: 'share', isGood: true, harmRisk: 0.025, of: () => undefined },
  tasksSolved: { label: 'tasks solved', scale: 'share', isGood: true, harmRisk: 0.025, of: () => undefined },
  costPerSolved: { ...amount('cost per solved task', () => undefined), format: dollars },
} satisfies Record<MeasureName, Measure>;

/** What a thread recorded of a measure. For an amount that is one value, the mean logarithm of its turns. */
export function unitOf(name: MeasureName, thread: MeasuredThread): Unit | undefined {
  const { scale, of }: Measure = MEASURES[name];
  let [total, size, sum] = [0, 0, 0];
  for (const turn of thread.turns) {
    const value = of(turn, thread);
    if (value === undefined) continue;
    total += typeof value === 'object' ? value.total : scale === 'amount' ? Math.log(Number(value)) : Number(value);
    size += typeof value === 'object' ? value.size : 1;
    if (scale === 'amount') sum += Number(value);
  }
  if (size === 0) return undefined;
  return scale === 'amount' ? { total: total / size, size: 1, mean: sum / size } : { total, size };
}
