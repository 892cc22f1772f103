import type { Tokens } from '../../../log/row.ts';
import { type Fields, fieldsOf, isObject } from './fields.ts';

const NO_TOKENS: Tokens = { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0, reasoningTokens: 0 };

const asCount = (value: unknown): number => (Number.isSafeInteger(value) ? Math.max(value as number, 0) : 0);

export function readUsage(usage: unknown): Tokens | undefined {
  if (!isObject(usage)) return undefined;
  return {
    inputTokens: asCount(usage.input_tokens),
    cachedInputTokens: asCount(usage.cached_input_tokens),
    outputTokens: asCount(usage.output_tokens),
    reasoningTokens: asCount(usage.reasoning_output_tokens),
  };
}

export function addTokens(sum: Tokens | undefined, more: Tokens): Tokens {
  const base = sum ?? NO_TOKENS;
  return {
    inputTokens: base.inputTokens + more.inputTokens,
    cachedInputTokens: base.cachedInputTokens + more.cachedInputTokens,
    outputTokens: base.outputTokens + more.outputTokens,
    reasoningTokens: base.reasoningTokens + more.reasoningTokens,
  };
}

/** What a `token_count` event says: the thread's running total, and the latest request. */
export interface Snapshot {
  total?: Tokens;
  last?: Tokens;
}

export function readSnapshot(payload: Fields): Snapshot {
  const info = fieldsOf(payload.info);
  return { total: readUsage(info.total_token_usage), last: readUsage(info.last_token_usage) };
}

const isSame = (a: Tokens, b: Tokens): boolean => a.inputTokens === b.inputTokens && a.outputTokens === b.outputTokens;

export const isEmpty = (tokens: Tokens): boolean => isSame(tokens, NO_TOKENS);

/** The tokens spent since the total was `before`. Codex repeats snapshots, and restarts the total on an overflow. */
export function spentSince(before: Tokens | undefined, { total, last }: Snapshot): Tokens | undefined {
  if (!total || !before) return last ?? total;
  if (isSame(total, before)) return undefined;
  const fell = total.inputTokens < before.inputTokens || total.outputTokens < before.outputTokens;
  if (fell || (last && isSame(total, last))) return last ?? total;
  return {
    inputTokens: total.inputTokens - before.inputTokens,
    cachedInputTokens: Math.max(total.cachedInputTokens - before.cachedInputTokens, 0),
    outputTokens: total.outputTokens - before.outputTokens,
    reasoningTokens: Math.max(total.reasoningTokens - before.reasoningTokens, 0),
  };
}
