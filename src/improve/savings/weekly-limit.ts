// Turns dollars of Codex's cost into a share of its weekly limit, where the user's own readings give a steady rate.

import type { Advice } from '../../analyze/advise.ts';
import { rounded, type Saving } from '../../analyze/saving.ts';
import { onAccount, readingsOf } from '../../analyze/tables/readings.ts';
import { previousFrom, type Window } from '../../analyze/window.ts';
import { sumOver } from '../../system/groups.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS, WEEK_MS } from '../../system/time.ts';
import type { JudgedChange } from '../verdicts/verdict.ts';
import { agentReachedBy } from './applied.ts';
import type { SavedInAll } from './verdict.ts';

export const FIT_MS = 28 * DAY_MS;
/** A longer gap between two readings may hide use on another machine, so its points and cost are left out. */
const LONGEST_GAP_MS = HOUR_MS;
/** Readings are in whole points, so fewer than this are mostly rounding. */
export const MIN_POINTS = 10;
/** Assumed: a rate is steady if it has this many weeks behind it, and none is further from it than this. */
const STEADY = { weeks: 2, spread: 0.25 };

/**
 * One weekly window: the percentage points of the limit that were used between readings, and the cost of the same
 * periods.
 */
export interface LimitWeek {
  from: number;
  points: number;
  usd: number;
}

/** Oldest first. Readings are grouped by the hour of their reset, which varies by seconds within one window. */
export function limitWeeks({ sql, accounts }: Window): Promise<LimitWeek[]> {
  return sql(`
    WITH events AS (
      SELECT epoch_ms(ts) AS "at", steadyUsd AS usd, NULL AS usedPercent, NULL AS resetHour
      FROM uses WHERE ${onAccount(accounts)}
      UNION ALL SELECT "at", 0, usedPercent, round(epoch_ms(try_cast(resetsAt AS TIMESTAMPTZ)) / ${HOUR_MS})
      FROM (${readingsOf(`(FROM turns WHERE ${onAccount(accounts)})`)}) WHERE windowMinutes = ${WEEK_MS / MINUTE_MS} AND "limit" IS NULL
    ), readings AS (
      SELECT *, sum(usd) OVER (ORDER BY "at") AS spent FROM events QUALIFY resetHour IS NOT NULL
    ), stretches AS (
      SELECT "at", resetHour, usedPercent - lag(usedPercent) OVER own AS points, spent - lag(spent) OVER own AS usd
      FROM readings WINDOW own AS (PARTITION BY resetHour ORDER BY "at", usedPercent)
      QUALIFY "at" - lag("at") OVER own <= ${LONGEST_GAP_MS} AND lag(usedPercent) OVER own < 100
    )
    SELECT min("at") AS "from", sum(points) AS points, sum(usd) AS usd FROM stretches GROUP BY resetHour ORDER BY "from"`);
}

/** The share of the limit that a dollar takes. Undefined if the weeks disagree, or are too few. */
export function steadyRate(weeks: LimitWeek[]): number | undefined {
  const busy = weeks.filter(({ points }) => points >= MIN_POINTS);
  const rate = sumOver(busy, ({ points }) => points) / sumOver(busy, ({ usd }) => usd);
  const agrees = ({ points, usd }: LimitWeek): boolean => Math.abs(points / usd / rate - 1) <= STEADY.spread;
  return busy.length >= STEADY.weeks && busy.every(agrees) ? rate / 100 : undefined;
}

type Figures = Pick<Advice, 'candidates' | 'totalSavings'> & { changes: JudgedChange[]; saved: SavedInAll | null };

/** Adds `limitShare` to each of Codex's promises and savings. */
export async function withLimitShares(figures: Figures, window: Window): Promise<Figures> {
  const { candidates, totalSavings, changes, saved } = figures;
  const isOfCodex = (change: JudgedChange): boolean => agentReachedBy(change) === 'codex';
  const isNeeded = changes.some(isOfCodex) || candidates.some(({ saving }) => saving.agent === 'codex');
  const from = Math.max(window.until - FIT_MS, previousFrom(window));
  const recent = window.with({ from, filter: { agent: 'codex' }, isEveryday: false });
  const rate = isNeeded && steadyRate(await limitWeeks(recent));
  if (!rate) return figures;

  const withShare = <Amount extends { costUsd: number | null }>(amount: Amount): Amount =>
    amount.costUsd ? { ...amount, limitShare: rounded(amount.costUsd * rate) } : amount;
  const ifCodex = <Amount extends Pick<Saving, 'agent' | 'costUsd'>>(amount: Amount): Amount =>
    amount.agent === 'codex' ? withShare(amount) : amount;
  return {
    candidates: candidates.map((candidate) => ({ ...candidate, saving: ifCodex(candidate.saving) })),
    totalSavings: totalSavings.map(ifCodex),
    changes: changes.map((change) => {
      const { saved, promised } = change;
      if (!isOfCodex(change)) return change;
      return { ...change, saved: saved && withShare(saved), promised: promised && withShare(promised) };
    }),
    saved: saved && { ...saved, agents: saved.agents.map(ifCodex) },
  };
}
