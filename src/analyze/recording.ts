// Reads one agent's requests from the window into the columns that a replay needs.
import { median } from 'simple-statistics';
import { PREMIUM_TIERS, type Role } from '../log/request.ts';
import { WEIGHTS } from '../log/weights.ts';
import { emptyColumns, type RecordedContext, type Recording, type TokenPrices } from '../rules/replay/recording.ts';
import { KINDS, type Kind, RATE_COLUMNS } from './cost/kinds.ts';
import type { AgentSpending } from './spending.ts';
import { type Chunk, sqlText } from './tables/database.ts';
import type { Window } from './window.ts';

/** For a premium tier that the price list does not have. Both makers charge at least this. */
const ASSUMED_PREMIUM = 2;

const count = (column: string): string => `least(greatest(${column}, 0), ${2 ** 32 - 1})::UINTEGER`;
/** A number is far quicker to read than a text, and 53 bits of a hash fit in one. */
const keyOf = (columns: string): string => `(hash(${columns}) >> 11)::DOUBLE`;

/** These go into the recording's columns as they are. */
const COPIED = {
  seq: count('seq'),
  time: 'epoch_ms(ts)::DOUBLE',
  input: count('inputTokens'),
  cached: count('cachedInputTokens'),
  written: count('cacheWriteTokens'),
  written1h: count('cacheWrite1hTokens'),
  output: count('outputTokens'),
  isPoll: '(polled IS NOT NULL)::UINTEGER',
  isAfterCompaction: 'afterCompaction::UINTEGER',
};

const SELECTED = {
  // A real compaction's request is kept apart from its conversation, and so is paid for whatever the fixes.
  contextKey: keyOf('contextId, role'),
  priceKey: keyOf(`model, serviceTier, costUsd IS NULL, ${RATE_COLUMNS}`),
  startsContext: 'startsContext',
  // Claude Code's cap on output is for Bash alone.
  largeOutputs: `nullif(array_to_string([entry.bytes FOR entry IN largeOutputs IF agent = 'codex' OR entry.tool = 'Bash'], ' '), '')`,
  threadId: 'threadId',
  role: 'role',
  model: 'model',
  serviceTier: 'serviceTier',
  isPriced: 'costUsd IS NOT NULL',
  ...Object.fromEntries(RATE_COLUMNS.map((name) => [name, name])),
};

const SELECT_PREMIUMS = `
  SELECT tier.model, tier.serviceTier, min(tier.input / standard.input) AS premium
  FROM prices tier JOIN prices standard USING (agent, model, fromTokens)
  WHERE standard.serviceTier IS NULL AND tier.input > standard.input AND standard.input > 0
    AND tier.fromMs < standard.toMs AND standard.fromMs < tier.toMs GROUP BY ALL`;

/** Reads a column of one row. */
type Cell = <Value>(column: string) => Value;
type ListedPremium = { model: string; serviceTier: string; premium: number };

function pricesOf(cell: Cell, { agent, usdPerWeight }: AgentSpending, premiums: ListedPremium[]): TokenPrices {
  const [model, tier] = [cell<string | null>('model'), cell<string | null>('serviceTier')];
  const rateOf = (kind: Kind): number => {
    const listed = cell<boolean>('isPriced') ? cell<number | null>(`${kind}Rate`) : null;
    return listed === null ? usdPerWeight * WEIGHTS[agent][kind] : listed / 1e6;
  };
  const listed = premiums.find((entry) => entry.model === model && entry.serviceTier === tier);
  return {
    model,
    ...(Object.fromEntries(KINDS.map((kind) => [kind, rateOf(kind)])) as Record<Kind, number>),
    premium: tier !== null && PREMIUM_TIERS.includes(tier) ? (listed?.premium ?? ASSUMED_PREMIUM) : 1,
  };
}

/** The rows come in any order and are sorted here, which takes far less memory than a sort in DuckDB. */
export async function recordingOf({ sql, scan }: Window, spending: AgentSpending): Promise<Recording> {
  const premiums = await sql<ListedPremium>(SELECT_PREMIUMS);
  const columns = emptyColumns(spending.requests);
  const seq = new Uint32Array(spending.requests);
  const copied = { ...columns, seq };
  const found = new Map<number, Omit<RecordedContext, 'requests'> & { places: number[] }>();
  const priceIndexes = new Map<number, number>();
  const prices: TokenPrices[] = [];
  const largeOutputs: number[] = [];
  const starts: number[] = [];
  let at = 0;

  const read = ({ rows, column }: Chunk): void => {
    for (const name of Object.keys(COPIED) as (keyof typeof COPIED)[]) {
      const [values, target] = [column<number>(name), copied[name]];
      for (let row = 0; row < rows; row++) target[at + row] = values.getItem(row);
    }
    const [contextKeys, priceKeys] = [column<number>('contextKey'), column<number>('priceKey')];
    const [startsContext, sizes] = [column<boolean>('startsContext'), column<string | null>('largeOutputs')];
    for (let row = 0; row < rows; row++, at++) {
      const cell: Cell = (name) => column<never>(name).getItem(row);
      const [contextKey, priceKey] = [contextKeys.getItem(row), priceKeys.getItem(row)];
      let context = found.get(contextKey);
      if (!context) {
        context = { threadId: cell<string>('threadId'), role: cell<Role>('role'), isFresh: false, places: [] };
        found.set(contextKey, context);
      }
      context.places.push(at);
      if (!priceIndexes.has(priceKey)) priceIndexes.set(priceKey, prices.push(pricesOf(cell, spending, premiums)) - 1);
      columns.price[at] = priceIndexes.get(priceKey) ?? 0;
      if (startsContext.getItem(row)) {
        context.isFresh = true;
        if (context.role === 'main') starts.push(columns.input[at] ?? 0);
      }
      for (const bytes of sizes.getItem(row)?.split(' ') ?? []) largeOutputs.push(Number(bytes));
      columns.firstLargeOutput[at + 1] = largeOutputs.length;
    }
  };
  const selected = Object.entries({ ...COPIED, ...SELECTED }).map(([name, value]) => `${value} AS "${name}"`);
  await scan(`SELECT ${selected} FROM requests WHERE agent = ${sqlText(spending.agent)}`, read);

  const from = columns.time.reduce((first, time) => Math.min(first, time), Infinity);
  const to = columns.time.reduce((last, time) => Math.max(last, time), -Infinity);
  const inOrder = (a: number, b: number): number =>
    (columns.time[a] ?? 0) - (columns.time[b] ?? 0) || (seq[a] ?? 0) - (seq[b] ?? 0);
  const contexts = [...found.values()].map(({ places, ...context }) => ({
    ...context,
    requests: Uint32Array.from(places.sort(inOrder)),
  }));
  const usualStart = starts.length > 0 ? median(starts) : 0;
  return { agent: spending.agent, contexts, columns, prices, largeOutputs, usualStart, from, to };
}
