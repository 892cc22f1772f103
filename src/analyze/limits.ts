import { asTime, fieldsOf, listOf } from '../agents/fields.ts';
import { quotas } from '../agents/quotas.ts';
import {
  type AgentReading,
  checkedReading,
  endOf,
  forecastOf,
  latestOfEach,
  type TimedReading,
  windowName,
} from '../log/quota.ts';
import type { QuotaReading, Row } from '../log/row.ts';
import { recordsBetween } from '../log/store.ts';
import { DAY_MS, isoTime } from '../system/time.ts';
import { AGENTS, type AgentName } from '../system/vocabulary.ts';

/** A window with no reading for this long belongs to a plan that the user has left. */
const FORGOTTEN_AFTER_MS = 35 * DAY_MS;

export interface Limit {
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
}

export interface LimitSources {
  /** Rows that an import could not add to the log. */
  unstored?: Row[];
  /** What Codex has just answered. */
  live?: QuotaReading[];
  /** False after an import, and where the user has asked that the agents' histories be left unread. */
  readsHistory?: boolean;
}

export const currentAccounts = (): Record<AgentName, string> => ({
  codex: quotas.codex.account(),
  claude: quotas.claude.account(),
});

function toLimit(reading: AgentReading, now: number): Limit {
  const { agent, windowMinutes, usedPercent, at, limit = null, resetsAt = null } = reading;
  const pace = forecastOf(reading, now);
  return {
    agent,
    name: windowName(windowMinutes),
    windowMinutes,
    limit,
    usedPercent,
    readAt: isoTime(at),
    ageMs: now - at,
    resetsAt,
    hasReset: endOf(reading) <= now,
    projectedPercent: pace ? Math.round(pace.projectedPercent) : null,
    runsOutAt: pace?.runsOutAt ? isoTime(pace.runsOutAt) : null,
  };
}

function latestBy(now: number, readingsOf: (agent: AgentName) => TimedReading[]): AgentReading[] {
  const counts = ({ at }: TimedReading): boolean => at <= now && at >= now - FORGOTTEN_AFTER_MS;
  return AGENTS.flatMap((agent) => latestOfEach(readingsOf(agent).filter(counts)).map((one) => ({ ...one, agent })));
}

export function limitReadings(now: number, sources: LimitSources = {}): AgentReading[] {
  const { unstored = [], live = [], readsHistory = true } = sources;
  const accounts = currentAccounts();
  // A turn is filed under the day on which it ended, which may be after a reading that it took.
  const rows = [...recordsBetween('"quota"', now - FORGOTTEN_AFTER_MS, now + DAY_MS), ...unstored];
  // A row that names no agent is Codex's, and one that names no account counts for the current one.
  const loggedFor = (wanted: AgentName): TimedReading[] =>
    rows.flatMap(({ agent, account, quota, ts }) => {
      if ((agent ?? 'codex') !== wanted || (account ?? accounts[wanted]) !== accounts[wanted]) return [];
      return listOf(quota).flatMap((reading) => checkedReading(fieldsOf(reading), asTime(ts) ?? 0));
    });
  const asked = live.flatMap((reading) => checkedReading(reading, now));
  return latestBy(now, (agent) => [
    ...loggedFor(agent),
    ...(readsHistory ? quotas[agent].latest() : quotas[agent].kept()),
    ...(agent === 'codex' ? asked : []),
  ]);
}

/** Every limit of the current accounts as it stood at `now`, Codex's first. One that has reset is among them. */
export function readLimits(now: number = Date.now(), sources?: LimitSources): Limit[] {
  return limitReadings(now, sources).map((reading) => toLimit(reading, now));
}

/** The limits that have not reset, for a caller with no time for the log. The log only adds readings of the past. */
export function currentLimits(): Limit[] {
  const now = Date.now();
  const readings = latestBy(now, (agent) => quotas[agent].latest(true));
  return readings.flatMap((reading) => (endOf(reading) > now ? toLimit(reading, now) : []));
}
