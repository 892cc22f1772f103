// An agent's own running total of a session's use. It includes requests of which the history has no record.

import type { ModelRequest, Usage } from '../log/request.ts';
import type { Span } from '../system/time.ts';

/** `written1h` is part of `written`, and `reasoning` of `output`. The other kinds do not overlap. */
const KINDS = ['uncached', 'cached', 'written', 'written1h', 'output', 'reasoning', 'searches', 'costUsd'] as const;
export type Charge = Record<(typeof KINDS)[number], number>;

/** Its span runs from the previous statement, or the opening of the account, to the last record before it. */
export interface Statement extends Span {
  /** When the totals began at zero. Sessions that carry on one total share it. */
  account: number;
  threadId: string;
  /** By the name of the model that was asked for. */
  totals: Map<string, Charge>;
  /** The agent guessed the price of some model. */
  hasGuessedPrices: boolean;
  /** How long the agent has run on this account, by the wall clock. */
  runningMs: number;
  /** The latest request on record. */
  lastRequest?: ModelRequest;
  /** The time of the latest response or compaction. */
  workedAt: number;
  /** When the session went on. */
  resumedAt?: number;
  previous?: Statement;
  /** Set when the totals include those of another session's statement: that one's `workedAt`. */
  inheritsFrom?: number;
}

export const chargeWith = (figure: (kind: keyof Charge) => number): Charge =>
  Object.fromEntries(KINDS.map((kind) => [kind, figure(kind)])) as Charge;

export const NO_CHARGE = chargeWith(() => 0);

export const sumOf = (charges: Charge[]): Charge =>
  chargeWith((kind) => charges.reduce((sum, charge) => sum + charge[kind], 0));

export const minus = (a: Charge, b?: Charge): Charge => chargeWith((kind) => a[kind] - (b?.[kind] ?? 0));

export const inputOf = ({ uncached, cached, written }: Charge): number => uncached + cached + written;

export const chargeOf = ({ usage, webSearches = 0 }: ModelRequest): Charge => ({
  uncached: usage.inputTokens - usage.cachedInputTokens - usage.cacheWriteTokens,
  cached: usage.cachedInputTokens,
  written: usage.cacheWriteTokens,
  written1h: usage.cacheWrite1hTokens,
  output: usage.outputTokens,
  reasoning: usage.reasoningTokens,
  searches: webSearches,
  costUsd: 0,
});

export const usageOf = (charge: Charge): Usage => ({
  inputTokens: inputOf(charge),
  cachedInputTokens: charge.cached,
  cacheWriteTokens: charge.written,
  cacheWrite1hTokens: Math.min(charge.written1h, charge.written),
  outputTokens: charge.output,
  reasoningTokens: Math.min(charge.reasoning, charge.output),
});
