// What used each limit.

import type { Unstored } from '../import/summary.ts';
import { isoTime, MINUTE_MS } from '../system/time.ts';
import { AGENTS } from '../system/vocabulary.ts';
import { type InferredWindow, inferWindows } from './five-hours.ts';
import { currentAccounts, type Limit, type LimitSources, readLimits } from './limits.ts';
import { type Database, openDatabase, sqlTime } from './tables/database.ts';
import type { SkippedLine } from './tables/lines.ts';
import { loadTurns } from './tables/log-tables.ts';
import { onAccount } from './tables/readings.ts';

export interface QuotaUser {
  /** Null for turns with no skill or no directory. */
  name: string | null;
  /** Among the skills, the user's own use of the agent. */
  isDirect: boolean;
  turns: number;
  tokens: number | null;
  /** Of the tokens spent in the window. */
  share: number | null;
}

export interface QuotaWindow extends Limit {
  skills: QuotaUser[];
  projects: QuotaUser[];
}

export interface QuotaReport {
  now: string;
  windows: QuotaWindow[];
  /** For each agent that is at work, and has no reading of a window that is still open. */
  inferred: InferredWindow[];
}

const BY_SKILL = `CASE WHEN origin <> 'direct' THEN skill END AS name, origin = 'direct' AS isDirect`;
const BY_PROJECT = 'project AS name, false AS isDirect';

const startOf = ({ resetsAt, readAt, windowMinutes }: Limit): number =>
  Math.max(0, Date.parse(resetsAt ?? readAt) - windowMinutes * MINUTE_MS);

/** A turn that reported no quota is taken to have drawn on the account's. */
function usersOf({ sql }: Database, grouping: string, window: Limit): Promise<QuotaUser[]> {
  const { agent, limit } = window;
  return sql(
    `SELECT *, tokens / nullif(sum(tokens) OVER (), 0) AS share
     FROM (
       SELECT ${grouping}, count(*) AS turns, sum(inputTokens + outputTokens) AS tokens FROM logged_turns
       WHERE agent = $agent AND ts >= ${sqlTime(startOf(window))} AND ${onAccount(currentAccounts())}
         AND coalesce(list_contains([coalesce(reading."limit", '') FOR reading IN quota], $limit), $limit = '')
       GROUP BY ALL
     )
     ORDER BY tokens DESC NULLS LAST, turns DESC, name`,
    { agent, limit: limit ?? '' },
  );
}

/** Each limit of the current accounts as it stood at `now`, with its users. */
export async function readQuota(
  now: number,
  { unstored, ...sources }: Omit<LimitSources, 'unstored'> & { unstored?: Unstored },
): Promise<{ report: QuotaReport; skipped: SkippedLine[] }> {
  const database = await openDatabase();
  try {
    const limits = readLimits(now, { ...sources, unstored: unstored?.rows });
    const from = Math.min(now, ...limits.filter(({ hasReset }) => !hasReset).map(startOf));
    const skipped = await loadTurns(database, { span: { from, to: now }, unstored });
    const windows: QuotaWindow[] = [];
    for (const limit of limits) {
      const skills = limit.hasReset ? [] : await usersOf(database, BY_SKILL, limit);
      const projects = limit.hasReset ? [] : await usersOf(database, BY_PROJECT, limit);
      windows.push({ ...limit, skills, projects });
    }
    const unread = AGENTS.filter((name) => !windows.some(({ agent, hasReset }) => agent === name && !hasReset));
    const inferred = await inferWindows(unread, now, unstored);
    return { report: { now: isoTime(now), windows, inferred }, skipped };
  } finally {
    database.close();
  }
}
