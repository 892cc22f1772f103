// The one place that says what tokens cost. The report, the replay, the verdicts and the status line all ask here.
import * as z from 'zod/mini';
import { readSomeSettings } from '../../config/for-hooks.ts';
import { type Bill, billFile, readBills } from '../../log/bills.ts';
import { WEIGHTS } from '../../log/weights.ts';
import { Cache } from '../../system/cache.ts';
import { stampOfFile } from '../../system/files.ts';
import { groupBy } from '../../system/groups.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import { type Counts, costAt, type Rates, scaled } from './kinds.ts';
import { listPrices } from './list-prices.ts';
import { type Breaks, type Price, type PriceSheet, type Product, priceIn } from './sheet.ts';

/** One product's prices. They are the same from one break to the next. */
export interface Tariff {
  breaks: Breaks;
  at: (time: number, contextTokens: number) => Price;
}

export interface Pricing {
  tariffOf: (product: Product) => Tariff;
  /** Without `contextTokens`, as for the totals of a turn, the rates are those of a small request. */
  costOf: (use: Product & Counts & { contextTokens?: number | null }, time?: number) => number;
  /** All that the prices depend on besides the release. Most bills change nothing in it. */
  terms: string;
}

type OwnPrices = z.infer<typeof pricesSchema>;
/** By `keyOf` a model in a tier: how many times its estimated price the agent's own bills come to. */
type Fits = Record<string, number>;

const agentOf = ({ agent }: Product): AgentName => (agent === 'claude' ? 'claude' : 'codex');
const keyOf = ({ agent, model, serviceTier }: Product, region?: string | null): string =>
  [agent, model, serviceTier, region].join('\n');

function fitsTo(bills: Bill[], sheetOf: (product: Product) => PriceSheet): Fits {
  const isEstimated = (bill: Bill): boolean =>
    sheetOf(bill)
      .prices.flat()
      .some(({ source }) => source === 'estimate');
  const fits = [...groupBy(bills.filter(isEstimated), (bill) => keyOf(bill))].flatMap(([key, alike]) => {
    let [billed, estimated] = [0, 0];
    for (const bill of alike) {
      const { rates } = priceIn(sheetOf(bill), bill.time, 0);
      billed += bill.costUsd - bill.webSearches * rates.webSearch;
      estimated += costAt(rates, bill.usage);
    }
    // Rounded, so that one more bill at the same prices changes no figure.
    return billed > 0 && estimated > 0 ? [[key, Number((billed / estimated).toPrecision(7))]] : [];
  });
  return Object.fromEntries(fits);
}

/** Scales the estimates in a row. A bill does not say how large its requests were, so it gives one price for all sizes. */
const fitted = (row: Price[], factor?: number): Price[] =>
  row.map((price) =>
    factor && price.source === 'estimate' ? { rates: scaled((row[0] ?? price).rates, factor), source: 'agent' } : price,
  );

/** The user's rates win, kind by kind. Their rate for input also sets those for writing to the cache. */
function withOwnRates(price: Price, product: Product, prices: OwnPrices): Price {
  const { model, serviceTier } = product;
  const name = [`${model}:${serviceTier}`, `${model}`].find((key) => Object.hasOwn(prices, key));
  const own = Object.entries((name && prices[name]) || {}).filter(([, usd]) => usd !== undefined);
  if (own.length === 0) return price;
  const ownRates: Partial<Rates> = Object.fromEntries(own.map(([kind, usd = 0]) => [kind, usd / 1e6]));
  const { cacheWrite, cacheWrite1h } = WEIGHTS[agentOf(product)];
  const { input, cachedInput, output } = ownRates;
  const writes = input === undefined ? {} : { cacheWrite: input * cacheWrite, cacheWrite1h: input * cacheWrite1h };
  const isWhole = ![input, cachedInput, output].includes(undefined);
  const source = isWhole || price.source !== 'estimate' ? 'user' : price.source;
  return { rates: { ...price.rates, ...writes, ...ownRates }, source };
}

/** What takes long to find out. `loadPricing` keeps it between runs. */
interface Known {
  sheets: Record<string, PriceSheet>;
  fits?: Fits;
  /** The stamp of the file of bills that `fits` is from. */
  billsStamp?: string;
}

/** `onNews` is called when something has been added to `known`. */
export function createPricing(
  own: OwnPrices = {},
  billsOf: () => Bill[] = () => [],
  { known = { sheets: {} }, onNews }: { known?: Known; onNews?: () => void } = {},
): Pricing {
  const sheetOf = (product: Product): PriceSheet => {
    const key = keyOf(product, product.region);
    if (!known.sheets[key]) {
      known.sheets[key] = listPrices(agentOf(product), product);
      onNews?.();
    }
    return known.sheets[key];
  };
  if (!known.fits) {
    known.fits = fitsTo(billsOf(), sheetOf);
    onNews?.();
  }
  const { fits } = known;
  const tariffs = new Map<string, Tariff>();
  const tariffOf = (product: Product): Tariff => {
    const key = keyOf(product, product.region);
    if (!tariffs.has(key)) {
      const { breaks, prices } = sheetOf(product);
      const rows = prices.map((row) =>
        fitted(row, fits[keyOf(product)]).map((price) => withOwnRates(price, product, own)),
      );
      const sheet = { breaks, prices: rows };
      tariffs.set(key, { breaks, at: (time, size) => priceIn(sheet, time, size) });
    }
    return tariffs.get(key) as Tariff;
  };
  return {
    tariffOf,
    costOf: (use, time = Date.now()) => costAt(tariffOf(use).at(time, use.contextTokens ?? 0).rates, use),
    terms: JSON.stringify([own, fits]),
  };
}

const rate = z.optional(z.number().check(z.nonnegative()));
const pricesSchema = z._default(z.record(z.string(), z.object({ input: rate, cachedInput: rate, output: rate })), {});
const cache = new Cache('prices', z.custom<Known>());

/** With the user's own prices and the agents' bills. A report on others' exports leaves no trace in the reader's home. */
export function loadPricing({ isForExports = false } = {}): Pricing {
  const [kept, billsStamp] = [cache.read(), stampOfFile(billFile())];
  const known = {
    sheets: kept?.sheets ?? {},
    fits: kept?.billsStamp === billsStamp ? kept?.fits : undefined,
    billsStamp,
  };
  return createPricing(readSomeSettings({ prices: pricesSchema }).prices, readBills, {
    known,
    onNews: isForExports ? undefined : () => cache.write(known),
  });
}
