import { IS_FAILURE } from '../log/row.ts';
import { sumOfUsd } from './cost/kinds.ts';

/** Of a set of delegations. A sum or percentile is null when no turn has the figure. */
export interface Totals {
  total: number;
  ok: number;
  failed: number;
  cancelled: number;
  /** Turns that hit a limit and gave way to another, which has its own outcome. */
  fallbacks: number;
  unknown: number;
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
  /** At API prices. The `priced` turns are those whose tokens or cost are known. */
  cost: number | null;
  estimatedUsd: number | null;
  priced: number;
}

export interface TotalsRow extends Omit<Totals, 'failed' | 'unknown' | 'failures' | 'medianMs' | 'p95Ms'> {
  causes: { key: string; value: number }[] | null;
  percentiles: [median: number, p95: number] | null;
}

export const NO_TOTALS: TotalsRow = {
  total: 0,
  ok: 0,
  cancelled: 0,
  fallbacks: 0,
  causes: null,
  withTokens: 0,
  inputTokens: null,
  cachedInputTokens: null,
  outputTokens: null,
  cacheShare: null,
  percentiles: null,
  medianResponseChars: null,
  cost: null,
  estimatedUsd: null,
  priced: 0,
};

const CAUSE = `CASE
  WHEN outcome = 'tool-error' AND errorKind <> 'other' THEN outcome || ': ' || errorKind ELSE outcome END`;

/** The SQL columns of a `TotalsRow`, over `costed_delegations`. In grouping sets, `histogram` would take most of the time. */
export const TOTALS_COLUMNS = `count(*) AS total, count(*) FILTER (outcome = 'ok') AS ok,
    count(*) FILTER (outcome = 'user-cancelled') AS cancelled, count(*) FILTER (outcome = 'fallback') AS fallbacks,
    list_histogram(list(${CAUSE}) FILTER (${IS_FAILURE})) AS causes,
    count(inputTokens) AS withTokens, sum(inputTokens) AS inputTokens, sum(cachedInputTokens) AS cachedInputTokens,
    sum(outputTokens) AS outputTokens,
    sum(cachedInputTokens) / nullif(sum(CASE WHEN cachedInputTokens IS NOT NULL THEN inputTokens END), 0) AS cacheShare,
    quantile_disc(elapsedMs, [0.5, 0.95]) AS percentiles, quantile_disc(responseChars, 0.5) AS medianResponseChars,
    ${sumOfUsd('costUsd')} AS cost, ${sumOfUsd('estimatedUsd')} AS estimatedUsd, count(costUsd) AS priced`;

export function toTotals({ total, ok, cancelled, fallbacks, causes, percentiles, ...sums }: TotalsRow): Totals {
  const failures = (causes ?? [])
    .map(({ key, value }) => ({ cause: key, turns: value }))
    .sort((a, b) => b.turns - a.turns);
  const failed = failures.reduce((sum, { turns }) => sum + turns, 0);
  const [medianMs = null, p95Ms = null] = percentiles ?? [];
  const unknown = total - ok - failed - cancelled - fallbacks;
  return { total, ok, failed, cancelled, fallbacks, unknown, failures, ...sums, medianMs, p95Ms };
}
