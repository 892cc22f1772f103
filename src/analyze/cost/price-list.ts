// Questions to the price library. It matches names and applies dates, sizes and tiers; we only ask what tokens cost.
import { calcPrice, findProvider, type ModelInfo, type Provider, type Usage } from '@pydantic/genai-prices';
import type { AgentName } from '../../system/vocabulary.ts';
import type { Rates } from './kinds.ts';

/** A model in the price list. Its provider has no other model, which spares the library a search. */
export interface Listing {
  id: string;
  provider: Provider;
}

/** Where a price can change: at these sizes of a request, at these times, and at these times of the UTC day. */
export interface Breaks {
  sizes: number[];
  dates: number[];
  timesOfDay: number[];
}

const MAKERS: Record<AgentName, string> = { codex: 'openai', claude: 'anthropic' };
/** Amazon's list would also match the names of other gateways, and add its regional surcharge. */
const BEDROCK_NAME = /(^|[./])(anthropic|openai)\./;
const MILLION = 1e6;
const NEWEST_VERSION = 99;
/** Assumed. A model that shares only its maker's word, and is older than this, says nothing of a price. */
const MAX_GENERATIONS = 2;

function listingOf(provider: Provider, model: ModelInfo): Listing {
  return { id: model.id, provider: { ...provider, models: [{ ...model, match: { equals: model.id } }] } };
}

/** Either agent can be pointed at a cloud, a gateway or another maker, each of which spells names its own way. */
export function findListing(agent: AgentName, name: string): Listing | undefined {
  const providers = [MAKERS[agent], ...(BEDROCK_NAME.test(name) ? ['aws'] : []), undefined, 'litellm', 'openrouter'];
  // A gateway's own prefix, or the "[1m]" that asks for a long context, is no part of any listed name.
  for (const spelling of new Set([name, name.replace(/^.*\/|\[\w+\]$/g, '')])) {
    for (const providerId of providers) {
      const found = calcPrice({}, spelling, { providerId });
      if (found) return listingOf(found.provider, found.model);
    }
  }
  return undefined;
}

const wordsIn = (name: string): string[] => name.toLowerCase().match(/[a-z]+/g) ?? [];

/** 5.6 for `claude-opus-5-6-20261201` and for `gpt-5.6-sol`. */
function versionOf(name: string): number {
  const [, major = 0, minor = 0] = name.match(/(?<!\d)(\d\d?)(?:[.-](\d\d?))?(?!\d)/) ?? [];
  return Number(major) + Number(minor) / 100;
}

/**
 * The listed model of the same family that came last before this one, or else first after it. An alias such as `opus` or
 * `claude-opus` stands for the family's newest.
 */
export function nearestRelative(agent: AgentName, name: string): Listing | undefined {
  const [words, version] = [[...wordsIn(name), agent === 'claude' ? agent : ''], versionOf(name) || NEWEST_VERSION];
  const makers = [findProvider({ providerId: MAKERS[agent] }), findProvider({ modelId: name.replace(/^.*\//, '') })];
  const distance = ({ id }: ModelInfo): number => version - versionOf(id) + (versionOf(id) > version ? -100 : 0);
  const isRecent = ({ id }: ModelInfo): boolean => version - versionOf(id) <= MAX_GENERATIONS;
  const [nearest] = makers
    .flatMap((provider) => provider?.models.map((model) => ({ provider, model, family: wordsIn(model.id) })) ?? [])
    .filter(({ family }) => family.every((word) => words.includes(word)))
    .filter(({ family, model }) => family.length > 1 || isRecent(model))
    .sort((a, b) => b.family.length - a.family.length || Math.abs(distance(a.model)) - Math.abs(distance(b.model)));
  return nearest && listingOf(nearest.provider, nearest.model);
}

/** The library picks a size band by the whole input, so each rate is asked for in a request of the given size. */
export function listedRates({ id, provider }: Listing, time: number, size: number, tier?: string | null): Rates {
  const priceContext = tier ? { service_tier: tier, speed: tier, processing: tier } : undefined;
  const tokens = Math.max(size, 1);
  const priceOf = (usage: Usage): number =>
    calcPrice({ input_tokens: tokens, ...usage }, id, { provider, timestamp: new Date(time), priceContext })
      ?.total_price ?? 0;
  const input = priceOf({});
  const rate = (usd: number, count: number): number => Number((usd / count).toPrecision(10));
  return {
    input: rate(input, tokens),
    cachedInput: rate(priceOf({ cache_read_tokens: tokens }), tokens),
    cacheWrite: rate(priceOf({ cache_write_tokens: tokens }), tokens),
    cacheWrite1h: rate(priceOf({ cache_write_tokens: tokens, cache_write_1h_tokens: tokens }), tokens),
    output: rate(priceOf({ output_tokens: MILLION }) - input, MILLION),
    webSearch: rate(priceOf({ web_searches: MILLION }) - input, MILLION),
  };
}

/** Collected from every condition in the model's entry, so that the library is asked once for each range. */
export function breaksOf({ provider }: Listing): Breaks {
  const breaks: Breaks = { sizes: [], dates: [], timesOfDay: [] };
  JSON.stringify(provider.models, (key, value) => {
    if (key === 'start') breaks.sizes.push(value + 1);
    if (key === 'start_date') breaks.dates.push(Date.parse(value));
    if (key === 'start_time' || key === 'end_time') breaks.timesOfDay.push(Date.parse(`1970-01-01T${value}`));
    return value;
  });
  return breaks;
}
