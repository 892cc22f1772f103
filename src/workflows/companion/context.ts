// How full a session's context was when its status line last ran. Numbers only.

import { isDeepStrictEqual } from 'node:util';
import { execa } from 'execa';
import * as z from 'zod/mini';
import { agents } from '../../agents/registry.ts';
import { windowName } from '../../log/quota.ts';
import type { QuotaReading } from '../../log/row.ts';
import { collect } from '../../system/files.ts';
import { Store } from '../../system/store.ts';
import { WEEK_MS } from '../../system/time.ts';
import { isUuid } from '../../threads/id.ts';
import type { ColdPrompt } from './cold-prompt.ts';
import { describeColdPrompt, priceColdPrompt } from './cold-prompt.ts';

const readingSchema = z.object({ usedPercent: z.number(), tokens: z.number() });
export const contextReadings = new Store('run/context', { test: isUuid }, readingSchema);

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
  const own = wrap ? execa(wrap, { shell: true, input, reject: false }) : undefined;
  const { sessionId, usedPercent, tokens, coldCache } = agents.claude.sessions.readStatusPayload(input);
  if (sessionId && usedPercent !== undefined && tokens !== undefined) {
    const reading = { usedPercent, tokens };
    const isNew = !isDeepStrictEqual(contextReadings.read(sessionId), reading);
    // A home that cannot be written must not blank the line.
    if (isNew) collect([sessionId], (id) => contextReadings.write(id, reading));
  }
  const codexQuota = agents.codex.quota.last(Date.now() - WEEK_MS)?.windows ?? [];
  const coldPrompt = coldCache && (await priceColdPrompt(coldCache));
  return { wrapped: (await own)?.stdout.trimEnd() || undefined, contextPercent: usedPercent, coldPrompt, codexQuota };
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
