// Reads one agent's requests from a slice into the columns that a replay needs.
import { median } from 'simple-statistics';
import { PREMIUM_TIERS } from '../log/request.ts';
import { BARE_START } from '../rules/replay/assumptions.ts';
import { POLL } from '../rules/replay/polls.ts';
import {
  type Columns,
  emptyColumns,
  hasFlag,
  IS,
  type Outputs,
  type PricedModel,
  type RecordedContext,
  type Recording,
  type TokenRates,
} from '../rules/replay/recording.ts';
import { groupBy } from '../system/groups.ts';
import type { AgentName } from '../system/vocabulary.ts';
import type { Tariff } from './cost/pricing.ts';
import { type Product, rangeOf } from './cost/sheet.ts';
import { type Chunk, type Column, sqlText } from './tables/database.ts';
import type { Window } from './window.ts';

/** Fewer of the user's own compactions than this say too little of what one leaves. */
const MIN_OWN_COMPACTIONS = 3;
const PREMIUM_TIER: Record<AgentName, string> = { codex: 'priority', claude: 'fast' };

const count = (column: string, most = 2 ** 32 - 1): string => `least(greatest(${column}, 0), ${most})::UINTEGER`;
/** A number is far quicker to read than a text, and 53 bits of a hash fit in one. */
const keyOf = (columns: string): string => `(hash(${columns}) >> 11)::DOUBLE`;
const flag = (condition: string, bit: number): string => `CASE WHEN ${condition} THEN ${bit} ELSE 0 END`;

/** These go into typed arrays as they are. A context that was billed twice has its tokens once. */
const COPIED = {
  seq: count('seq'),
  time: 'epoch_ms(ts)::DOUBLE',
  input: count('contextTokens'),
  cached: count('least(cachedInputTokens, contextTokens - cacheWriteTokens)'),
  written: count('least(cacheWriteTokens, contextTokens)'),
  written1h: count('least(cacheWrite1hTokens, contextTokens)'),
  output: count('outputTokens'),
  flags: `(${flag('startsContext', IS.start)} + ${flag('afterCompaction', IS.afterCompaction)}
    + ${flag(`role = 'compaction'`, IS.summary)} + ${flag('isRefetch', IS.refetch)})::UINTEGER`,
  poll: `(CASE polled WHEN 'command' THEN ${POLL.command} WHEN 'subagent' THEN ${POLL.subagent} ELSE ${POLL.none} END)::UINTEGER`,
  toolOutputBytes: count('toolOutputBytes'),
  toolErrors: count('toolErrors', 255),
};

/** Claude Code has a cap for Read, and one for commands that succeed. */
const IS_CAPPED = `agent = 'codex' OR entry.tool = 'Read' OR (entry.tool = 'Bash' AND entry.isError IS NOT true)`;
const OUTPUT = `concat_ws(' ', entry.bytes, coalesce(entry.fullBytes, entry.bytes), (agent = 'claude' AND entry.tool = 'Read')::INT)`;

const SELECTED = {
  // A compaction belongs to the conversation that it sums up.
  contextKey: keyOf(`contextId, role IN ('approval-review', 'side', 'advisor')`),
  modelKey: keyOf('model, serviceTier, region'),
  outputs: `CASE WHEN len(largeOutputs) > 0 THEN array_to_string([${OUTPUT} FOR entry IN largeOutputs IF ${IS_CAPPED}], ' ') END`,
  ...Object.fromEntries(
    ['threadId', 'project', 'role', 'model', 'serviceTier', 'region'].map((name) => [name, name] as const),
  ),
  windowTokens: 'contextWindow::DOUBLE',
};

/** Reads a column of one row. */
type Cell = <Value>(column: string) => Value;

/** The replay asks for every request, so each band of sizes is looked up once. */
function ratesOn({ breaks: { sizes }, at }: Tariff, time: number): PricedModel['ratesAt'] {
  const rates = sizes.map((size) => at(time, size).rates);
  return (size) => rates[rangeOf(sizes, size)] as TokenRates;
}

function modelOf(cell: Cell, { pricing, until }: Window, agent: AgentName): PricedModel {
  const product: Product = { agent, model: cell('model'), serviceTier: cell('serviceTier'), region: cell('region') };
  const isPremiumTier = PREMIUM_TIERS.includes(String(product.serviceTier));
  const inOtherTier = { ...product, serviceTier: isPremiumTier ? null : PREMIUM_TIER[agent] };
  return {
    model: cell('model'),
    isPremiumTier,
    ratesAt: ratesOn(pricing.tariffOf(product), until),
    otherTierAt: ratesOn(pricing.tariffOf(inOtherTier), until),
  };
}

const cellsOf =
  ({ column }: Chunk, row: number): Cell =>
  (name) =>
    column<never>(name).getItem(row);

function copy(values: Column<number>, target: Uint8Array | Uint32Array | Float64Array): void {
  for (let row = 0; row < target.length; row++) target[row] = values.getItem(row);
}

