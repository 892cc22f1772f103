import { type Database, sqlText, sqlTime } from '../../analyze/tables/database.ts';
import { IS_EVERYDAY } from '../../log/row.ts';
import { DAY_MS } from '../../system/time.ts';
import type { Feedback, MeasuredTurn } from '../measures/threads.ts';
import type { Reach } from './reach.ts';

export const BEFORE_MS = 90 * DAY_MS;
const THREADS_BEFORE = 50;
export const THREADS_AFTER = 100;
/** If Tandem ran fewer threads than this before a change, threads that it did not run are used as well. */
const ENOUGH_OWN_THREADS = 10;

export interface SampledTurn extends MeasuredTurn, Feedback {
  model: string | null;
  isOwn: boolean;
  isAfter: boolean;
}

export interface Sample {
  before: SampledTurn[];
  after: SampledTurn[];
}

export function scopeCondition({ skill, exceptSkills, isCodexOnly }: Reach): string {
  const conditions = exceptSkills.map((name) => `skill IS DISTINCT FROM ${sqlText(name)}`);
  if (skill !== undefined) conditions.push(`skill = ${sqlText(skill)}`);
  if (isCodexOnly) conditions.push(`agent = 'codex'`);
  return conditions.join(' AND ') || 'true';
}

/** For a setting that a thread keeps, its first turn must have the new value after the change, and not before it. */
function keptCondition(kept: NonNullable<Reach['kept']>): string {
  const tests = Object.entries(kept).flatMap(([column, value]) => (value ? `${column} = ${sqlText(value)}` : []));
  const hasNewValue = tests.join(' AND ') || 'NULL';
  return `CASE WHEN isAfter THEN newThread IS NOT false AND (${hasNewValue}) IS NOT false
    ELSE (${hasNewValue}) IS NOT true END`;
}

/** Each thread that took over from a long one, with the thread that the work began on. */
const RENEWALS = `
  links AS (SELECT continuedAs AS id, threadId AS root FROM all_threads WHERE continuedAs IS NOT NULL),
  renewals AS (
    FROM links WHERE root NOT IN (SELECT id FROM links)
    UNION SELECT links.id, renewals.root FROM links JOIN renewals ON links.root = renewals.id
  )`;

/** A thread and its renewals are one unit: apart, a long thread cut in four would count four times. */
export function reachedTurns({ unreachedTurns, agent }: Reach, from: number, to: number): string {
  const turns = `WITH RECURSIVE ${RENEWALS} SELECT *, coalesce(root, threadId, 'turn ' || row_number() OVER ()) AS unit
    FROM costed_turns LEFT JOIN renewals ON id = threadId
    WHERE ${agent ? `agent = ${sqlText(agent)}` : `origin <> 'direct'`} AND ${IS_EVERYDAY} AND ts BETWEEN ${sqlTime(from)} AND ${sqlTime(to)}`;
  return unreachedTurns
    ? `FROM (${turns}) QUALIFY row_number() OVER (PARTITION BY unit ORDER BY ts) > ${unreachedTurns}`
    : turns;
}

const MEASURED = `agent, model, outcome, fingerprint, inputTokens, cachedInputTokens, outputTokens, responseChars, viaAgent,
  sandbox, isReview, verdict, blockingFindings, followedFindings, actedFindings, edits`;

/** The turns of the threads nearest to a change, on each side of it, from `logged_turns` and `all_threads`. */
export async function sampleAround(
  { sql }: Pick<Database, 'sql'>,
  reach: Reach,
  changedMs: number,
  endMs: number,
): Promise<Sample> {
  const { kept, isGated } = reach;
  const scope = scopeCondition(reach);
  const turns = await sql<SampledTurn>(`
    WITH RECURSIVE ${RENEWALS}, delegations AS MATERIALIZED (
      SELECT unit AS threadId, epoch_ms(ts) AS endMs,
        epoch_ms(beganAt) AS startMs, startMs >= ${changedMs} AS isAfter,
        ${isGated} OR origin = 'tandem' AS isOwn, skill, newThread, arm, effort, steadyUsd, ${MEASURED}
      FROM (${reachedTurns(reach, changedMs - BEFORE_MS, endMs)})
      WHERE (isAfter AND isOwn OR endMs < ${changedMs}) AND ${kept ? 'true' : scope}
    ), firstTurns AS (
      FROM delegations QUALIFY row_number() OVER (PARTITION BY threadId ${kept ? '' : ', isAfter'} ORDER BY endMs) = 1
    ), nearest AS (
      SELECT threadId, isAfter, isOwn FROM firstTurns
      WHERE arm IS DISTINCT FROM 'new' AND ${scope} AND ${kept ? keptCondition(kept) : 'true'}
      QUALIFY row_number() OVER (PARTITION BY isAfter, isOwn ORDER BY abs(endMs - ${changedMs}), threadId)
        <= if(isAfter, ${THREADS_AFTER}, ${THREADS_BEFORE})
    ), feedback AS (
      SELECT coalesce(root, rated.threadId) AS threadId, bool_or(rating = 'bad') AS isRatedBad, bool_or(acted) AS acted
      FROM all_threads rated LEFT JOIN renewals ON id = rated.threadId GROUP BY ALL
    )
    SELECT threadId, isAfter, nearest.isOwn, startMs, endMs, steadyUsd AS costUsd, ${MEASURED}, isRatedBad, acted
    FROM delegations JOIN nearest USING (threadId, isAfter) LEFT JOIN feedback USING (threadId)
    ORDER BY endMs, threadId`);

  const earlier = turns.filter(({ isAfter }) => !isAfter);
  const own = earlier.filter(({ isOwn }) => isOwn);
  const before = threadIds(own).length >= ENOUGH_OWN_THREADS ? own : earlier;
  const latest = new Set(threadIds(before).slice(-THREADS_BEFORE));
  return {
    before: before.filter(({ threadId }) => latest.has(threadId)),
    after: turns.filter(({ isAfter }) => isAfter),
  };
}

const threadIds = (turns: SampledTurn[]): string[] => [...new Set(turns.map(({ threadId }) => threadId))];
