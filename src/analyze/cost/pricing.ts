// The one place that says what tokens cost. The report, the replay, the verdicts and the status line all ask here.
import { isDeepStrictEqual } from 'node:util';
import type { Settings } from '../../config/settings.ts';
import { readConfig } from '../../config/store.ts';
import { type Bill, readBills } from '../../log/bills.ts';
import { WEIGHTS } from '../../log/weights.ts';
import { DAY_MS } from '../../system/time.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import { byKind, type Counts, costAt, type Rates } from './kinds.ts';
import { type Breaks, breaksOf, findListing, type Listing, listedRates, nearestRelative } from './price-list.ts';
import unlisted from './unlisted.json';

/** The user's own price, the agent's own bill, the price list, or a guess from a similar model or tier. */
export type PriceSource = 'user' | 'agent' | 'list' | 'estimate';

export interface Price {
  rates: Rates;
  source: PriceSource;
}

/** What is bought. With the time and the size of the request, it decides the price. */
export interface Product {
  agent?: string | null;
  model?: string | null;
  serviceTier?: string | null;
  region?: string | null;
}

/** One product's prices. They are the same from one break to the next. */
export interface Tariff {
  breaks: Breaks;
  at: (time: number, contextTokens: number) => Price;
}

export interface Pricing {
  tariffOf: (product: Product) => Tariff;
  /** Without `contextTokens`, as for the totals of a turn, the rates are those of a small request. */
  costOf: (use: Product & Counts & { contextTokens?: number | null }, time?: number) => number;
}

type OwnPrices = Settings['prices'];
type PriceAt = Tariff['at'];

const LATEST = Date.parse('2100-01-01');

const agentOf = ({ agent }: Product): AgentName => (agent === 'claude' ? 'claude' : 'codex');

/** The fee for a search is the same in every tier and region. */
const scaled = (rates: Rates, factor: number): Rates => ({
  ...byKind((kind) => rates[kind] * factor),
  webSearch: rates.webSearch,
});

/** The listed model that prices this one from each date on, the earliest first. */
function listingsFor(agent: AgentName, model: string): { from: number; listing: Listing; source: PriceSource }[] {
  const own = model ? findListing(agent, model) : undefined;
  if (own) return [{ from: 0, listing: own, source: 'list' }];
  const named = (name = ''): Listing => findListing(agent, name) as Listing;
  const aliases = unlisted.aliases.filter((alias) => alias.model === model);
  if (aliases.length > 0)
    return aliases.map(({ from, pricedAs }) => ({
      from: Date.parse(from),
      listing: named(pricedAs),
      source: 'estimate',
    }));
  const lastResort = unlisted.lastResorts.find((entry) => entry.agent === agent)?.pricedAs;
  return [{ from: 0, listing: nearestRelative(agent, model) ?? named(lastResort), source: 'estimate' }];
}

function priceInTier(listing: Listing, tier: string | null | undefined, time: number, size: number): Price {
  const standard = listedRates(listing, time, size);
  if (!tier) return { rates: standard, source: 'list' };
  const rates = listedRates(listing, time, size, tier);
  if (!isDeepStrictEqual(rates, standard)) return { rates, source: 'list' };

  // The list dates a tier from the day it was added there. Before that, the premium is taken to be the same.
  const [latest, latestInTier] = [listedRates(listing, LATEST, size), listedRates(listing, LATEST, size, tier)];
  if (!isDeepStrictEqual(latestInTier, latest)) {
    if (isDeepStrictEqual(latest, standard)) return { rates: latestInTier, source: 'list' };
    return { rates: scaled(standard, latestInTier.input / latest.input), source: 'estimate' };
  }
  const known = unlisted.premiums.find(
    (entry) => entry.tier === tier && entry.models.some((id) => listing.id.replace(/^.*\.|-v1.*$/g, '') === id),
  );
  // Fast mode has one price for a request of any size.
  if (known) return { rates: scaled(listedRates(listing, time, 0), known.factor), source: 'list' };
  const usual = unlisted.usualPremiums.find((entry) => entry.tier === tier);
  return { rates: scaled(standard, usual?.factor ?? 1), source: 'estimate' };
}

/** A gateway sells the fast tier as a model of its own, whose name the list takes for the standard one's. */
function tierOf(product: Product, { id }: Listing): Product['serviceTier'] {
  const isSoldAsFast = /-fast\b/i.test(product.model ?? '') && /^(claude|gpt)-(?!.*fast)/.test(id);
  return product.serviceTier ?? (isSoldAsFast ? 'fast' : undefined);
}

