// The kinds of token that are charged differently, and what a request's tokens come to.
import { WEIGHTS } from '../../log/weights.ts';

export const KINDS = ['input', 'cachedInput', 'cacheWrite', 'cacheWrite1h', 'output'] as const;
export type Kind = (typeof KINDS)[number];

/** In dollars for a million tokens. */
export type Rates = Partial<Record<Kind, number>>;

// The rest is SQL, over a row that has a request's token columns and a rate for each kind, such as `outputRate`.

export const TOKEN_COLUMNS = [
  'inputTokens',
  'cachedInputTokens',
  'cacheWriteTokens',
  'cacheWrite1hTokens',
  'outputTokens',
];
export const RATE_COLUMNS = KINDS.map((kind) => `${kind}Rate`);

export const TOKENS_OF: Record<Kind, string> = {
  input: 'greatest(inputTokens - cachedInputTokens - cacheWriteTokens, 0)',
  cachedInput: 'cachedInputTokens',
  cacheWrite: '(cacheWriteTokens - cacheWrite1hTokens)',
  cacheWrite1h: 'cacheWrite1hTokens',
  output: 'outputTokens',
};

export function weightOf(kind: Kind): string {
  const { codex, claude } = { codex: WEIGHTS.codex[kind], claude: WEIGHTS.claude[kind] };
  return `${codex === claude ? codex : `(CASE agent WHEN 'claude' THEN ${claude} ELSE ${codex} END)`}::DOUBLE`;
}

export const weighted = (kind: Kind): string => `${TOKENS_OF[kind]} * ${weightOf(kind)}`;

/** In millionths of a dollar. Null when tokens of this kind were used and have no rate. */
export const charged = (kind: Kind): string =>
  `CASE ${TOKENS_OF[kind]} WHEN 0 THEN 0 ELSE ${TOKENS_OF[kind]} * ${kind}Rate END`;

export const WEIGHT = `(${KINDS.map(weighted).join(' + ')})`;
export const COST_USD = `((${KINDS.map(charged).join(' + ')}) / 1e6)`;

/** It adds whole numbers of billionths, so that the sum does not depend on the order of its rows. */
export const sumOfUsd = (amount: string): string => `(sum(try_cast(${amount} * 1e9 AS BIGINT)) / 1e9)`;
