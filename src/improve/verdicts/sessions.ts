// The sessions of one agent on each side of a change of its own settings, whether the user or a delegation began them.

import { sumOfUsd } from '../../analyze/cost/kinds.ts';
import { type Database, sqlText, sqlTime } from '../../analyze/tables/database.ts';
import { IS_EVERYDAY } from '../../log/row.ts';
import { DAY_MS } from '../../system/time.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import { type Sample, type SampledTurn, THREADS_AFTER, THREADS_BEFORE } from './sample.ts';

export const SESSIONS_BEFORE_MS = 28 * DAY_MS;
/** A compaction that comes within this many requests of the last one left too little room to work in. */
const RAPID_WITHIN_REQUESTS = 10;

export interface SessionScope {
  agent: AgentName;
  changedMs: number;
  endMs: number;
  /** Sessions whose context never grew to this size are left out on both sides. */
  minContext: number;
}

/** Defines `sessions` and `session_requests`. A session belongs to the side on which it began. */
export function withSessions({ agent, changedMs, endMs, minContext }: SessionScope): string {
  const span = `agent = ${sqlText(agent)} AND ts BETWEEN ${sqlTime(changedMs - SESSIONS_BEFORE_MS)} AND ${sqlTime(endMs)}`;
  return `WITH agent_turns AS MATERIALIZED (
      SELECT *, epoch_ms(ts) AS endMs, epoch_ms(beganAt) AS startMs
      FROM logged_turns WHERE ${span} AND ${IS_EVERYDAY} AND threadId IS NOT NULL
    ), begun AS (
      SELECT threadId, min(startMs) AS beganMs, beganMs >= ${changedMs} AS isAfter FROM agent_turns GROUP BY threadId
      HAVING first(newThread ORDER BY startMs) IS NOT false
    ), side_requests AS MATERIALIZED (
      SELECT r.*, isAfter, beganMs FROM (FROM all_requests WHERE ${span}) r JOIN begun USING (threadId)
      WHERE isAfter OR ts < ${sqlTime(changedMs)}
    ), sessions AS MATERIALIZED (
      SELECT threadId, isAfter, beganMs FROM side_requests GROUP BY threadId, isAfter, beganMs HAVING max(contextTokens) >= ${minContext}
      QUALIFY row_number() OVER (PARTITION BY isAfter ORDER BY abs(beganMs - ${changedMs}), threadId)
        <= if(isAfter, ${THREADS_AFTER}, ${THREADS_BEFORE})
    ), session_requests AS (FROM side_requests SEMI JOIN sessions USING (threadId))`;
}

/**
 * A session's later turns cost more, and the sessions after a change have had less time to get there. The earlier
 * sessions are therefore cut at the age that the later ones have reached, taken in turn from the oldest to the youngest.
 */
export function atEqualAges(turns: SampledTurn[], endMs: number): Sample {
  const startsOf = (side: SampledTurn[]): Map<string, number> =>
    new Map(side.toReversed().map(({ threadId, startMs }) => [threadId, startMs]));
  const [earlier, after] = [turns.filter(({ isAfter }) => !isAfter), turns.filter(({ isAfter }) => isAfter)];
  const ages = [...startsOf(after).values()].map((startMs) => endMs - startMs).sort((a, b) => b - a);
  const starts = [...startsOf(earlier)].sort(([, a], [, b]) => a - b);
  const cuts = new Map(
    starts.map(([threadId, startMs], place) => [
      threadId,
      startMs + (ages[Math.floor((place * ages.length) / starts.length)] ?? Infinity),
    ]),
  );
  return { before: earlier.filter(({ threadId, startMs }) => startMs <= (cuts.get(threadId) ?? 0)), after };
}

export async function sessionsAround({ sql }: Pick<Database, 'sql'>, scope: SessionScope): Promise<Sample> {
  const turns = await sql<SampledTurn>(`${withSessions(scope)}, rapid AS (
      SELECT turnId, seq - lag(seq) OVER (PARTITION BY contextId ORDER BY seq) <= ${RAPID_WITHIN_REQUESTS} AS isRapid
      FROM session_requests WHERE afterCompaction
    ), compacted AS (
      SELECT turnId, count(*) AS compactions, count(*) FILTER (isRapid) AS rapidCompactions FROM rapid GROUP BY turnId
    ), used AS (
      SELECT turnId, count(*) AS requests, ${sumOfUsd('steadyUsd')} AS costUsd
      FROM session_requests GROUP BY turnId
    ), rated AS (SELECT threadId AS id, bool_or(rating = 'bad') AS isRatedBad FROM all_threads GROUP BY ALL)
    SELECT threadId, isAfter, true AS isOwn, startMs, endMs, agent, model, outcome, fingerprint, edits, isRatedBad,
      requests, used.costUsd, coalesce(compactions, 0) AS compactions, coalesce(rapidCompactions, 0) AS rapidCompactions
    FROM agent_turns JOIN sessions USING (threadId) LEFT JOIN used USING (turnId) LEFT JOIN compacted USING (turnId)
      LEFT JOIN rated ON id = threadId
    WHERE isAfter OR endMs < ${scope.changedMs} ORDER BY endMs, threadId`);
  return atEqualAges(turns, scope.endMs);
}
