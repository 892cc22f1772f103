// One agent's requests as columns of numbers, so that a year of them fits in memory and can be replayed many times.
import type { Role } from '../../log/request.ts';
import type { AgentName } from '../../system/vocabulary.ts';

/** In dollars for one token. */
export interface TokenPrices {
  model: string | null;
  input: number;
  cachedInput: number;
  cacheWrite: number;
  cacheWrite1h: number;
  output: number;
  /** How many times the standard tier's price this is. */
  premium: number;
}

/** A conversation, which grows from one request to the next. */
export interface RecordedContext {
  threadId: string;
  role: Role;
  /** Its first request here is its very first, and it inherited no conversation. */
  isFresh: boolean;
  /** Places in the columns, in the order in which the requests were made. */
  requests: Uint32Array;
}

export interface Columns {
  time: Float64Array;
  /** With the cached and the written tokens. */
  input: Uint32Array;
  cached: Uint32Array;
  /** With those written for an hour. */
  written: Uint32Array;
  written1h: Uint32Array;
  output: Uint32Array;
  /** A place in `prices`. */
  price: Uint32Array;
  /** One of `POLL`. */
  poll: Uint8Array;
  /** Of the outputs that entered the context with this request. */
  toolOutputBytes: Uint32Array;
  isAfterCompaction: Uint8Array;
  /** The request's entries in `largeOutputs` run from here to where the next request's begin. */
  firstLargeOutput: Uint32Array;
}

export interface Recording {
  agent: AgentName;
  contexts: RecordedContext[];
  columns: Columns;
  prices: TokenPrices[];
  /** The sizes in bytes of the long tool outputs that the agent's cap on output would reach. */
  largeOutputs: number[];
  /** The median size of a session's first request, or 0 if no session began. */
  usualStart: number;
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
    price: counts(),
    poll: new Uint8Array(requests),
    toolOutputBytes: counts(),
    isAfterCompaction: new Uint8Array(requests),
    firstLargeOutput: new Uint32Array(requests + 1),
  };
}
