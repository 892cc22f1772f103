// Charges for the requests of a replayed conversation, on the model and with the kind of cache of the real request in hand.
import { CACHE_MS } from './assumptions.ts';
import type { AllFixes } from './fixes.ts';
import { modelAt, type PricedModel, type RecordedContext, type Recording } from './recording.ts';

export class Meter {
  usd = 0;
  tokens = 0;
  /** How long the cache lasts, where a fix says. */
  readonly cacheMs: number | undefined;
  /** Set when a fix keeps the whole conversation on one model. */
  readonly keptModel: PricedModel | undefined;
  private readonly factor: number;

  private model: PricedModel;
  /** The share of its uncached input that the real request wrote to the cache, and the share that it wrote for an hour. */
  private writtenShare = 0;
  private written1hShare = 0;

  constructor(
    private readonly recording: Recording,
    { role, requests }: RecordedContext,
    private readonly fixes: AllFixes,
  ) {
    this.model = modelAt(recording, requests[0]);
    this.cacheMs = role === 'main' ? fixes.cacheMs : fixes.subagentCacheMs;
    this.factor = fixes.costFactor * (1 + (fixes.reviewShare ?? 0));
    const used = fixes.keepsModel && role === 'main' ? Array.from(requests, (at) => modelAt(recording, at)) : [];
    this.keptModel = [...new Set(used)].sort((a, b) => b.ratesAt(0).output - a.ratesAt(0).output)[0];
  }

  /** Charges as the real request `at` was charged, from now on. */
  follow(at: number): void {
    const { input, cached, written, written1h } = this.recording.columns;
    this.model = this.keptModel ?? modelAt(this.recording, at);
    const fresh = (input[at] ?? 0) - (cached[at] ?? 0);
    if (fresh === 0) return;
    this.writtenShare = (written[at] ?? 0) / fresh;
    this.written1hShare = (written1h[at] ?? 0) / fresh;
  }

  /** Pays for a request of `size` input tokens, of which `fresh` miss the cache. Its size decides the band of prices. */
  pay(size: number, fresh: number, output: number, times = 1): void {
    const { model, fixes, cacheMs, writtenShare } = this;
    const changesTier =
      fixes.isPremiumTier === !model.isPremiumTier && (fixes.premiumModels?.includes(model.model) ?? true);
    const rates = changesTier ? model.otherTierAt(size) : model.ratesAt(size);
    const forAnHour = cacheMs ? Number(cacheMs === CACHE_MS.long) * writtenShare : this.written1hShare;
    const freshRate =
      (1 - writtenShare) * rates.input + (writtenShare - forAnHour) * rates.cacheWrite + forAnHour * rates.cacheWrite1h;
    this.usd += times * (fresh * freshRate + (size - fresh) * rates.cachedInput + output * rates.output) * this.factor;
    this.tokens += times * (size + output);
  }
}
