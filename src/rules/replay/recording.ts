// One agent's requests as columns of numbers, so that a year of them fits in memory and can be replayed many times.
import type { Role } from '../../log/request.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import { SMALLEST_COMPACTED, SUMMARY_TOKENS } from './assumptions.ts';

/** In dollars for one token. */
export type TokenRates = Record<'input' | 'cachedInput' | 'cacheWrite' | 'cacheWrite1h' | 'output', number>;

/** A model in one tier, with its prices on one date. Each function gives the rates for a request of some size. */
export interface PricedModel {
  model: string | null;
  isPremiumTier: boolean;
  ratesAt: (contextTokens: number) => TokenRates;
  /** In the standard tier if this is a premium one, and the other way round. */
  otherTierAt: (contextTokens: number) => TokenRates;
}

/** A conversation, which grows from one request to the next. */
export interface RecordedContext {
  threadId: string;
  project: string | null;
  role: Role;
  /** Its first request here is its very first, and it inherited no conversation. */
  isFresh: boolean;
  /** The instructions and tools at the head of each request, which no compaction removes. */
  headTokens: number;
  /** What the model has room for, where the history says. */
  windowTokens: number | null;
  /** Indexes into the columns, in the order in which the requests were made. */
  requests: Uint32Array;
}

/** The bits of the column `flags`. */
export const IS = { start: 1, afterCompaction: 2, summary: 4, refetch: 8 };

export interface Columns {
  time: Float64Array;
  /** The size of the context, with the cached and the written tokens. */
  input: Uint32Array;
  cached: Uint32Array;
  /** With those written for an hour. */
  written: Uint32Array;
  written1h: Uint32Array;
  output: Uint32Array;
  /** An index into `models`. */
  model: Uint16Array;
  flags: Uint8Array;
  /** One of `POLL`. */
  poll: Uint8Array;
  /** Of the outputs that entered the context with this request. */
  toolOutputBytes: Uint32Array;
  toolErrors: Uint8Array;
  /** The request's entries in `outputs` run from here to where the next request's begin. */
  firstOutput: Uint32Array;
}

/** The long tool outputs that a cap can reach. */
export interface Outputs {
  sentBytes: number[];
  fullBytes: number[];
  /** 1 for Claude's Read, which has a cap of its own. */
  isRead: number[];
}

export interface Recording {
  agent: AgentName;
  contexts: RecordedContext[];
  columns: Columns;
  models: PricedModel[];
  outputs: Outputs;
  /** The median size of a session's first request, or 0 if no session began. */
  usualStart: number;
  /** The median size that the user's own compactions left, without `headTokens`. Absent if there were too few. */
  keptTokens?: number;
  /** When the first and the last request were made. */
  from: number;
  to: number;
}

export function emptyColumns(requests: number): Columns {
  const counts = (): Uint32Array => new Uint32Array(requests);
  return {
    time: new Float64Array(requests),
    input: counts(),
    cached: counts(),
    written: counts(),
    written1h: counts(),
    output: counts(),
    model: new Uint16Array(requests),
    flags: new Uint8Array(requests),
    poll: new Uint8Array(requests),
    toolOutputBytes: counts(),
    toolErrors: new Uint8Array(requests),
    firstOutput: new Uint32Array(requests + 1),
  };
}

export const hasFlag = ({ flags }: Columns, at: number, flag: number): boolean => ((flags[at] ?? 0) & flag) !== 0;

export const modelAt = ({ columns, models }: Recording, at = 0): PricedModel =>
  models[columns.model[at] ?? 0] as PricedModel;

/** The size of a context with this head once it has been compacted. */
export function compactedTokens({ agent, keptTokens }: Recording, headTokens: number): number {
  const summary = SUMMARY_TOKENS[agent];
  if (keptTokens !== undefined) return headTokens + Math.max(keptTokens, summary);
  return Math.max(SMALLEST_COMPACTED[agent], headTokens + summary);
}

/** The user's settings reach the conversation and its subagents, and are not known to reach a reviewer or an advisor. */
export const followsSettings = ({ role }: RecordedContext): boolean =>
  role === 'main' || role === 'subagent' || role === 'forked-subagent' || role === 'review';
