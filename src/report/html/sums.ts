// All the arithmetic that the page does.

import type { DelegationCell } from '../../analyze/detail.ts';
import type { Totals } from '../../analyze/totals.ts';
import type { Amount } from '../../analyze/usage.ts';
import { groupBy, sumOver } from '../../system/groups.ts';

export type Spent = Omit<Amount, 'unpricedTokens'>;

export const spentOn = (cells: Spent[]): Spent => ({
  requests: sumOver(cells, ({ requests }) => requests),
  tokens: sumOver(cells, ({ tokens }) => tokens),
  costUsd: sumOver(cells, ({ costUsd }) => costUsd),
  estimatedUsd: sumOver(cells, ({ estimatedUsd }) => estimatedUsd),
});

/** One row for each name, with the cells that bear it. */
export function rowsBy<Cell, Row>(
  cells: Cell[],
  nameOf: (cell: Cell) => string | null,
  addUp: (cells: Cell[]) => Row,
): (Row & { name: string; cells: Cell[] })[] {
  return [...groupBy(cells, (cell) => nameOf(cell) ?? '')].map(([name, own]) => ({ name, cells: own, ...addUp(own) }));
}

/** An amount that belongs to one series of a chart, or to one row of a table. */
export interface Part {
  name: string;
  amount: number;
}

/** The parts that have one name, added up. */
export const merged = (parts: Part[]): Part[] =>
  [...groupBy(parts, ({ name }) => name)].map(([name, own]) => ({ name, amount: sumOver(own, (one) => one.amount) }));

export const largestFirst = (parts: Part[]): Part[] => merged(parts).sort((a, b) => b.amount - a.amount);

/** The value that DuckDB's `quantile_disc` picks. */
export const quantile = (sorted: number[], share: number): number | null =>
  sorted[Math.max(1, sorted.length - Math.floor(sorted.length - sorted.length * share)) - 1] ?? null;

export function totalsOf(cells: DelegationCell[]): Totals & { elapsedMs: number[] } {
  type Figure = Exclude<keyof Totals & keyof DelegationCell, 'failures'>;
  const all = (key: Figure): number => sumOver(cells, (cell) => cell[key]);
  const known = (key: Figure): number | null => (cells.some((cell) => cell[key] !== null) ? all(key) : null);
  const sorted = (key: 'elapsedMs' | 'responseChars'): number[] =>
    cells.flatMap((cell) => cell[key]).sort((a, b) => a - b);
  const failures = cells.flatMap((cell) => cell.failures.map(({ cause, turns }) => ({ name: cause, amount: turns })));
  const cacheable = sumOver(cells, (cell) => cell.cacheableTokens);
  const elapsedMs = sorted('elapsedMs');
  return {
    total: all('total'),
    ok: all('ok'),
    failed: all('failed'),
    cancelled: all('cancelled'),
    fallbacks: all('fallbacks'),
    unknown: all('unknown'),
    failures: largestFirst(failures).map(({ name, amount }) => ({ cause: name, turns: amount })),
    withTokens: all('withTokens'),
    inputTokens: known('inputTokens'),
    cachedInputTokens: known('cachedInputTokens'),
    outputTokens: known('outputTokens'),
    cacheShare: cacheable > 0 ? all('cachedInputTokens') / cacheable : null,
    elapsedMs,
    medianMs: quantile(elapsedMs, 0.5),
    p95Ms: quantile(elapsedMs, 0.95),
    medianResponseChars: quantile(sorted('responseChars'), 0.5),
    cost: known('cost'),
    estimatedUsd: known('estimatedUsd'),
    priced: all('priced'),
  };
}
