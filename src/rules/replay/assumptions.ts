// What a replay takes for granted. Each figure says whether it was measured, and docs/method.md has the sources.
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../system/time.ts';
import type { AgentName } from '../../system/vocabulary.ts';

type ByAgent = Record<AgentName, number>;

/** Assumed. Codex counts the same way. */
export const BYTES_PER_TOKEN = 4;
/** Assumed: the output of a request that only calls a tool. */
export const CALL_TOKENS = 100;
/** Assumed: the length of a compaction's summary. */
export const SUMMARY_TOKENS: ByAgent = { codex: 3000, claude: 6000 };
/** Assumed: the least that a compaction leaves. The medians of 188 real ones are 22k and 52k. */
export const SMALLEST_COMPACTED: ByAgent = { codex: 30_000, claude: 45_000 };
/** Measured on 188 real compactions: what the agent then reads again, at 8k to 26k tokens. */
export const REREAD_TOKENS = { low: 8000, usual: 20_000, high: 26_000 };
/** Assumed: the most requests that reading again takes. */
export const MAX_REREAD_REQUESTS = 10;
/** Measured: the median pause of those compactions. */
export const COMPACTION_MS: ByAgent = { codex: 46 * SECOND_MS, claude: 89 * SECOND_MS };
/** Measured on real cut outputs: how often the agent asks for more. For Claude's Read it is assumed to be the same. */
export const FOLLOW_UP_RATE: ByAgent = { codex: 0.19, claude: 0.4 };
/**
 * Measured on the 13 saved outputs under 50 kB that Claude opened in published sessions: how much of the file it read,
 * and in how many requests. Of larger files, which no advised cap adds to, it read less.
 */
export const SAVED_FILE = { readShare: 0.86, requests: 1.4 };
/** Measured: about what a session starts with when the user has added nothing. */
export const BARE_START: ByAgent = { codex: 15_000, claude: 20_000 };
/** Measured on Codex 0.177.4: its instructions are this much longer when the user is the one who approves. */
export const ASKING_TOKENS = 820;
/** Assumed: a context that falls below this share of its size was compacted or cleared, even if the history is silent. */
export const CLEARED_SHARE = 0.6;
/** Measured: Codex lets one poll wait this long. */
export const LONGEST_WAIT_MS = 5 * MINUTE_MS;
/** Claude's two documented lifetimes. Codex's cache is assumed to last as long as the longer. */
export const CACHE_MS = { short: 5 * MINUTE_MS, long: HOUR_MS };
