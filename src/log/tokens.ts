import type { Tokens } from './row.ts';

export function addTokens(sum: Tokens | undefined, more: Tokens): Tokens {
  if (!sum) return more;
  return {
    inputTokens: sum.inputTokens + more.inputTokens,
    cachedInputTokens: sum.cachedInputTokens + more.cachedInputTokens,
    outputTokens: sum.outputTokens + more.outputTokens,
    reasoningTokens: sum.reasoningTokens + more.reasoningTokens,
  };
}
