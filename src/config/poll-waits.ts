// How long Codex is made to wait in place of polling. What enforces a wait and what predicts its saving both read these.
import { MINUTE_MS, SECOND_MS } from '../system/time.ts';

const FIRST_HOLD_MS = 5 * SECOND_MS;
/** A hook cannot see a correction that is sent from Codex's app or an editor, so this is also the most that one is delayed. */
export const LONGEST_HOLD_MS = 30 * SECOND_MS;

/** How long the hook holds the request that follows this many empty polls in a row. */
export const holdMs = (emptyPolls: number): number => Math.min(FIRST_HOLD_MS * 2 ** (emptyPolls - 1), LONGEST_HOLD_MS);

/** The shortest wait for a subagent. It stays under five minutes, the least for which a prompt is cached. */
export const SUBAGENT_WAIT_MS = 4 * MINUTE_MS;
export const SUBAGENT_WAIT_TABLE = ['features', 'multi_agent_v2'];
/** Codex does not start unless each of these is at most the next. */
export const SUBAGENT_WAIT_KEYS = ['min_wait_timeout_ms', 'default_wait_timeout_ms', 'max_wait_timeout_ms'] as const;
