// The things that are charged at different rates, and what a use of them comes to. The sum is here twice, for
// TypeScript and for SQL, and a test holds the two to each other.
import { WEIGHTS } from '../../log/weights.ts';

const TOKEN_KINDS = ['input', 'cachedInput', 'cacheWrite', 'cacheWrite1h', 'output'] as const;
export const KINDS = [...TOKEN_KINDS, 'webSearch'] as const;
export type Kind = (typeof KINDS)[number];

/** In dollars for one token or search. */
export type Rates = Record<Kind, number>;

const byKind = (figure: (kind: Kind) => number): Record<Kind, number> =>
  Object.fromEntries(KINDS.map((kind) => [kind, figure(kind)])) as Record<Kind, number>;

/** The fee for a search is the same in every tier and region. */
export const scaled = (rates: Rates, factor: number): Rates => ({
  ...byKind((kind) => rates[kind] * factor),
  webSearch: rates.webSearch,
});

/** Input includes what was read from the cache and written to it, and the writes include those for an hour. */
export const COUNT_COLUMNS = [
  'inputTokens',
  'cachedInputTokens',
  'cacheWriteTokens',
  'cacheWrite1hTokens',
  'outputTokens',
  'webSearches',
] as const;
export type Counts = Partial<Record<(typeof COUNT_COLUMNS)[number], number | null>>;

function countsByKind(counts: Counts): Record<Kind, number> {
  const cachedInput = counts.cachedInputTokens ?? 0;
  const written = counts.cacheWriteTokens ?? 0;
  const cacheWrite1h = counts.cacheWrite1hTokens ?? 0;
  return {
    input: Math.max((counts.inputTokens ?? 0) - cachedInput - written, 0),
    cachedInput,
    cacheWrite: written - cacheWrite1h,
    cacheWrite1h,
    output: counts.outputTokens ?? 0,
    webSearch: counts.webSearches ?? 0,
  };
}

export function costAt(rates: Rates, counts: Counts): number {
  const counted = countsByKind(counts);
  return KINDS.reduce((usd, kind) => usd + counted[kind] * rates[kind], 0);
}

/** `countsByKind` in SQL. */
export const COUNT_OF: Record<Kind, string> = {
  input: 'greatest(inputTokens - cachedInputTokens - cacheWriteTokens, 0)',
  cachedInput: 'cachedInputTokens',
  cacheWrite: '(cacheWriteTokens - cacheWrite1hTokens)',
  cacheWrite1h: 'cacheWrite1hTokens',
  output: 'outputTokens',
  webSearch: 'webSearches',
};

/** `costAt` in SQL, for rates in columns such as `outputRate`. */
export const sqlCostAt = (suffix: string): string =>
  `(${KINDS.map((kind) => `${COUNT_OF[kind]} * ${kind}${suffix}`).join(' + ')})`;

const weightsOf = (agent: keyof typeof WEIGHTS): string =>
  TOKEN_KINDS.map((kind) => `${COUNT_OF[kind]} * ${WEIGHTS[agent][kind]}::DOUBLE`).join(' + ');
export const WEIGHT = `CASE agent WHEN 'claude' THEN ${weightsOf('claude')} ELSE ${weightsOf('codex')} END`;

/** It adds whole numbers of billionths, so that the sum does not depend on the order of its rows. */
export const sumOfUsd = (amount: string): string => `(sum(try_cast(${amount} * 1e9 AS BIGINT)) / 1e9)`;

export const ESTIMATED_USD = `CASE priceSource WHEN 'estimate' THEN costUsd ELSE 0 END`;
