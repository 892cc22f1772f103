// Reads one agent's requests from the window into the columns that a replay needs.
import { median } from 'simple-statistics';
import { POLL } from '../rules/replay/polls.ts';
import { emptyColumns, type RecordedContext, type Recording, type TokenPrices } from '../rules/replay/recording.ts';
import type { Product } from './cost/pricing.ts';
import type { AgentSpending } from './evidence.ts';
import { type Chunk, type Column, sqlText } from './tables/database.ts';
import type { Window } from './window.ts';

const count = (column: string): string => `least(greatest(${column}, 0), ${2 ** 32 - 1})::UINTEGER`;
/** A number is far quicker to read than a text, and 53 bits of a hash fit in one. */
const keyOf = (columns: string): string => `(hash(${columns}) >> 11)::DOUBLE`;

/** These go into typed arrays as they are. */
const COPIED = {
  seq: count('seq'),
  time: 'epoch_ms(ts)::DOUBLE',
  input: count('contextTokens'),
  cached: count('least(cachedInputTokens, contextTokens - cacheWriteTokens)'),
  written: count('cacheWriteTokens'),
  written1h: count('cacheWrite1hTokens'),
  output: count('outputTokens'),
  isStart: 'startsContext::UINTEGER',
  poll: `(CASE polled WHEN 'command' THEN ${POLL.command} WHEN 'subagent' THEN ${POLL.subagent} ELSE ${POLL.none} END)::UINTEGER`,
  toolOutputBytes: count('toolOutputBytes'),
  isAfterCompaction: 'afterCompaction::UINTEGER',
};

const SELECTED = {
  // A real compaction's request is kept apart from its conversation, and so is paid for whatever the fixes.
  contextKey: keyOf('contextId, role'),
  priceKey: keyOf('model, serviceTier, region, inputRate'),
  // Claude Code's cap on output is for Bash alone.
  largeOutputs: `coalesce(array_to_string([entry.bytes FOR entry IN largeOutputs IF agent = 'codex' OR entry.tool = 'Bash'], ' '), '')`,
  threadId: 'threadId',
  role: 'role',
  model: 'model',
  serviceTier: 'serviceTier',
  region: 'region',
};

/** Reads a column of one row. */
type Cell = <Value>(column: string) => Value;

function pricesOf(cell: Cell, { pricing, until }: Window, agent: string): TokenPrices {
  const product: Product = { agent, model: cell('model'), serviceTier: cell('serviceTier'), region: cell('region') };
  const { rates } = pricing.tariffOf(product).at(until, cell('input'));
  const standard = pricing.tariffOf({ ...product, serviceTier: null }).at(until, cell('input')).rates;
  return { model: cell('model'), ...rates, premium: Math.max(1, rates.input / standard.input || 1) };
}

const cellsOf =
  ({ column }: Chunk, row: number): Cell =>
  (name) =>
    column<never>(name).getItem(row);

function copy(values: Column<number>, target: Uint8Array | Uint32Array | Float64Array): void {
  for (let row = 0; row < target.length; row++) target[row] = values.getItem(row);
}

/** Gives each row the number of its key. `describe` is called with the first row of each new key. */
function numbering(describe: (cell: Cell) => void): (chunk: Chunk, key: string, target: Uint32Array) => void {
  const numbers = new Map<number, number>();
  return (chunk, key, target) => {
    const keys = chunk.column<number>(key);
    for (let row = 0; row < target.length; row++) {
      const value = keys.getItem(row);
      if (!numbers.has(value)) {
        numbers.set(value, numbers.size);
        describe(cellsOf(chunk, row));
      }
      target[row] = numbers.get(value) ?? 0;
    }
  };
}

/** Adds each row's sizes to `all`, and notes where they end. */
function addOutputs(sizes: Column<string>, all: number[], ends: Uint32Array): void {
  for (let row = 0; row < ends.length; row++) {
    const listed = sizes.getItem(row);
    if (listed) for (const bytes of listed.split(' ')) all.push(Number(bytes));
    ends[row] = all.length;
  }
}

/** The rows come in any order and are sorted here, which takes far less memory than a sort in DuckDB. */
export async function recordingOf(window: Window, spending: AgentSpending): Promise<Recording> {
  const { agent, requests } = spending;
  const columns = emptyColumns(requests);
  const [seq, contextOf, isStart] = [new Uint32Array(requests), new Uint32Array(requests), new Uint8Array(requests)];
  const copied = { ...columns, seq, isStart };
  const found: (Pick<RecordedContext, 'threadId' | 'role'> & { places: number[] })[] = [];
  const prices: TokenPrices[] = [];
  const largeOutputs: number[] = [];
  const numberContexts = numbering((cell) =>
    found.push({ threadId: cell('threadId'), role: cell('role'), places: [] }),
  );
  const numberPrices = numbering((cell) => prices.push(pricesOf(cell, window, agent)));

  let at = 0;
  const selected = Object.entries({ ...COPIED, ...SELECTED }).map(([name, value]) => `${value} AS "${name}"`);
  await window.scan(`SELECT ${selected} FROM requests WHERE agent = ${sqlText(agent)}`, (chunk) => {
    const end = at + chunk.rows;
    for (const name of Object.keys(COPIED) as (keyof typeof COPIED)[])
      copy(chunk.column(name), copied[name].subarray(at, end));
    numberContexts(chunk, 'contextKey', contextOf.subarray(at, end));
    numberPrices(chunk, 'priceKey', columns.price.subarray(at, end));
    addOutputs(chunk.column('largeOutputs'), largeOutputs, columns.firstLargeOutput.subarray(at + 1, end + 1));
    at = end;
  });

  const { time, input } = columns;
  for (let place = 0; place < at; place++) found[contextOf[place] ?? 0]?.places.push(place);
  const inOrder = (a: number, b: number): number => (time[a] ?? 0) - (time[b] ?? 0) || (seq[a] ?? 0) - (seq[b] ?? 0);
  const starts: number[] = [];
  const contexts = found.map(({ threadId, role, places }) => {
    const own = places.filter((place) => isStart[place]);
    if (role === 'main') starts.push(...own.map((place) => input[place] ?? 0));
    return { threadId, role, isFresh: own.length > 0, requests: Uint32Array.from(places.sort(inOrder)) };
  });
  const usualStart = starts.length > 0 ? median(starts) : 0;
  const from = contexts.reduce((first, context) => Math.min(first, time[context.requests[0] ?? 0] ?? 0), Infinity);
  const to = contexts.reduce((last, context) => Math.max(last, time[context.requests.at(-1) ?? 0] ?? 0), -Infinity);
  return { agent, contexts, columns, prices, largeOutputs, usualStart, from, to };
}
