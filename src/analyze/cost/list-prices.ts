// A product's list prices, from the price library and from what `unlisted.json` adds to it. The build keeps this module
// apart, since the library is large and `pricing.ts` remembers each answer.
import { isDeepStrictEqual } from 'node:util';
import type { AgentName } from '../../system/vocabulary.ts';
import { scaled } from './kinds.ts';
import { breaksOf, findListing, type Listing, listedRates, nearestRelative } from './library.ts';
import type { Breaks, Price, PriceSheet, PriceSource, Product } from './sheet.ts';
import unlisted from './unlisted.json';

const LATEST = Date.parse('2100-01-01');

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

export function listPrices(agent: AgentName, product: Product): PriceSheet {
  const listings = listingsFor(agent, product.model ?? '');
  const surcharge = unlisted.regions.find((entry) => entry.agent === agent && entry.region === product.region);
  const all = listings.map(({ listing }) => breaksOf(listing));
  const merged = (kind: keyof Breaks, more: number[] = []): number[] =>
    [...new Set([0, ...more, ...all.flatMap((breaks) => breaks[kind])])].sort((a, b) => a - b);
  const starts = listings.map(({ from }) => from);
  const [dates, timesOfDay, sizes] = [merged('dates', starts), merged('timesOfDay'), merged('sizes')];
  const priceAt = (time: number, size: number): Price => {
    const { listing, source } = listings.findLast(({ from }) => from <= time) as (typeof listings)[0];
    const price = priceInTier(listing, tierOf(product, listing), time, size);
    return { rates: scaled(price.rates, surcharge?.factor ?? 1), source: source === 'list' ? price.source : source };
  };
  const times = dates.flatMap((date) => timesOfDay.map((timeOfDay) => date + timeOfDay));
  return {
    breaks: { dates, timesOfDay, sizes },
    prices: times.map((time) => sizes.map((size) => priceAt(time, size))),
  };
}
