// What the next prompt of a Claude Code session costs once the service has dropped its cached context.

import * as z from 'zod/mini';
import type { PromptCache, StatusPayload } from '../agents/claude/status-line.ts';
import { orUndefined } from '../system/errors.ts';
import { stampOfFile } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { Store } from '../system/store.ts';
import { isoTime, localDay, MINUTE_MS } from '../system/time.ts';
import { isUuid } from '../threads/id.ts';
import type { CachePrice } from './cache-price.ts';

/** Writing a smaller context again costs about what a fresh session would. */
const LARGE_CONTEXT_TOKENS = 50_000;
/** The warning comes for this share of the cache's life, up to ten minutes. */
const LAST_OF_LIFE = { share: 0.3, ms: 10 * MINUTE_MS };

export interface ColdPrompt extends CachePrice {
  tokens: number;
  /** Set while the cache is still warm. */
  coldAt?: string;
}

/** An idle session is redrawn for hours. Its price holds while the context, the settings and the day are the same. */
async function keptPrice(sessionId: string, cache: PromptCache): Promise<CachePrice> {
  const schema = z.object({ terms: z.string(), price: z.object({ costUsd: z.number(), isEstimate: z.boolean() }) });
  const prices = new Store('run/cache-prices', { test: isUuid }, schema);
  const terms = JSON.stringify([
    cache,
    orUndefined(() => stampOfFile(tandemPath('config.json'))),
    localDay(Date.now()),
  ]);
  const known = orUndefined(() => prices.read(sessionId));
  if (known?.terms === terms) return known.price;
  const price = (await import('./cache-price.ts')).priceCache(cache);
  orUndefined(() => prices.write(sessionId, { terms, price }));
  return price;
}

/** Undefined unless the cache of a large context is cold, or nearly. */
export async function coldPromptOf({ sessionId = '', cache }: StatusPayload): Promise<ColdPrompt | undefined> {
  if (!cache || cache.tokens < LARGE_CONTEXT_TOKENS) return undefined;
  const leftMs = cache.expiresAt - Date.now();
  if (leftMs > Math.min(cache.lifeMs * LAST_OF_LIFE.share, LAST_OF_LIFE.ms)) return undefined;
  const coldAt = leftMs > 0 ? isoTime(cache.expiresAt) : undefined;
  return { tokens: cache.tokens, ...(await keptPrice(sessionId, cache)), coldAt };
}
