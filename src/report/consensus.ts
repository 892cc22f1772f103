import { count } from '../system/text.ts';
import { renderConsensus } from '../workflows/consensus/markdown.ts';
import type { Merged } from '../workflows/consensus/runs.ts';

export function describeMerged(merged: Merged): string {
  return [
    renderConsensus(merged),
    `Codex used ${count(merged.codexTokens, 'token')}; the cap is ${count(merged.capTokens, 'token')}.`,
    ...merged.withoutCodex.map(
      (head) => `No Codex turn drew on the budget of ${head}: its plan may be Claude's alone.`,
    ),
  ].join('\n\n');
}
