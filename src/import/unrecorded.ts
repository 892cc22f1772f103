// Turns the excess of a statement (see `statements.ts`) into compactions and side requests, and notes a bill for each
// model.

import { newContext, nextRequest } from '../agents/context.ts';
import type { Charge, Statement } from '../agents/statement.ts';
import { chargeOf, chargeWith, inputOf, minus, NO_CHARGE, sumOf, usageOf } from '../agents/statement.ts';
import { type ModelRequest, type RecordedRequest, requestId } from '../log/request.ts';
import { groupBy } from '../system/groups.ts';
import type { Recorded } from './recorded.ts';

/** What a statement adds for one model, and the requests on record that it covers. */
export interface Item {
  /** As the statement spells them. */
  names: string[];
  charge: Charge;
  responses: RecordedRequest[];
  compactions: RecordedRequest[];
}

/** Assumed. The instructions for a summary, and the output of a compaction that a statement does not show apart. */
const SUMMARY = { promptTokens: 5000, outputTokens: 6000 };

/** A compaction with no recorded request, which is known only from the marker that it left in the transcript. */
export const isInferred = ({ source, contextTokens }: ModelRequest): boolean =>
  source.role === 'compaction' && contextTokens !== undefined;

/** A statement has the requested model name, and a response the resolved one. This strips what differs between them. */
const plainName = (model = ''): string =>
  model.replace(/^.*(?=claude-)/, '').replace(/(?:[-@]\d{8})?(?:-v\d+(?::\d+)?)?(?:\[\w+\])?$/, '');

export function itemsOf({ totals }: Statement, base: Statement | undefined, requests: RecordedRequest[]): Item[] {
  const billed = new Set([...totals.keys()].map(plainName));
  // Behind an alias, a response could be in the total of any model, so all are taken together.
  const keyOf = requests.every(({ source }) => billed.has(plainName(source.model))) ? plainName : (): string => '';
  const byModel = groupBy(requests, ({ source }) => keyOf(source.model));
  return [...groupBy([...totals], ([name]) => keyOf(name))].map(([key, lines]) => ({
    names: lines.map(([name]) => name),
    charge: sumOf(lines.map(([name, total]) => minus(total, base?.totals.get(name)))),
    responses: byModel.get(key)?.filter((request) => !isInferred(request)) ?? [],
    compactions: byModel.get(key)?.filter(isInferred) ?? [],
  }));
}

const excessOf = ({ charge, responses }: Item): Charge => minus(charge, sumOf(responses.map(chargeOf)));

const isSound = ({ uncached, cached, written, output }: Charge): boolean =>
  Math.min(uncached, cached, written, output) >= 0;

export const addsUp = (items: Item[]): boolean => items.every((item) => isSound(excessOf(item)));

/**
 * Whether the later excess may be recorded use that the earlier statement lacks. With a session open in two terminals,
 * each writes a total that lacks the other's use.
 */
export function mayHoldUseOf(earlier: Item[], later: Item[]): boolean {
  const unbilled = minus(NO_CHARGE, sumOf(earlier.map(excessOf)));
  const carried = minus(unbilled, sumOf(earlier.map(({ charge }) => charge)));
  return !isSound(minus(NO_CHARGE, carried)) && isSound(minus(sumOf(later.map(excessOf)), carried));
}

/** The part of `rest` that is the first of these compactions'. Their sum is exact, and the split is inferred. */
function shareOf(rest: Charge, compactions: ModelRequest[]): Charge {
  const sizes = compactions.map(({ contextTokens = 0 }) => contextTokens + SUMMARY.promptTokens);
  const allSizes = sizes.reduce((sum, size) => sum + size, 0);
  const part = (sizes[0] ?? 0) / Math.max(allSizes, inputOf(rest));
  const input = Math.round(part * inputOf(rest));
  const cached = Math.min(rest.cached, input);
  const written = Math.min(rest.written, input - cached);
  const usual = Math.min(SUMMARY.outputTokens, rest.output / sizes.length);
  const output = Math.round(Math.max(part * rest.output, usual));
  return {
    ...NO_CHARGE,
    uncached: input - cached - written,
    cached,
    written,
    written1h: Math.min(rest.written1h, written),
    output,
    reasoning: Math.min(rest.reasoning, output),
  };
}

const atLeastZero = (charge: Charge): Charge => chargeWith((kind) => Math.max(0, charge[kind]));

/**
 * Returns what is left for side requests. Estimates are corrected only if `isExact`: the total covers every recorded
 * request.
 */
function settleCompactions(item: Item, isExact: boolean, recorded: Recorded): Charge {
  const compactions = item.compactions.toSorted((a, b) => a.time - b.time);
  let rest = atLeastZero(excessOf(item));
  for (const [index, compaction] of compactions.entries()) {
    const share = isExact ? shareOf(rest, compactions.slice(index)) : chargeOf(compaction);
    if (isExact) recorded.restate({ ...compaction, usage: usageOf(share), isEstimate: undefined });
    rest = atLeastZero(minus(rest, share));
  }
  return rest;
}

/** The charge with the share of one-hour cache writes that the responses have, where the statement gives none. */
function withLongWrites(charge: Charge, responses: ModelRequest[]): Charge {
  const { written, written1h } = sumOf(responses.map(chargeOf));
  return { ...charge, written1h: charge.written1h || Math.round((charge.written * written1h) / (written || 1)) };
}

/** Whether the charge is for one model at one rate. No statement tells the tier of what has no record. */
function hasOneRate(item: Item): boolean {
  const sources = [...item.responses, ...item.compactions].map(({ source }) => source);
  const rates = new Set(
    sources.map(({ model, serviceTier, region }) => `${plainName(model)} ${serviceTier} ${region}`),
  );
  const models = new Set([...item.names, ...sources.map(({ model }) => model)].map(plainName));
  return rates.size <= 1 && models.size === 1 && !(sources[0]?.serviceTier && inputOf(excessOf(item)) !== 0);
}

/** Side requests are dated and filed with `latest`. */
export function settleItem(
  item: Item,
  statement: Statement,
  latest: RecordedRequest,
  isExact: boolean,
  recorded: Recorded,
): void {
  const { agent, threadId, turnId, time } = latest;
  const sample =
    item.responses.find(({ source }) => source.role === 'main') ?? item.responses[0] ?? item.compactions[0];
  const model = sample?.source.model ?? (item.names[0] ?? '').replace(/\[\w+\]$/, '');
  const { region } = (sample ?? latest).source;
  const idOf = (name = ''): string => requestId(`side ${statement.account} ${statement.to} ${name}`);
  const charge = withLongWrites(item.charge, item.responses);
  const rest = settleCompactions({ ...item, charge }, isExact, recorded);
  // An earlier import may have found the names apart, so each has an entry.
  for (const [index, name] of item.names.entries()) {
    const own = index === 0 ? rest : NO_CHARGE;
    const source = { contextId: idOf(name), role: 'side' as const, model, region, branch: latest.source.branch };
    const side = nextRequest(newContext(false), { id: source.contextId, time, source, usage: usageOf(own) });
    recorded.restate({ ...side, webSearches: own.searches || undefined, agent, threadId, turnId });
  }
  if (statement.hasGuessedPrices || charge.costUsd <= 0 || !isSound(charge) || !hasOneRate(item)) return;
  const { searches: webSearches, costUsd } = charge;
  const serviceTier = sample?.source.serviceTier;
  const usage = usageOf(atLeastZero(charge));
  recorded.bills.push({
    id: idOf(item.names[0]),
    time,
    agent,
    model,
    usage,
    webSearches,
    serviceTier,
    region,
    costUsd,
  });
}
