import type { Tokens } from '../../../log/row.ts';
import type { Snapshot } from './requests.ts';

const NO_TOKENS: Tokens = { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0, reasoningTokens: 0 };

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
