// What the next prompt of a Claude Code session costs once the service has dropped its cached context.

import type { PromptCache, StatusPayload } from '../agents/claude/status-line.ts';
import { orUndefined } from '../system/errors.ts';
import { HOUR_MS, isoTime, MINUTE_MS } from '../system/time.ts';

/** Writing a smaller context again costs about what a fresh session would. */
const LARGE_CONTEXT_TOKENS = 50_000;
/** The warning comes for this share of the cache's life, up to ten minutes. */
const LAST_OF_LIFE = { share: 0.3, ms: 10 * MINUTE_MS };

export interface ColdPrompt {
  tokens: number;
  /** Of writing the context to the cache, at API prices. */
  costUsd: number;
  isEstimate: boolean;
  /** Set while the cache is still warm. */
  coldAt?: string;
}

async function priceOf({ tokens, model, serviceTier, lifeMs }: PromptCache): Promise<ColdPrompt> {
  const { createPricing, loadPricing } = await import('../analyze/cost/pricing.ts');
  // A damaged config.json must not blank the line.
  const pricing = orUndefined(loadPricing) ?? createPricing();
  const { rates, source } = pricing.tariffOf({ agent: 'claude', model, serviceTier }).at(Date.now(), tokens);
  const rate = lifeMs >= HOUR_MS ? rates.cacheWrite1h : rates.cacheWrite;
  return { tokens, costUsd: tokens * rate, isEstimate: source === 'estimate' };
}

/** Undefined unless the cache of a large context is cold, or nearly. */
export async function coldPromptOf({ cache }: StatusPayload): Promise<ColdPrompt | undefined> {
  if (!cache || cache.tokens < LARGE_CONTEXT_TOKENS) return undefined;
  const leftMs = cache.expiresAt - Date.now();
  if (leftMs > Math.min(cache.lifeMs * LAST_OF_LIFE.share, LAST_OF_LIFE.ms)) return undefined;
  const coldAt = leftMs > 0 ? isoTime(cache.expiresAt) : undefined;
  return { ...(await priceOf(cache)), coldAt };
}
