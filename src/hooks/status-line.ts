// Claude Code runs this at every redraw, so it loads only the parts of each agent that it reads.

import { spawnSync } from 'node:child_process';
import { isDeepStrictEqual } from 'node:util';
import { readStatusPayload } from '../agents/claude/status-line.ts';
import { currentLimits } from '../analyze/limits.ts';
import { windowName } from '../log/quota.ts';
import type { QuotaReading } from '../log/row.ts';
import { collect } from '../system/files.ts';
import { roughly } from '../system/text.ts';
import { contextReadings } from '../workflows/companion/context.ts';
import type { ColdPrompt } from './cold-prompt.ts';

export interface StatusLine {
  /** What the user's own status line printed. */
  wrapped?: string;
  contextPercent?: number;
  /** Present while the cache is cold. */
  coldPrompt?: ColdPrompt;
  codexQuota: QuotaReading[];
}

/** Keeps the readings in Claude Code's payload. `wrap` is a shell command, which gets the same payload. */
export async function readStatusLine(input: string, wrap?: string): Promise<StatusLine> {
  const { sessionId, usedPercent, tokens, coldCache } = readStatusPayload(input);
  if (sessionId && usedPercent !== undefined && tokens !== undefined) {
    const reading = { usedPercent, tokens };
    const isNew = !isDeepStrictEqual(contextReadings.read(sessionId), reading);
    // A home that cannot be written must not blank the line.
    if (isNew) collect([sessionId], (id) => contextReadings.write(id, reading));
  }
  const own = wrap ? spawnSync(wrap, { shell: true, input, encoding: 'utf8' }) : undefined;
  return {
    wrapped: own?.stdout?.trimEnd() || undefined,
    contextPercent: usedPercent,
    // The price list is large, so it is loaded only when it is needed.
    coldPrompt: coldCache && (await import('./cold-prompt.ts')).priceColdPrompt(coldCache),
    codexQuota: currentLimits().flatMap(({ agent, limit, windowMinutes, usedPercent, resetsAt }) =>
      agent === 'codex' && !limit ? { windowMinutes, usedPercent, resetsAt: resetsAt ?? undefined } : [],
    ),
  };
}

function describeColdPrompt({ tokens, costUsd, isEstimate }: ColdPrompt): string {
  const size = `${roughly(tokens)} tokens`;
  return `cache cold: next prompt ${isEstimate ? '~' : ''}$${costUsd.toFixed(2)} (${size})`;
}

export function describeStatusLine({ wrapped, contextPercent, coldPrompt, codexQuota }: StatusLine): string {
  const quota = codexQuota.map((window) => `${windowName(window.windowMinutes)} ${Math.round(window.usedPercent)}%`);
  const context = contextPercent === undefined ? undefined : `context ${Math.round(contextPercent)}%`;
  return [
    wrapped,
    context,
    coldPrompt && describeColdPrompt(coldPrompt),
    quota.length > 0 && `Codex ${quota.join(', ')}`,
  ]
    .filter(Boolean)
    .join(' · ');
}
