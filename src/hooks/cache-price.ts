// The status line's only use of the price list. The build keeps this module apart.

import type { PromptCache } from '../agents/claude/status-line.ts';
import { createPricing, loadPricing } from '../analyze/cost/pricing.ts';
import { orUndefined } from '../system/errors.ts';
import { HOUR_MS } from '../system/time.ts';

export interface CachePrice {
  /** Of writing the context to the cache, at API prices. */
  costUsd: number;
  isEstimate: boolean;
}

export function priceCache({ tokens, model, serviceTier, lifeMs }: PromptCache): CachePrice {
  // A damaged config.json must not blank the line.
  const pricing = orUndefined(loadPricing) ?? createPricing();
  const { rates, source } = pricing.tariffOf({ agent: 'claude', model, serviceTier }).at(Date.now(), tokens);
  const rate = lifeMs >= HOUR_MS ? rates.cacheWrite1h : rates.cacheWrite;
  return { costUsd: tokens * rate, isEstimate: source === 'estimate' };
}
