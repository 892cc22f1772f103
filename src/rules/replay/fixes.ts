// What a replay can change, and what it assumes that each change costs.
import { HOUR_MS, MINUTE_MS } from '../../system/time.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import type { Recording } from './recording.ts';

/** Any set of these is replayed together, so a token that two of them would save is saved once. */
export interface Fixes {
  /** Compact a context that has grown past this many tokens. */
  compactAt?: number;
  /** Cut each tool output to this many tokens. */
  outputCap?: number;
  /** Replace a run of polls with long waits. */
  waitsLong?: boolean;
  /** Hold Codex's request after an empty poll. */
  holdsPolls?: boolean;
  /** Lengthen each of Codex's waits for a subagent. */
  waitsForSubagents?: boolean;
  /** Keep the main conversation's cache for an hour. */
  cachesForAnHour?: boolean;
  /** Compact a large context before a break that outlasts its cache. */
  compactsBeforeBreaks?: boolean;
  /** Keep to one model in a session. */
  keepsModel?: boolean;
  /** Start each session with this many tokens fewer. */
  startsSmallerBy?: number;
  usesStandardTier?: boolean;
  /** Give a subagent a brief in place of the whole conversation. */
  briefsSubagents?: boolean;
  /** Ask the user for approvals, and not a model. */
  asksUser?: boolean;
}

/** A replay fills its fixes up with these, since V8 compiles it again for each shape of object that it meets. */
export const NO_FIXES: Required<Fixes> = {
  compactAt: Infinity,
  outputCap: Infinity,
  waitsLong: false,
  holdsPolls: false,
  waitsForSubagents: false,
  cachesForAnHour: false,
  compactsBeforeBreaks: false,
  keepsModel: false,
  startsSmallerBy: 0,
  usesStandardTier: false,
  briefsSubagents: false,
  asksUser: false,
};

export const BYTES_PER_TOKEN = 4;
export const SUMMARY_TOKENS: Record<AgentName, number> = { codex: 3000, claude: 6000 };
/** What an agent that has lost its context reads again. */
export const REREAD_TOKENS = 20_000;
/** About what a session starts with when the user has added nothing. */
export const BARE_START: Record<AgentName, number> = { codex: 15_000, claude: 20_000 };
/** One cut output in this many makes the agent ask for more of it. */
export const CUTS_PER_FOLLOW_UP = 5;
/** The output of a request that only calls a tool. */
export const CALL_TOKENS = 100;
/** Codex lets one poll wait this long. */
export const LONGEST_WAIT_MS = 5 * MINUTE_MS;
export const SHORT_CACHE_MS = 5 * MINUTE_MS;
export const LONG_CACHE_MS = HOUR_MS;

const SMALLEST_COMPACTED: Record<AgentName, number> = { codex: 30_000, claude: 45_000 };
/** What a start has beyond this many times a bare one is taken for a long prompt, which a compaction removes. */
const LARGEST_START_FACTOR = 4;

/** The size of a context once it has been compacted and the agent has found its feet again. */
export function restartTokens({ agent, usualStart }: Pick<Recording, 'agent' | 'usualStart'>): number {
  const instructions = Math.min(usualStart, LARGEST_START_FACTOR * BARE_START[agent]);
  return Math.max(SMALLEST_COMPACTED[agent], instructions + SUMMARY_TOKENS[agent]) + REREAD_TOKENS;
}
