// What Claude Code tells its status line. A field that is missing or impossible is left out.

import * as z from 'zod/mini';
import type { QuotaReading } from '../../log/row.ts';
import { collect, readTail, readText } from '../../system/files.ts';
import { claudePath } from '../../system/home.ts';
import { parseLine, recordsWith } from '../../system/lines.ts';
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../system/time.ts';
import { parseJsonAs } from '../../system/validate.ts';
import { isUuid } from '../../threads/id.ts';
import { asAmount, asLabel, asText, asTime, type Fields, fieldsOf } from '../fields.ts';
import { toReadings } from './quota.ts';

const TAIL_BYTES = 128 * 1024;
const MAX_TOKENS = 1e8;
const MAX_SESSION_USD = 1e6;

/** The context that the next request must write again, once the service has dropped it. */
export interface PromptCache {
  tokens: number;
  model?: string;
  serviceTier: string | null;
  lifeMs: number;
  expiresAt: number;
}

export interface StatusPayload {
  sessionId?: string;
  /** By Claude Code's own count, which goes on when a session is resumed. */
  costUsd?: number;
  durationMs?: number;
  /** These two are unknown until the first request. */
  contextPercent?: number;
  contextTokens?: number;
  cache?: PromptCache;
  /** As of the session's last response. */
  quota: QuotaReading[];
  /** The times of the latest responses, in order. */
  responses: number[];
}

function atMost(max: number, value: unknown): number | undefined {
  const amount = asAmount(value);
  return amount !== undefined && amount <= max ? amount : undefined;
}

const inMs = (seconds: unknown): number | undefined => (asAmount(seconds) ?? 0) * SECOND_MS || undefined;

function cacheIn({ prompt_cache, model, fast_mode: isFast }: Fields): PromptCache | undefined {
  const { warm, caching_observed, ttl, expires_at, recache_tokens_if_cold } = fieldsOf(prompt_cache);
  const tokens = atMost(MAX_TOKENS, recache_tokens_if_cold);
  // With a provider that caches nothing, every prompt costs the same.
  if (!tokens || caching_observed === false) return undefined;
  return {
    tokens,
    // Claude Code marks the large window in the model's name, as in "[1m]".
    model: asLabel(fieldsOf(model).id)?.replace(/\[\w+\]$/, ''),
    serviceTier: isFast === true ? 'fast' : null,
    lifeMs: ttl === '1h' ? HOUR_MS : 5 * MINUTE_MS,
    expiresAt: warm === false ? 0 : (inMs(expires_at) ?? Infinity),
  };
}

/** The file's own time is no evidence of a response, since /rename and the like write to it too. */
function responsesIn(transcript: string): number[] {
  const records = collect([transcript], (path) => recordsWith('"assistant"', readTail(path, TAIL_BYTES))).items.flat();
  return records.flatMap(({ type, message, error, timestamp }) => {
    // Of the messages that Claude Code makes up, only a refusal for the limit comes from the service.
    const isServed = fieldsOf(message).model !== '<synthetic>' || error === 'rate_limit';
    return (type === 'assistant' && isServed && asTime(timestamp)) || [];
  });
}

export function readStatusPayload(text: string): StatusPayload {
  const payload = parseLine(Buffer.from(text)) ?? {};
  const [cost, context] = [fieldsOf(payload.cost), fieldsOf(payload.context_window)];
  const [sessionId = '', transcript] = [asText(payload.session_id), asLabel(payload.transcript_path)];
  return {
    sessionId: isUuid(sessionId) ? sessionId : undefined,
    costUsd: atMost(MAX_SESSION_USD, cost.total_cost_usd),
    durationMs: asAmount(cost.total_duration_ms),
    contextPercent: atMost(999, context.used_percentage),
    contextTokens: atMost(MAX_TOKENS, context.total_input_tokens),
    cache: cacheIn(payload),
    quota: toReadings((name) => {
      const window = fieldsOf(fieldsOf(payload.rate_limits)[name]);
      return { usedPercent: asAmount(window.used_percentage), resetsAt: inMs(window.resets_at) };
    }),
    responses: transcript?.endsWith('.jsonl') ? responsesIn(transcript) : [],
  };
}

export function usersStatusCommand(): string | undefined {
  const schema = z.object({ statusLine: z.object({ command: z.string() }) });
  return parseJsonAs(schema, readText(claudePath('settings.json')) ?? '')?.statusLine.command;
}
