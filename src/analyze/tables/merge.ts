import { COLUMN_NAMES, COLUMNS, KNOWN_AT_START, TRUST } from './columns.ts';
import type { Database } from './database.ts';
import { matchByTime, type TimedRow } from './match-by-time.ts';

/** An import writes all that it knows of a turn each time, so only its last row counts, and that may withdraw the turn. */
const DROP_REPLACED = `
  DELETE FROM rows WHERE observer = 'history' AND turnId IS NOT NULL AND (withdrawn OR n NOT IN (
    SELECT arg_max(n, (ts, n)) FROM rows WHERE observer = 'history' GROUP BY turnId
  ))`;

/** An import that finds it joined a call to the wrong turn withdraws the call's rows so far. */
const DROP_MISJUDGED = `
  DELETE FROM rows USING (SELECT toolUseId AS id, max(n) AS last FROM rows WHERE observer = 'transcript' AND withdrawn GROUP BY ALL)
  WHERE observer = 'transcript' AND toolUseId = id AND n <= last`;

/** A row without a turn id belongs to the last turn of its tool call: after a fallback, the one that answered. */
const CREATE_KEYS = `
  CREATE OR REPLACE TABLE keys AS
  SELECT n, coalesce(turnId, lastTurnId, 'call ' || toolUseId, printf('row %015d', n)) AS key
  FROM rows LEFT JOIN (
    SELECT toolUseId, arg_max(turnId, (ts, n)) AS lastTurnId FROM rows WHERE turnId IS NOT NULL GROUP BY ALL
  ) USING (toolUseId)`;

/** Only a thread with several observers, and some row that no turn id claims, has anything left to join. */
const SELECT_TIMED_ROWS = `
  SELECT key, min(threadId) AS threadId, list(DISTINCT observer) AS observers,
    count(turnId) > 0 AS hasTurnId, count(toolUseId) > 0 AS hasToolUseId,
    min(coalesce(epoch_ms(startedAt), epoch_ms(ts) - elapsedMs)) AS startMs, max(epoch_ms(ts)) AS endMs
  FROM rows JOIN keys USING (n)
  WHERE key IN (SELECT key FROM rows JOIN keys USING (n) WHERE threadId IN (FROM unmatched))
  GROUP BY key`;
const CREATE_UNMATCHED = `
  CREATE OR REPLACE TABLE unmatched AS
  SELECT threadId FROM rows JOIN keys USING (n) WHERE threadId IS NOT NULL
  GROUP BY ALL HAVING min(observer) <> max(observer) AND bool_or(key LIKE 'call %' OR key LIKE 'row %')`;

/** The first turn of a fallback has the same caller as the second. */
const EARLIER_TURNS_OF_CALLS = `
  SELECT DISTINCT turn.turnId AS key, caller.n, caller.observer, 'unknown' AS outcome,
    caller.tool, caller.skill, caller.viaAgent, caller.subagent
  FROM rows turn JOIN rows caller USING (toolUseId)
  WHERE turn.outcome = 'fallback' AND turn.turnId IS NOT NULL AND caller.observer IN ('hook', 'transcript')`;

/** Ranks rows by their observer's place in `order`, and then the later line first. Lower is better. */
const rank = (order: string[]): string =>
  `coalesce(list_position(${JSON.stringify(order).replaceAll('"', "'")}, observer), 9) * (1::BIGINT << 40) - n`;
const UNFINISHED = `(outcome = 'unknown')::BIGINT << 44`;

const best = (name: keyof typeof COLUMNS): string =>
  `arg_min(${name}, by_${COLUMNS[name][1]}${KNOWN_AT_START.has(name) ? '' : ' + unfinished'})`;
const SPECIAL: Partial<Record<keyof typeof COLUMNS, string>> = {
  // A caller that never saw the end still shows that the turn was a delegation.
  origin: `coalesce(arg_min(nullif(origin, 'direct'), by_starter), 'direct')`,
  errorKind: `CASE WHEN ${best('outcome')} <> 'ok'
    THEN coalesce(arg_min(nullif(errorKind, 'other'), by_runner + unfinished), ${best('errorKind')}) END`,
};

/**
 * The order does not depend on which other rows are loaded, so neither does a tie in a later query. Most queries leave out
 * the user's own turns, and skip them faster when they lie together.
 */
const inOrder = (turns: string): string =>
  `SELECT ${COLUMN_NAMES.map((name) => (name === 'project' ? 'coalesce(project, cwd) AS project' : name))},
     coalesce(startedAt, ts - to_milliseconds(elapsedMs), ts) AS beganAt
   FROM (${turns}) ORDER BY origin = 'direct', ts, n, turnId`;

const SELECT_SINGLE = `SELECT n, ${COLUMN_NAMES.join(', ')} FROM rows`;
export const SELECT_MERGED = inOrder(`
  WITH shared AS (SELECT n, key FROM keys QUALIFY count(*) OVER (PARTITION BY key) > 1 OR key IN (SELECT key FROM earlier))
  ${SELECT_SINGLE} ANTI JOIN shared USING (n)
  UNION ALL
  SELECT min(n), ${COLUMN_NAMES.map((name) => SPECIAL[name] ?? best(name)).join(', ')}
  FROM (
    SELECT *, ${UNFINISHED} AS unfinished,
      ${Object.entries(TRUST).map(([name, order]) => `${rank(order)} AS by_${name}`)}
    FROM (FROM rows JOIN shared USING (n) UNION ALL BY NAME FROM earlier)
  )
  GROUP BY key`);

async function joinByTime({ sql }: Database): Promise<void> {
  const [created] = await sql<{ Count: number }>(CREATE_UNMATCHED);
  const joined = matchByTime(created?.Count ? await sql<TimedRow>(SELECT_TIMED_ROWS) : []);
  if (joined.size === 0) return;
  await sql(
    `UPDATE keys SET key = pair[2] FROM unnest(from_json($pairs, '[["VARCHAR"]]')) AS joined(pair) WHERE key = pair[1]`,
    { pairs: JSON.stringify([...joined]) },
  );
}

/** Works out which of `rows` saw the same turn, and returns the query that gives each turn once. */
export async function mergeRows(database: Database): Promise<string> {
  const { sql } = database;
  await sql(`${DROP_REPLACED}; ${DROP_MISJUDGED}; ${CREATE_KEYS}`);
  await joinByTime(database);
  const [{ isShared } = {}] = await sql<{ isShared?: boolean }>(
    'SELECT count(DISTINCT key) < count(*) AS isShared FROM keys',
  );
  if (!isShared) return inOrder(SELECT_SINGLE);
  await sql(`CREATE OR REPLACE TABLE earlier AS ${EARLIER_TURNS_OF_CALLS}`);
  return SELECT_MERGED;
}
