// What a request costs. A token is four bytes of its JSON, and the prices are the library's, never Tandem's own.
import { createHash } from 'node:crypto';
import { calcPrice } from '@pydantic/genai-prices';

export const BYTES_PER_TOKEN = 4;
/** The library has no price for fast mode. Its test holds this against Claude Code's own bill. */
const FAST_MODE_FACTOR = 2;
const LIFE_MS = { '5m': 300_000, '1h': 3_600_000 };

/**
 * Returns a function that splits a request's tokens by how the cache met them. `ttlOf` says for how long the prefix
 * that ends with a block is kept, if at all. Reading a prefix renews it.
 */
export function prefixCache(clock, ttlOf) {
  const kept = new Map();
  return (scope, blocks) => {
    const now = clock.now();
    const ends = { '5m': 0, '1h': 0 };
    let [key, input, cached, hit] = [scope, 0, 0, undefined];
    for (const block of blocks) {
      const text = JSON.stringify({ ...block, cache_control: undefined, id: undefined });
      key = createHash('md5').update(key).update(text).digest('hex');
      input += Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
      const entry = kept.get(key);
      if (entry && now - entry.usedAt < LIFE_MS[entry.ttl]) [cached, hit] = [input, entry];
      const ttl = ttlOf(block);
      if (!ttl) continue;
      kept.set(key, { ttl, usedAt: now });
      ends[ttl] = input;
    }
    if (hit) hit.usedAt = now;
    const written = Math.max(0, ends['5m'] - cached, ends['1h'] - cached);
    return { input, cached, written, written1h: Math.max(0, ends['1h'] - cached) };
  };
}

/** `pricedAs` stands in for a model that the library does not have. */
export function priceOf({ model, tier, input, cached, written, written1h, output }, { providerId, pricedAs }) {
  const usage = {
    input_tokens: input,
    cache_read_tokens: cached,
    cache_write_tokens: written,
    cache_write_1h_tokens: written1h,
    output_tokens: output,
  };
  const options = { providerId, priceContext: tier && { service_tier: tier } };
  const found = calcPrice(usage, model, options) ?? (pricedAs && calcPrice(usage, pricedAs, options));
  if (!found) throw new Error(`The price library does not have ${model}. Name a model in pricedAs.`);
  return found.total_price * (providerId === 'anthropic' && tier === 'fast' ? FAST_MODE_FACTOR : 1);
}
