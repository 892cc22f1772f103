// Reads one agent's requests from the window into the columns that a replay needs.
import { median } from 'simple-statistics';
import { PREMIUM_TIERS, type Role } from '../log/request.ts';
import { WEIGHTS } from '../log/weights.ts';
import { emptyColumns, type RecordedContext, type Recording, type TokenPrices } from '../rules/replay/recording.ts';
import { KINDS, type Kind, RATE_COLUMNS } from './cost/kinds.ts';
import type { Spending } from './spending.ts';
import { type Cell, sqlText } from './tables/database.ts';
import type { Window } from './window.ts';

/** For a premium tier that the price list does not have. Both makers charge at least this. */
const ASSUMED_PREMIUM = 2;

const count = (column: string): string => `least(greatest(${column}, 0), ${2 ** 32 - 1})::UINTEGER`;
/** A number is far quicker to read than a text, and 53 bits of a hash fit in one. */
const keyOf = (columns: string): string => `(hash(${columns}) >> 11)::DOUBLE`;

const SELECTED = {
  // A real compaction's request is kept apart from its conversation, and so is paid for whatever the fixes.
  contextKey: keyOf('contextId, role'),
  priceKey: keyOf(`model, serviceTier, costUsd IS NULL, ${RATE_COLUMNS}`),
  seq: count('seq'),
  time: 'epoch_ms(ts)::DOUBLE',
  input: count('inputTokens'),
  cached: count('cachedInputTokens'),
  written: count('cacheWriteTokens'),
  written1h: count('cacheWrite1hTokens'),
  output: count('outputTokens'),
  isPoll: 'polled IS NOT NULL',
  isAfterCompaction: 'afterCompaction',
  startsContext: 'startsContext',
  // Claude Code's cap on output is for Bash alone.
  largeOutputs: `array_to_string([entry.bytes FOR entry IN largeOutputs IF agent = 'codex' OR entry.tool = 'Bash'], ' ')`,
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

type ListedPremium = { model: string; serviceTier: string; premium: number };

function pricesOf(cell: Cell, { agent, usdPerWeight }: Spending, premiums: ListedPremium[]): TokenPrices {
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
export async function recordingOf({ sql, scan }: Window, spending: Spending): Promise<Recording> {
  const premiums = await sql<ListedPremium>(SELECT_PREMIUMS);
  const columns = emptyColumns(spending.requests);
  const seq = new Uint32Array(spending.requests);
  const found = new Map<number, Omit<RecordedContext, 'requests'> & { places: number[] }>();
  const priceIndexes = new Map<number, number>();
  const prices: TokenPrices[] = [];
  const largeOutputs: number[] = [];
  const starts: number[] = [];
  let [at, from, to] = [0, Infinity, -Infinity];

  const selected = Object.entries(SELECTED).map(([name, value]) => `${value} AS "${name}"`);
  await scan(`SELECT ${selected} FROM requests WHERE agent = ${sqlText(spending.agent)}`, (cell) => {
    const [contextKey, priceKey, time] = [cell<number>('contextKey'), cell<number>('priceKey'), cell<number>('time')];
    let context = found.get(contextKey);
    if (!context) {
      context = { threadId: cell<string>('threadId'), role: cell<Role>('role'), isFresh: false, places: [] };
      found.set(contextKey, context);
    }
    context.places.push(at);
    if (!priceIndexes.has(priceKey)) priceIndexes.set(priceKey, prices.push(pricesOf(cell, spending, premiums)) - 1);
    if (cell<boolean>('startsContext')) {
      context.isFresh = true;
      if (context.role === 'main') starts.push(cell<number>('input'));
    }
    seq[at] = cell<number>('seq');
    columns.time[at] = time;
    columns.input[at] = cell<number>('input');
    columns.cached[at] = cell<number>('cached');
    columns.written[at] = cell<number>('written');
    columns.written1h[at] = cell<number>('written1h');
    columns.output[at] = cell<number>('output');
    columns.price[at] = priceIndexes.get(priceKey) ?? 0;
    columns.isPoll[at] = Number(cell<boolean>('isPoll'));
    columns.isAfterCompaction[at] = Number(cell<boolean>('isAfterCompaction'));
    const sizes = cell<string | null>('largeOutputs');
    if (sizes) largeOutputs.push(...sizes.split(' ').map(Number));
    columns.firstLargeOutput[++at] = largeOutputs.length;
    from = Math.min(from, time);
    to = Math.max(to, time);
  });

  const inOrder = (a: number, b: number): number =>
    (columns.time[a] ?? 0) - (columns.time[b] ?? 0) || (seq[a] ?? 0) - (seq[b] ?? 0);
  const contexts = [...found.values()].map(({ places, ...context }) => ({
    ...context,
    requests: Uint32Array.from(places.sort(inOrder)),
  }));
  const usualStart = starts.length > 0 ? median(starts) : 0;
  return { agent: spending.agent, contexts, columns, prices, largeOutputs, usualStart, from, to };
}
