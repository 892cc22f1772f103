import * as z from 'zod/mini';
import { collect, readTail, readText } from '../../system/files.ts';
import { claudePath } from '../../system/home.ts';
import { recordsWith } from '../../system/lines.ts';
import { SECOND_MS } from '../../system/time.ts';
import { lenient, parseJsonAs } from '../../system/validate.ts';
import { isUuid } from '../../threads/id.ts';
import { asTime } from '../fields.ts';
import { amountSchema, keepQuota, resetSchema, toReadings } from './quota.ts';

const windowSchema = z.object({ used_percentage: amountSchema, resets_at: resetSchema });
const payloadSchema = z.object({
  session_id: lenient(z.string().check(z.refine(isUuid))),
  transcript_path: lenient(z.string()),
  context_window: lenient(z.object({ used_percentage: amountSchema, total_input_tokens: amountSchema })),
  model: lenient(z.object({ id: z.string() })),
  fast_mode: lenient(z.boolean()),
  prompt_cache: lenient(
    z.object({
      warm: lenient(z.boolean()),
      caching_observed: lenient(z.boolean()),
      ttl: lenient(z.string()),
      expires_at: lenient(z.number()),
      recache_tokens_if_cold: amountSchema,
    }),
  ),
  rate_limits: lenient(z.record(z.string(), lenient(windowSchema))),
});

/** A context that the next request must write to the cache again. */
export interface ColdCache {
  tokens: number;
  model?: string;
  isKeptAnHour: boolean;
  serviceTier: string | null;
}

function coldCacheIn({
  prompt_cache: cache,
  model,
  fast_mode: isFast,
}: z.infer<typeof payloadSchema>): ColdCache | undefined {
  // With a provider that caches nothing, every prompt costs the same.
  if (!cache?.recache_tokens_if_cold || cache.caching_observed === false) return undefined;
  const isCold = cache.warm === false || (cache.expires_at ?? Infinity) * SECOND_MS <= Date.now();
  if (!isCold) return undefined;
  // Claude Code marks the large window in the model's name, as in "[1m]".
  return {
    tokens: cache.recache_tokens_if_cold,
    model: model?.id.replace(/\[\w+\]$/, ''),
    isKeptAnHour: cache.ttl === '1h',
    serviceTier: isFast ? 'fast' : null,
  };
}

const TAIL_BYTES = 256 * 1024;

/** The file's own time is no evidence, since /rename and the like write to it too. */
function lastResponseIn(transcript: string): number | undefined {
  const records = collect([transcript], (path) => recordsWith('"assistant"', readTail(path, TAIL_BYTES))).items.flat();
  return asTime(
    records.findLast(({ type, isApiErrorMessage }) => type === 'assistant' && !isApiErrorMessage)?.timestamp,
  );
}

/** Keeps the payload's quota, and returns how full the context is. That is unknown until the first request. */
export function readStatusPayload(text: string): {
  sessionId?: string;
  usedPercent?: number;
  tokens?: number;
  coldCache?: ColdCache;
} {
  const payload = parseJsonAs(payloadSchema, text) ?? {};
  const { session_id: sessionId, context_window: context, rate_limits: limits, transcript_path: transcript } = payload;
  const windows = toReadings((name) => ({
    usedPercent: limits?.[name]?.used_percentage,
    resetsAt: limits?.[name]?.resets_at,
  }));
  if (windows.length > 0) keepQuota(windows, transcript === undefined ? undefined : lastResponseIn(transcript));
  return {
    sessionId,
    usedPercent: context?.used_percentage,
    tokens: context?.total_input_tokens,
    coldCache: coldCacheIn(payload),
  };
}

const settingsSchema = z.object({ statusLine: z.object({ command: z.string() }) });

export function usersStatusCommand(): string | undefined {
  return parseJsonAs(settingsSchema, readText(claudePath('settings.json')) ?? '')?.statusLine.command;
}
