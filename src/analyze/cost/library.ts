// Questions to the price library. It matches names and applies dates, sizes and tiers; we only ask what tokens cost.
import { calcPrice, findProvider, type ModelInfo, type Provider, type Usage } from '@pydantic/genai-prices';
import type { AgentName } from '../../system/vocabulary.ts';
import type { Rates } from './kinds.ts';
import type { Breaks } from './sheet.ts';

/** A model in the price list. Its provider has no other model, which spares the library a search. */
export interface Listing {
  id: string;
  provider: Provider;
}

const MAKERS: Record<AgentName, string> = { codex: 'openai', claude: 'anthropic' };
/** Amazon's list would also match the names of other gateways, and add its regional surcharge. */
const BEDROCK_NAME = /(^|[./])(anthropic|openai)\./;
const MILLION = 1e6;
const NEWEST_VERSION = 99;

function listingOf(provider: Provider, model: ModelInfo): Listing {
  return { id: model.id, provider: { ...provider, models: [{ ...model, match: { equals: model.id } }] } };
}

/** Without a gateway's own prefix, the "[1m]" that asks for a long context, or the "(high)" that sets an effort. */
const bare = (name: string): string => name.replace(/^.*\/|[[(]\w+[\])]$/g, '');

/** Either agent can be pointed at a cloud, a gateway or another maker, each of which spells names its own way. */
export function findListing(agent: AgentName, name: string): Listing | undefined {
  const providers = [MAKERS[agent], ...(BEDROCK_NAME.test(name) ? ['aws'] : []), undefined, 'litellm', 'openrouter'];
  for (const spelling of new Set([name, bare(name)])) {
    for (const providerId of providers) {
      const found = calcPrice({}, spelling, { providerId });
      if (found) return listingOf(found.provider, found.model);
    }
  }
  return undefined;
}

/** The words that tell a family. Claude's aliases leave out the maker's, and any name can have a "v1". */
const wordsIn = (name: string): string[] =>
  (name.toLowerCase().match(/[a-z]+/g) ?? []).filter((word) => word !== 'claude' && word !== 'v');

/** 5.6 for `claude-opus-5-6-20261201` and for `gpt-5.6-sol`. */
function versionOf(name: string): number {
  const [, major = 0, minor = 0] = name.match(/(?<!\d)([1-9]\d?)(?:[._-](\d\d?))?(?!\d)/) ?? [];
  return Number(major) + Number(minor) / 100;
}

/**
 * The listed model of the same family that came last before this one, or else first after it. A name without a version,
 * such as `opus`, stands for the family's newest. So does one whose number is too low to be one, as in `opus-pool-1`.
 */
export function nearestRelative(agent: AgentName, spelling: string): Listing | undefined {
  const name = bare(spelling);
  const words = wordsIn(name);
  const relatives = [findProvider({ providerId: MAKERS[agent] }), findProvider({ modelId: name })]
    .flatMap((provider) => provider?.models.map((model) => ({ provider, model, family: wordsIn(model.id) })) ?? [])
    .filter(({ family }) => family.length > 0 && family.every((word) => words.includes(word)));
  const isVersion = relatives.some(({ model }) => Math.floor(versionOf(model.id)) <= versionOf(name));
  const version = (isVersion && versionOf(name)) || NEWEST_VERSION;
  const distance = ({ id }: ModelInfo): number =>
    Math.abs(version - versionOf(id)) + (versionOf(id) > version ? 100 : 0);
  const [nearest] = relatives.sort(
    (a, b) => b.family.length - a.family.length || distance(a.model) - distance(b.model),
  );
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
