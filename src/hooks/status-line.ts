// Claude Code runs this at every redraw, so it loads only the parts of each agent that it reads.

import { spawnSync } from 'node:child_process';
import { fstatSync, writeFileSync } from 'node:fs';
import { keepQuota } from '../agents/claude/quota.ts';
import { readStatusPayload, type StatusPayload } from '../agents/claude/status-line.ts';
import { currentLimits } from '../analyze/limits.ts';
import { WEIGHTS } from '../log/weights.ts';
import { hasCode, orUndefined } from '../system/errors.ts';
import { readStdin } from '../system/stdin.ts';
import { MINUTE_MS } from '../system/time.ts';
import { contextReadings } from '../workflows/companion/context.ts';
import { importInBackground } from './background-import.ts';
import { coldPromptOf } from './cold-prompt.ts';
import { noteSpending, todaysCost } from './spending.ts';
import { describeStatusLine, type StatusLine } from './status-text.ts';

const MAX_PAYLOAD_BYTES = 16 * 2 ** 20;
const IMPORT_EVERY_MS = 5 * MINUTE_MS;

/** Assumed: a fresh session's context, and what any request adds to it and gets back. */
const USUAL_TOKENS = { fresh: 25_000, added: 1000, output: 400 };
const DEAR_FROM_TIMES = 3;

function timesFresh(contextTokens: number): number | undefined {
  const { cachedInput, cacheWrite, output } = WEIGHTS.claude;
  const costAt = (tokens: number): number =>
    tokens * cachedInput + USUAL_TOKENS.added * cacheWrite + USUAL_TOKENS.output * output;
  const times = costAt(contextTokens) / costAt(USUAL_TOKENS.fresh);
  return times >= DEAR_FROM_TIMES ? Math.round(times) : undefined;
}

function keepContext({ sessionId, contextPercent: usedPercent, contextTokens: tokens }: StatusPayload): void {
  if (!sessionId || usedPercent === undefined || tokens === undefined) return;
  const known = contextReadings.read(sessionId);
  if (known?.usedPercent !== usedPercent || known.tokens !== tokens) {
    contextReadings.write(sessionId, { usedPercent, tokens });
  }
}

/** Keeps the readings in Claude Code's payload. `wrap` is a shell command, which gets the same payload. */
async function readStatusLine(input: string, wrap?: string): Promise<StatusLine> {
  const payload = readStatusPayload(input);
  const session = noteSpending(payload);
  const respondedAt = Math.max(session?.grewAt ?? 0, ...payload.responses) || undefined;
  // A file that cannot be read or written costs the line one part, and never the rest.
  orUndefined(() => keepQuota(payload.quota, respondedAt));
  orUndefined(() => keepContext(payload));
  const today = todaysCost(payload.sessionId, session);
  if (session) importInBackground(IMPORT_EVERY_MS);
  // On Windows, Claude Code runs a status line in Git Bash.
  const shell = process.platform === 'win32' ? 'bash' : true;
  const own = wrap ? spawnSync(wrap, { shell, input, encoding: 'utf8' }) : undefined;
  return {
    wrapped: own?.stdout?.trimEnd() || undefined,
    sessionCostUsd: payload.costUsd,
    today,
    contextPercent: payload.contextPercent,
    timesFresh: timesFresh(payload.contextTokens ?? 0),
    coldPrompt: await coldPromptOf(payload),
    limits: orUndefined(currentLimits) ?? [],
  };
}

export async function runStatusLine(wrap?: string, asJson = false): Promise<void> {
  const input = fstatSync(0).isCharacterDevice() ? '' : await readStdin('', MAX_PAYLOAD_BYTES).catch(() => '');
  const line = await readStatusLine(input, wrap);
  try {
    // `print` would strip the colours of the user's own line, and setting up its stream would be slow.
    writeFileSync(1, `${asJson ? JSON.stringify(line, null, 2) : describeStatusLine(line, process.env.COLUMNS)}\n`);
  } catch (error) {
    if (!hasCode(error, 'EPIPE')) throw error;
  }
}
