import { windowName } from '../log/quota.ts';
import { IS_FAILURE } from '../log/row.ts';
import { isoTime } from '../system/time.ts';
import { sqlLocalDay, sqlTime } from './tables/database.ts';
import { onAccount, readingsOf } from './tables/readings.ts';
import { type Spending, spendingOf } from './threads/spending.ts';
import type { Window } from './window.ts';

const SHOWN_THREADS = 10;
const CHARTED_THREADS = 4;
const QUOTA_POINTS = 400;

export interface DayOfSkill {
  day: string;
  skill: string | null;
  /** The user's own use of Codex, which has no skill. */
  isDirect: boolean;
  tokens: number;
}

export interface QuotaSeries {
  name: string;
  windowMinutes: number;
  lastPercent: number;
  /** The highest reading in each of at most 400 stretches of time. */
  readings: { at: string; usedPercent: number; resetsAt: string | null }[];
}

export interface SkillDurations {
  skill: string | null;
  turns: number;
  percentilesMs: [p5: number, p25: number, p50: number, p75: number, p95: number];
}

export interface ThreadUse {
  threadId: string;
  title: string | null;
  status: string | null;
  /** What was last noted about it. */
  note: string | null;
  skill: string | null;
  project: string | null;
  turns: number;
  failed: number;
  tokens: number | null;
  lastUsedAt: string;
}

/** What only the HTML page shows. */
export interface Detail {
  tokens: DayOfSkill[];
  quota: QuotaSeries[];
  durations: SkillDurations[];
  /** Those that took the most tokens. */
  threads: ThreadUse[];
  /** Of the costliest threads, delegated or direct, as far as their requests lie in the window. */
  spending: (Spending & { threadId: string })[];
}

const selectTokens = ({ from, until }: Window): string => `
  SELECT ${sqlLocalDay({ from, to: until })}::VARCHAR AS day, CASE WHEN origin <> 'direct' THEN skill END AS skill, origin = 'direct' AS isDirect,
    sum(inputTokens + coalesce(outputTokens, 0)) AS tokens
  FROM turns WHERE inputTokens IS NOT NULL AND (agent = 'codex' OR origin <> 'direct') GROUP BY ALL ORDER BY ALL`;

const SELECT_DURATIONS = `
  SELECT skill, count(*) AS turns, quantile_disc(elapsedMs, [0.05, 0.25, 0.5, 0.75, 0.95]) AS percentilesMs
  FROM delegations WHERE elapsedMs IS NOT NULL GROUP BY skill ORDER BY turns DESC, skill`;

const SELECT_THREADS = `
  WITH largest AS (
    SELECT threadId, count(*) AS turns, sum(inputTokens + outputTokens) AS tokens FROM delegations
    WHERE threadId IS NOT NULL GROUP BY threadId ORDER BY tokens DESC NULLS LAST, turns DESC, threadId LIMIT ${SHOWN_THREADS}
  )
  SELECT threadId, nullif(title, '') AS title, status, summaries[-1].text AS note, used.* EXCLUDE (threadId), turns, tokens
  FROM largest JOIN (
    SELECT threadId, arg_min(skill, (ts, skill)) AS skill, arg_min(project, (ts, project)) AS project,
      count(*) FILTER (${IS_FAILURE}) AS failed, strftime(max(ts), '%Y-%m-%dT%H:%M:%S.%gZ') AS lastUsedAt
    FROM delegations SEMI JOIN largest USING (threadId) GROUP BY threadId
  ) used USING (threadId) LEFT JOIN threads USING (threadId)
  ORDER BY tokens DESC NULLS LAST, turns DESC, threadId`;

interface Stretch {
  windowMinutes: number;
  limit: string | null;
  lastPercent: number;
  peak: { at: Date; usedPercent: number; resetsAt: string | null };
}

/** A quota belongs to the account, so no filter narrows it. */
async function quotaSeries({ sql, from, until, account }: Window): Promise<QuotaSeries[]> {
  const turns = `FROM logged_turns WHERE agent = 'codex' AND ${onAccount(account)} AND ts BETWEEN ${sqlTime(from)} AND ${sqlTime(until)}`;
  const stretches = await sql<Stretch>(
    `WITH readings AS (
       SELECT *, epoch_ms("at") AS ts FROM (${readingsOf(`(${turns})`)})
     ), span AS (SELECT epoch_ms(min(ts)) AS startMs, ${until} + 1 - startMs AS lengthMs FROM readings)
     SELECT windowMinutes, "limit", arg_max(usedPercent, (ts, usedPercent)) AS lastPercent,
       max({usedPercent: usedPercent, "at": ts, resetsAt: resetsAt}) AS peak
     FROM readings, span
     GROUP BY windowMinutes, "limit", (epoch_ms(ts) - startMs) * ${QUOTA_POINTS} // lengthMs
     ORDER BY "limit" NULLS FIRST, windowMinutes, min(ts)`,
  );
  const series = new Map<string, QuotaSeries>();
  for (const { windowMinutes, limit, lastPercent, peak } of stretches) {
    const name = `${windowName(windowMinutes)}${limit ? ` (${limit})` : ''}`;
    const readings = [...(series.get(name)?.readings ?? []), { ...peak, at: isoTime(peak.at) }];
    series.set(name, { name, windowMinutes, lastPercent, readings });
  }
  return [...series.values()];
}

/** `costliest` has the costliest thread first. */
export async function detailOf(window: Window, costliest: { threadId: string }[]): Promise<Detail> {
  const spending: Detail['spending'] = [];
  for (const { threadId } of costliest.slice(0, CHARTED_THREADS)) {
    const found = await spendingOf(window.sql, 'requests', threadId);
    if (found) spending.push({ threadId, ...found });
  }
  return {
    tokens: await window.sql(selectTokens(window)),
    quota: await quotaSeries(window),
    durations: await window.sql(SELECT_DURATIONS),
    threads: await window.sql(SELECT_THREADS),
    spending,
  };
}