function listTariff(product: Product): Tariff {
  const agent = agentOf(product);
  const listings = listingsFor(agent, product.model ?? '');
  const surcharge = unlisted.regions.find((entry) => entry.agent === agent && entry.region === product.region);
  const all = listings.map(({ listing }) => breaksOf(listing));
  const merged = (kind: keyof Breaks, more: number[] = []): number[] =>
    [...new Set([0, ...more, ...all.flatMap((breaks) => breaks[kind])])].sort((a, b) => a - b);
  const dates = listings.map(({ from }) => from);
  return {
    breaks: { sizes: merged('sizes'), dates: merged('dates', dates), timesOfDay: merged('timesOfDay') },
    at(time, size) {
      const { listing, source } = listings.findLast(({ from }) => from <= Math.max(time, 0)) as (typeof listings)[0];
      const price = priceInTier(listing, tierOf(product, listing), time, size);
      return { rates: scaled(price.rates, surcharge?.factor ?? 1), source: source === 'list' ? price.source : source };
    },
  };
}

/** Scales an estimated price so that the agent's own bills for the model come out right in total. */
function fittedToBills(listed: PriceAt, product: Product, bills: Bill[]): PriceAt {
  const isAlike = ({ agent, model, serviceTier }: Bill): boolean =>
    agent === product.agent && model === product.model && (serviceTier ?? null) === (product.serviceTier ?? null);
  let factor: number | undefined;
  const fitFactor = (): number => {
    const estimates = new Map<string | undefined, PriceAt>();
    let [billed, estimated] = [0, 0];
    for (const bill of bills.filter(isAlike)) {
      const estimate = estimates.get(bill.region) ?? memoised(listTariff(bill));
      estimates.set(bill.region, estimate);
      const { rates } = estimate(bill.time, 0);
      billed += bill.costUsd - bill.webSearches * rates.webSearch;
      estimated += costAt(rates, bill.usage);
    }
    return billed > 0 && estimated > 0 ? billed / estimated : 0;
  };
  return (time, size) => {
    const price = listed(time, size);
    if (price.source !== 'estimate') return price;
    factor ??= fitFactor();
    // A bill does not say how large its requests were, so it gives one price for all sizes.
    return factor ? { rates: scaled(listed(time, 0).rates, factor), source: 'agent' } : price;
  };
}

/** The user's rates win, kind by kind. Their rate for input also sets those for writing to the cache. */
function withOwnPrice(other: PriceAt, product: Product, prices: OwnPrices): PriceAt {
  const { model, serviceTier } = product;
  const name = [`${model}:${serviceTier}`, `${model}`].find((key) => Object.hasOwn(prices, key));
  const own = Object.entries((name && prices[name]) || {}).filter(([, usd]) => usd !== undefined);
  if (own.length === 0) return other;
  const ownRates: Partial<Rates> = Object.fromEntries(own.map(([kind, usd = 0]) => [kind, usd / 1e6]));
  const { cacheWrite, cacheWrite1h } = WEIGHTS[agentOf(product)];
  const { input, cachedInput, output } = ownRates;
  const writes = input === undefined ? {} : { cacheWrite: input * cacheWrite, cacheWrite1h: input * cacheWrite1h };
  const isWhole = ![input, cachedInput, output].includes(undefined);
  return (time, size) => {
    const { rates, source } = other(time, size);
    return { rates: { ...rates, ...writes, ...ownRates }, source: isWhole || source !== 'estimate' ? 'user' : source };
  };
}

function memoised({ breaks: { dates, timesOfDay, sizes }, at }: Tariff): PriceAt {
  const prices: Price[] = [];
  const rangeOf = (starts: number[], value: number): number => {
    let range = 0;
    while (value >= (starts[range + 1] ?? Infinity)) range++;
    return range;
  };
  return (time, size) => {
    const period = rangeOf(dates, time) * timesOfDay.length + rangeOf(timesOfDay, time % DAY_MS);
    const key = period * sizes.length + rangeOf(sizes, size);
    prices[key] ??= at(time, size);
    return prices[key];
  };
}

export function createPricing(prices: OwnPrices = {}, billsOf: () => Bill[] = () => []): Pricing {
  const tariffs = new Map<string, Tariff>();
  let bills: Bill[] | undefined;
  const tariffOf = (product: Product): Tariff => {
    const key = [product.agent, product.model, product.serviceTier, product.region].join('\n');
    const known = tariffs.get(key);
    if (known) return known;
    const { breaks, at: listed } = listTariff(product);
    bills ??= billsOf();
    const at = withOwnPrice(fittedToBills(listed, product, bills), product, prices);
    const tariff = { breaks, at: memoised({ breaks, at }) };
    tariffs.set(key, tariff);
    return tariff;
  };
  return {
    tariffOf,
    costOf: (use, time = Date.now()) => costAt(tariffOf(use).at(time, use.contextTokens ?? 0).rates, use),
  };
}

/** With the user's own prices and the agents' bills. */
export const loadPricing = (): Pricing => createPricing(readConfig().settings.prices, readBills);
