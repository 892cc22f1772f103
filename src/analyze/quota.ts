import { forecastOf, type TimedReading, windowName } from '../log/quota.ts';
import type { QuotaReading, Row } from '../log/row.ts';
import { DAY_MS, isoTime, MINUTE_MS } from '../system/time.ts';
import type { AgentName } from '../system/vocabulary.ts';
import { AGENTS } from '../system/vocabulary.ts';
import { type Database, openDatabase, sqlTime } from './tables/database.ts';
import { loadTurns } from './tables/log-tables.ts';
import { onAccount, readingsOf } from './tables/readings.ts';
import type { SkippedLine } from './tables/rows.ts';

/** A window with no reading for this long before the newest reading belongs to a plan that the user has left. */
const FORGOTTEN_AFTER_DAYS = 35;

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

export interface QuotaWindow {
  agent: AgentName;
  name: string;
  windowMinutes: number;
  /** Set for a limit that covers one model rather than the account. */
  limit: string | null;
  usedPercent: number;
  readAt: string;
  ageMs: number;
  resetsAt: string | null;
  /** The reading is of a window that has ended, so it says nothing of the present one. */
  hasReset: boolean;
  projectedPercent: number | null;
  /** Null when the quota lasts until the reset, or too little of the window has passed to tell. */
  runsOutAt: string | null;
  skills: QuotaUser[];
  projects: QuotaUser[];
}

export interface QuotaReport {
  now: string;
  windows: QuotaWindow[];
}

type Reading = TimedReading & { agent: AgentName };

const SELECT_LAST_READINGS = `
  FROM (${readingsOf('account_turns')})
  QUALIFY row_number() OVER (PARTITION BY agent, windowMinutes, "limit" ORDER BY "at" DESC, usedPercent DESC) = 1
    AND "at" >= max("at") OVER (PARTITION BY agent) - ${FORGOTTEN_AFTER_DAYS * DAY_MS}
  ORDER BY agent <> 'codex', "limit" NULLS FIRST, windowMinutes`;

const BY_SKILL = `CASE WHEN origin <> 'direct' THEN skill END AS name, origin = 'direct' AS isDirect`;
const BY_PROJECT = 'project AS name, false AS isDirect';

/** A turn that reported no quota is taken to have drawn on the account's. */
function usersOf({ sql }: Database, grouping: string, from: number, { agent, limit }: Reading): Promise<QuotaUser[]> {
  return sql(
    `SELECT *, tokens / nullif(sum(tokens) OVER (), 0) AS share
     FROM (
       SELECT ${grouping}, count(*) AS turns, sum(inputTokens + outputTokens) AS tokens FROM account_turns
       WHERE agent = $agent AND ts >= ${sqlTime(from)}
         AND coalesce(list_contains([coalesce(reading."limit", '') FOR reading IN quota], $limit), $limit = '')
       GROUP BY ALL
     )
     ORDER BY tokens DESC NULLS LAST, turns DESC, name`,
    { agent, limit: limit ?? '' },
  );
}

async function describeWindow(database: Database, reading: Reading, now: number): Promise<QuotaWindow> {
  const { agent, windowMinutes, usedPercent, at, limit = null } = reading;
  const lengthMs = windowMinutes * MINUTE_MS;
  const resetsAt = Date.parse(reading.resetsAt ?? '') || undefined;
  const hasReset = (resetsAt ?? at + lengthMs) <= now;
  const from = Math.max(0, (resetsAt ?? at) - lengthMs);
  const pace = forecastOf(reading, now);
  return {
    agent,
    name: windowName(windowMinutes),
    windowMinutes,
    limit,
    usedPercent,
    readAt: isoTime(at),
    ageMs: now - at,
    resetsAt: resetsAt ? isoTime(resetsAt) : null,
    hasReset,
    projectedPercent: pace ? Math.round(pace.projectedPercent) : null,
    runsOutAt: pace?.runsOutAt ? isoTime(pace.runsOutAt) : null,
    skills: hasReset ? [] : await usersOf(database, BY_SKILL, from, reading),
    projects: hasReset ? [] : await usersOf(database, BY_PROJECT, from, reading),
  };
}

export interface QuotaSources {
  account: string;
  unstored?: Row[];
  /** Readings that no turn took, such as a live one. */
  fresh?: (QuotaReading & Pick<Reading, 'agent' | 'at'>)[];
}

/** Each quota window as the log last saw it before `now`. Codex's come first, and are those of `account`. */
export async function readQuota(
  now: number,
  { account, unstored, fresh = [] }: QuotaSources,
): Promise<{ report: QuotaReport; skipped: SkippedLine[] }> {
  const database = await openDatabase();
  try {
    const skipped = await loadTurns(database, { span: { from: -Infinity, to: now }, unstored: { rows: unstored } });
    await database.sql(
      `CREATE VIEW account_turns AS FROM logged_turns WHERE ${onAccount(account)} AND ts <= ${sqlTime(now)}`,
    );
    const windows: QuotaWindow[] = [];
    const latest = new Map<string, Reading>();
    for (const reading of [
      ...(await database.sql<Reading>(SELECT_LAST_READINGS)),
      ...fresh.filter(({ at }) => at <= now),
    ]) {
      const key = `${reading.agent} ${reading.windowMinutes} ${reading.limit ?? ''}`;
      if (reading.at >= (latest.get(key)?.at ?? 0)) latest.set(key, reading);
    }
    for (const reading of [...latest.values()].sort((a, b) => AGENTS.indexOf(a.agent) - AGENTS.indexOf(b.agent))) {
      windows.push(await describeWindow(database, reading, now));
    }
    return { report: { now: isoTime(now), windows }, skipped };
  } finally {
    database.close();
  }
}
