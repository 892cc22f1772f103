// What the next prompt of a Claude Code session costs once the service has dropped its cached context.

import type { PromptCache } from '../agents/claude/status-line.ts';
import { createPricing, loadPricing } from '../analyze/cost/pricing.ts';
import { collect } from '../system/files.ts';
import { HOUR_MS, isoTime } from '../system/time.ts';

export interface ColdPrompt {
  /** The context that is written to the cache again. */
  tokens: number;
  /** At API prices, and without the answer. */
  costUsd: number;
  isEstimate: boolean;
  /** Set while the cache is still warm. */
  coldAt?: string;
}

export function priceColdPrompt({ tokens, model, serviceTier, lifeMs, expiresAt }: PromptCache): ColdPrompt {
  // A damaged config.json must not blank the line.
  const [pricing = createPricing()] = collect(['prices'], loadPricing).items;
  const { rates, source } = pricing.tariffOf({ agent: 'claude', model, serviceTier }).at(Date.now(), tokens);
  const costUsd = tokens * (lifeMs >= HOUR_MS ? rates.cacheWrite1h : rates.cacheWrite);
  const coldAt = expiresAt > Date.now() ? isoTime(expiresAt) : undefined;
  return { tokens, costUsd, isEstimate: source === 'estimate', coldAt };
}
