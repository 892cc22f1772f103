// What the next prompt of a Claude Code session costs once the service has dropped its cached context.

import type { ColdCache } from '../agents/claude/status-line.ts';
import { listPrices } from '../analyze/cost/price-list.ts';
import { bandsOf } from '../analyze/cost/prices.ts';
import { readConfig } from '../config/store.ts';
import { collect } from '../system/files.ts';

export interface ColdPrompt {
  /** The context that is written to the cache again. */
  tokens: number;
  /** At API prices, and without the answer. Absent for a model that has no price. */
  costUsd?: number;
}

export function priceColdPrompt({ tokens, model = '', isKeptAnHour, serviceTier }: ColdCache): ColdPrompt {
  // A damaged config.json must not blank the line.
  const [ownPrices = {}] = collect(['prices'], () => readConfig().settings.prices).items;
  const now = Date.now();
  const band = bandsOf(listPrices('claude', model, serviceTier), { agent: 'claude', model }, ownPrices).find(
    ({ fromMs, toMs, fromTokens, toTokens }) =>
      fromMs <= now && now < toMs && fromTokens <= tokens && tokens < toTokens,
  );
  const rate = isKeptAnHour ? band?.cacheWrite1h : band?.cacheWrite;
  return { tokens, costUsd: rate === undefined ? undefined : (tokens * rate) / 1e6 };
}
