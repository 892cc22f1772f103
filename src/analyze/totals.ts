import type { Settings } from '../config/settings.ts';
import { IS_FAILURE } from '../log/row.ts';
import { sqlText } from './tables/database.ts';

export type Prices = Settings['prices'];

/** Of a set of delegations. A sum or percentile is null when no turn has the figure. */
export interface Totals {
  total: number;
  ok: number;
  /** A turn whose outcome is unknown is neither ok nor failed. */
  failed: number;
  /** The failed turns by cause, the most frequent first. */
  failures: { cause: string; turns: number }[];
  /** How many of the turns have token counts. */
  withTokens: number;
  inputTokens: number | null;
  cachedInputTokens: number | null;
  outputTokens: number | null;
  /** Of the input of the turns that say how much was cached. */
  cacheShare: number | null;
  medianMs: number | null;
  p95Ms: number | null;
  medianResponseChars: number | null;
  /** Of the `priced` turns: those with token counts, and a configured price for each kind that they used. */
  cost: number | null;
  priced: number;
}

export interface TotalsRow extends Omit<Totals, 'failed' | 'failures' | 'medianMs' | 'p95Ms'> {
  causes: { key: string; value: number }[] | null;
  percentiles: [median: number, p95: number] | null;
}

const CAUSE = `CASE
  WHEN outcome IN ('tool-error', 'fallback') AND errorKind <> 'other' THEN outcome || ': ' || errorKind ELSE outcome END`;

const charge = (tokens: string, perMillion?: number): string =>
  perMillion === undefined ? `CASE WHEN ${tokens} = 0 THEN 0 END` : `${tokens} * ${perMillion}::DOUBLE`;

/** In billionths, as a whole number, so that a sum does not depend on the order of its rows. */
function costOfTurn(prices: Prices): string {
  const cached = 'coalesce(cachedInputTokens, 0)';
  const cases = Object.entries(prices).map(([model, { input, cachedInput, output }]) => {
    const parts = [
      charge(`(inputTokens - ${cached})`, input),
      charge(cached, cachedInput),
      charge('outputTokens', output),
    ];
    return `WHEN ${sqlText(model)} THEN ${parts.join(' + ')}`;
  });
  return cases.length > 0 ? `try_cast(1000 * CASE model ${cases.join(' ')} END AS BIGINT)` : 'NULL::BIGINT';
}

/** The SQL columns of a `TotalsRow`. */
export function totalsColumns(prices: Prices): string {
  const cost = costOfTurn(prices);
  return `count(*) AS total, count_if(outcome = 'ok') AS ok,
    histogram(${CAUSE}) FILTER (${IS_FAILURE}) AS causes,
    count(inputTokens) AS withTokens, sum(inputTokens) AS inputTokens, sum(cachedInputTokens) AS cachedInputTokens,
    sum(outputTokens) AS outputTokens,
    sum(cachedInputTokens) / nullif(sum(CASE WHEN cachedInputTokens IS NOT NULL THEN inputTokens END), 0) AS cacheShare,
    quantile_disc(elapsedMs, [0.5, 0.95]) AS percentiles, quantile_disc(responseChars, 0.5) AS medianResponseChars,
    sum(${cost}) / 1e9 AS cost, count(${cost}) AS priced`;
}

export function toTotals({ total, ok, causes, percentiles, ...sums }: TotalsRow): Totals {
  const failures = (causes ?? [])
    .map(({ key, value }) => ({ cause: key, turns: value }))
    .sort((a, b) => b.turns - a.turns);
  const failed = failures.reduce((sum, { turns }) => sum + turns, 0);
  const [medianMs = null, p95Ms = null] = percentiles ?? [];
  return { total, ok: ok ?? 0, failed, failures, ...sums, medianMs, p95Ms };
}