/** Gives each row the number of its key. `describe` is called with the first row of each new key. */
function numbering(
  describe: (cell: Cell) => void,
): (chunk: Chunk, key: string, target: Uint16Array | Uint32Array) => void {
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

/** Adds each row's outputs, and notes where they end. */
function addOutputs(listed: Column<string | null>, outputs: Outputs, ends: Uint32Array): void {
  const lists = [outputs.sentBytes, outputs.fullBytes, outputs.isRead];
  for (let row = 0; row < ends.length; row++) {
    const figures = listed.getItem(row);
    if (figures) for (const [place, figure] of figures.split(' ').entries()) lists[place % 3]?.push(Number(figure));
    ends[row] = outputs.sentBytes.length;
  }
}

type Found = Pick<RecordedContext, 'threadId' | 'project' | 'role' | 'windowTokens'> & { places: number[] };

/** A context that began earlier, or with another's conversation, is taken to have the head that is usual in its project. */
function withHeads(found: Found[], columns: Columns, agent: AgentName): Pick<Recording, 'contexts' | 'usualStart'> {
  const isFresh = ({ places }: Found): boolean => hasFlag(columns, places[0] ?? 0, IS.start);
  const firstSize = ({ places }: Found): number => columns.input[places[0] ?? 0] ?? 0;
  const starts = found.filter((context) => context.role === 'main' && isFresh(context));
  const usualStart = starts.length > 0 ? median(starts.map(firstSize)) : 0;
  const byProject = new Map(
    [...groupBy(starts, ({ project }) => project)].map(([project, own]) => [project, median(own.map(firstSize))]),
  );
  const contexts = found.map((context) => {
    const { threadId, project, role, windowTokens, places } = context;
    const usual = byProject.get(project) ?? (usualStart || BARE_START[agent]);
    const headTokens = isFresh(context) ? firstSize(context) : Math.min(usual, firstSize(context));
    return {
      threadId,
      project,
      role,
      windowTokens,
      isFresh: isFresh(context),
      headTokens,
      requests: Uint32Array.from(places),
    };
  });
  return { contexts, usualStart };
}

function keptByCompactions(contexts: RecordedContext[], columns: Columns): number | undefined {
  const kept = contexts.flatMap(({ requests, isFresh, headTokens }) =>
    isFresh
      ? Array.from(
          requests.filter((at) => hasFlag(columns, at, IS.afterCompaction)),
          (at) => (columns.input[at] ?? 0) - headTokens,
        )
      : [],
  );
  return kept.length >= MIN_OWN_COMPACTIONS ? median(kept) : undefined;
}

/** The rows come in any order and are sorted here, which takes far less memory than a sort in DuckDB. */
export async function recordingOf(window: Window, agent: AgentName, requests: number): Promise<Recording> {
  const columns = emptyColumns(requests);
  const [seq, contextOf] = [new Uint32Array(requests), new Uint32Array(requests)];
  const copied = { ...columns, seq };
  const found: Found[] = [];
  const models: PricedModel[] = [];
  const outputs: Outputs = { sentBytes: [], fullBytes: [], isRead: [] };
  const numberContexts = numbering((cell) =>
    found.push({
      threadId: cell('threadId'),
      project: cell('project'),
      // A compaction can be the first of its conversation's requests that the slice has.
      role: cell('role') === 'compaction' ? 'main' : cell('role'),
      windowTokens: cell('windowTokens'),
      places: [],
    }),
  );
  const numberModels = numbering((cell) => models.push(modelOf(cell, window, agent)));

  let at = 0;
  const selected = Object.entries({ ...COPIED, ...SELECTED }).map(([name, value]) => `${value} AS "${name}"`);
  await window.scan(`SELECT ${selected} FROM requests WHERE agent = ${sqlText(agent)}`, (chunk) => {
    const end = at + chunk.rows;
    for (const name of Object.keys(COPIED) as (keyof typeof COPIED)[])
      copy(chunk.column(name), copied[name].subarray(at, end));
    numberContexts(chunk, 'contextKey', contextOf.subarray(at, end));
    numberModels(chunk, 'modelKey', columns.model.subarray(at, end));
    addOutputs(chunk.column('outputs'), outputs, columns.firstOutput.subarray(at + 1, end + 1));
    at = end;
  });

  const { time } = columns;
  for (let place = 0; place < at; place++) found[contextOf[place] ?? 0]?.places.push(place);
  const inOrder = (a: number, b: number): number => (time[a] ?? 0) - (time[b] ?? 0) || (seq[a] ?? 0) - (seq[b] ?? 0);
  for (const { places } of found) places.sort(inOrder);
  const { contexts, usualStart } = withHeads(found, columns, agent);
  const from = contexts.reduce((first, context) => Math.min(first, time[context.requests[0] ?? 0] ?? 0), Infinity);
  const to = contexts.reduce((last, context) => Math.max(last, time[context.requests.at(-1) ?? 0] ?? 0), -Infinity);
  const keptTokens = keptByCompactions(contexts, columns);
  return { agent, contexts, columns, models, outputs, usualStart, keptTokens, from, to };
}
