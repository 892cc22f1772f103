import { sqlText } from './database.ts';

/**
 * That a turn drew on the limits that apply now. `account` is Codex's current one; a turn that names no account counts
 * for it.
 */
export const onAccount = (account: string | undefined): string =>
  account === undefined ? 'true' : `(agent <> 'codex' OR coalesce(account = ${sqlText(account)}, true))`;

/** One row for each quota reading of these turns, dated in `at` by its own record, or else by its turn's end. */
export const readingsOf = (turns: string): string => `
  SELECT agent, windowMinutes, "limit", usedPercent, resetsAt,
    coalesce(epoch_ms(try_cast(readAt AS TIMESTAMPTZ)), epoch_ms(ts)) AS "at"
  FROM (SELECT agent, ts, unnest(quota, recursive := true) FROM ${turns})
  WHERE windowMinutes > 0 AND usedPercent IS NOT NULL`;
