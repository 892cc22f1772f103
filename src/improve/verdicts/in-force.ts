// Whether the requests of new sessions show that a change of an agent's settings has taken effect.

import type { Sign, WritableKey } from '../../agents/settings-file.ts';
import { type Database, sqlText } from '../../analyze/tables/database.ts';
import type { AgentChange } from '../../config/change.ts';
import { LARGE_OUTPUT_BYTES, PREMIUM_TIERS } from '../../log/request.ts';
import { grouped, percent } from '../../system/text.ts';
import { formatDuration } from '../../system/time.ts';
import { writableKey } from '../agent-settings/allowed.ts';
import { type SessionScope, withSessions } from './sessions.ts';
import type { InForce } from './verdict.ts';

/** An agent counts a context a little differently than the service does. */
const CONTEXT_SLACK = 1.1;
/** A share of requests varies by itself, so it must fall to this part of what it was. */
const CLEAR_FALL = 0.75;

interface Reading {
  figure: number | null;
  hasCompacted: boolean;
}

interface Test {
  label: string;
  /** One figure for all the requests of a side, or null if they say nothing. */
  sql: (key?: WritableKey) => string;
  format: (figure: number) => string;
  /** Undefined while the figure could be the same without the change. */
  holds: (seen: {
    before: number | null;
    after: number;
    hasCompacted: boolean;
    to: unknown;
    key?: WritableKey;
  }) => boolean | undefined;
}

function underLimit(limit: number, isTested: boolean, figure: number): boolean | undefined {
  return figure > limit ? false : isTested || undefined;
}

const TESTS: Record<Sign, Test> = {
  context: {
    label: 'the largest context that was carried on without a compaction',
    sql: () => `max(carriedTokens) FILTER (role = 'main' AND NOT afterCompaction)`,
    format: (tokens) => `${grouped(tokens)} tokens`,
    holds: ({ after, hasCompacted, to }) => underLimit(Number(to) * CONTEXT_SLACK, hasCompacted, after),
  },
  toolOutput: {
    label: 'the largest tool output',
    sql: (key) => {
      const outputs = `[output.bytes FOR output IN largeOutputs IF ${key?.tool ? `output.tool = ${sqlText(key.tool)}` : 'true'}]`;
      return `max(coalesce(list_max(${outputs}), least(toolOutputBytes, ${LARGE_OUTPUT_BYTES}))) FILTER (toolOutputBytes > 0)`;
    },
    format: (bytes) =>
      bytes <= LARGE_OUTPUT_BYTES ? `at most ${grouped(LARGE_OUTPUT_BYTES)} bytes` : `${grouped(bytes)} bytes`,
    holds({ before, after, to, key }) {
      const limit = Number(to) * (key?.bytesPerUnit ?? 1);
      return underLimit(limit, (before ?? 0) > limit, after);
    },
  },
  tier: {
    label: 'the share of requests on the premium tier',
    sql: () => `avg(coalesce(serviceTier IN (${PREMIUM_TIERS.map(sqlText)}), false)::INT)`,
    format: percent,
    holds: ({ after }) => after < 0.5,
  },
  cacheLifetime: {
    label: 'the share of cache writes that last an hour',
    sql: () =>
      `sum(cacheWrite1hTokens) FILTER (role = 'main') / nullif(sum(cacheWriteTokens) FILTER (role = 'main'), 0)`,
    format: percent,
    holds: ({ after, to }) => after > 0.5 === (to === '1h'),
  },
  polls: shareThatFalls('only poll', 'polled IS NOT NULL'),
  // Commands that end soon or keep printing leave the figure as it was, so it can never show that a wait is not in force.
  waits: {
    label: 'the average time from a poll to the next request',
    sql: () => 'avg(msToNext) FILTER (polled IS NOT NULL)',
    format: formatDuration,
    holds: ({ before, after }) => (before && before <= after * CLEAR_FALL ? true : undefined),
  },
  forks: shareThatFalls('are from forked subagents', `role = 'forked-subagent'`),
  approvalReviews: shareThatFalls('review an approval', `role = 'approval-review'`),
};

function shareThatFalls(what: string, condition: string): Test {
  return {
    label: `the share of requests that ${what}`,
    sql: () => `avg((${condition})::INT)`,
    format: percent,
    holds: ({ before, after }) => (before ? after <= before * CLEAR_FALL : undefined),
  };
}

/** The hook is switched by a setting of Tandem's, but reaches sessions as one of Codex's own does. */
export const HOLD_HOOK: AgentChange = { kind: 'agent', agent: 'codex', path: ['hooks'], from: null, to: true };

/** A sentence does not say what it is for, so its sign comes from the rule that gave it. */
const INSTRUCTION_SIGNS: Record<string, Sign> = { polling: 'polls', 'subagent-cost': 'forks' };

/** Undefined for a change that leaves no sign in the requests. */
export async function inForceOf(
  { sql }: Pick<Database, 'sql'>,
  scope: SessionScope,
  change: AgentChange,
  rule = '',
): Promise<InForce | undefined> {
  const key = writableKey(change);
  const sign = change.kind === 'instruction' ? INSTRUCTION_SIGNS[rule] : change === HOLD_HOOK ? 'waits' : key?.sign;
  const test = sign && TESTS[sign];
  if (!test) return undefined;
  const sides = await sql<Reading & { isAfter: boolean }>(`${withSessions(scope)}
    SELECT isAfter, (${test.sql(key)})::DOUBLE AS figure, bool_or(afterCompaction) AS hasCompacted FROM (
      SELECT *, epoch_ms(lead(ts) OVER (PARTITION BY contextId ORDER BY seq) - ts) AS msToNext,
        lag(contextTokens) OVER (PARTITION BY contextId ORDER BY seq) AS carriedTokens FROM session_requests
    ) GROUP BY isAfter`);
  const before = sides.find(({ isAfter }) => !isAfter)?.figure ?? null;
  const { figure: after = null, hasCompacted = false } = sides.find(({ isAfter }) => isAfter) ?? {};
  if (after === null) return { state: 'unknown', evidence: 'no new session has put it to the test' };
  const holds = test.holds({ before, after, hasCompacted, to: change.to, key });
  return {
    state: holds === undefined ? 'unknown' : holds ? 'yes' : 'no',
    evidence: `${test.label} is ${test.format(after)}${before === null ? '' : `, and was ${test.format(before)}`}`,
  };
}
