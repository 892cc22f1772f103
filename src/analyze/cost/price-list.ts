// The list prices that come with Tandem. The list is large, so this file is imported only when it is needed.
import { isDeepStrictEqual } from 'node:util';
import { calcPrice, type ModelInfo, type ModelPrice } from '@pydantic/genai-prices';
import type { AgentName } from '../../system/vocabulary.ts';
import type { Rates } from './kinds.ts';

/** Rates that hold from one time until another, for requests of some size. Each range includes only its start. */
export interface PriceBand extends Rates {
  fromMs: number;
  toMs: number;
  fromTokens: number;
  toTokens: number;
}

const PROVIDERS: Record<AgentName, string> = { codex: 'openai', claude: 'anthropic' };

/** From 0, in order, each with where the next begins. */
function ranges(starts: number[]): [from: number, to: number][] {
  const sorted = [...new Set([0, ...starts])].sort((a, b) => a - b);
  return sorted.map((from, index) => [from, sorted[index + 1] ?? Number.MAX_SAFE_INTEGER]);
}

function changesOf({ prices, price_variants: variants = [] }: ModelInfo): number[] {
  return [...(Array.isArray(prices) ? prices : []), ...variants].flatMap(({ constraint }) =>
    constraint?.type === 'start_date' ? Date.parse(constraint.start_date) : [],
  );
}

/** A request above a tier's size pays that tier's rate for all its tokens. */
function ratesAt(price: ModelPrice, tokens: number): Rates {
  const rate = (key: string): number | undefined => {
    const listed = price[key];
    return typeof listed === 'object'
      ? (listed.tiers.findLast(({ start }) => tokens > start)?.price ?? listed.base)
      : listed;
  };
  const input = rate('input_mtok');
  const cacheWrite = rate('cache_write_mtok') ?? input;
  const cacheWrite1h = rate('cache_write_1h_mtok') ?? cacheWrite;
  return {
    input,
    cachedInput: rate('cache_read_mtok') ?? input,
    cacheWrite,
    cacheWrite1h,
    output: rate('output_mtok'),
  };
}

/** When the list begins to have a rate for the tier. Undefined if it never has. */
function tierListedFrom({ price_variants: variants = [] }: ModelInfo, tier: string): number | undefined {
  const starts = variants
    .filter(({ when }) => when.service_tier === tier || when.speed === tier)
    .map(({ constraint }) => (constraint?.type === 'start_date' ? Date.parse(constraint.start_date) : 0));
  return starts.length > 0 ? Math.min(...starts) : undefined;
}

/** Empty for a model, or a tier of it, that the list does not have. The standard price of such a tier would be wrong. */
export function listPrices(agent: AgentName, model: string, serviceTier: string | null): PriceBand[] {
  // Either agent can be pointed at another maker's model.
  const found = calcPrice({}, model, { providerId: PROVIDERS[agent] }) ?? calcPrice({}, model);
  const listedFrom = found && serviceTier ? tierListedFrom(found.model, serviceTier) : 0;
  if (!found || listedFrom === undefined) return [];
  const priceAt = (time: number, tier?: string | null): ModelPrice => {
    const priceContext = tier ? { service_tier: tier, speed: tier } : undefined;
    const options = { providerId: found.provider.id, timestamp: new Date(time), priceContext };
    return calcPrice({}, model, options)?.model_price ?? {};
  };
  return ranges(changesOf(found.model)).flatMap(([fromMs, toMs]) => {
    // The list dates a tier's first rate by when it was added. It holds as far back as the standard price of that day does.
    const time = Math.max(fromMs, listedFrom);
    if (!isDeepStrictEqual(priceAt(fromMs), priceAt(time))) return [];
    const price = priceAt(time, serviceTier);
    const tiers = Object.values(price).flatMap((listed) => (typeof listed === 'object' ? listed.tiers : []));
    return ranges(tiers.map(({ start }) => start + 1)).map(([fromTokens, toTokens]) => ({
      fromMs,
      toMs,
      fromTokens,
      toTokens,
      ...ratesAt(price, fromTokens),
    }));
  });
}
