// SQL for quota readings, and for the turns and uses that count toward one account's limits.

import type { AgentName } from '../../system/vocabulary.ts';
import { sqlText } from './database.ts';

export type Accounts = Record<AgentName, string>;

/** A SQL condition: the turn, or the use, ran on one of these accounts, or names none. */
export const onAccount = (accounts: Accounts | undefined): string =>
  accounts ? `coalesce(account IN (${Object.values(accounts).map(sqlText)}), true)` : 'true';

/** One row for each quota reading of these turns, dated in `at` by its own record, or else by its turn's end. */
export const readingsOf = (turns: string): string => `
  SELECT agent, windowMinutes, "limit", usedPercent, resetsAt,
    coalesce(epoch_ms(try_cast(readAt AS TIMESTAMPTZ)), epoch_ms(ts)) AS "at"
  FROM (SELECT agent, ts, unnest(quota, recursive := true) FROM ${turns})
  WHERE windowMinutes > 0 AND usedPercent IS NOT NULL`;
