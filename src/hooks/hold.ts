// Codex runs this before a request to its model, and waits for it. Holding back the request that follows an empty poll
// spares the next polls, each of which would send the whole context again.
import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod/mini';
import { emptyPollsAtEnd } from '../agents/codex/rollout/tools.ts';
import { holdMs } from '../config/poll-waits.ts';
import { recordHookFault } from '../log/faults.ts';
import { readTail, stampOfFile } from '../system/files.ts';
import { codexPath } from '../system/home.ts';
import { steadyNow } from '../system/time.ts';
import { parseJsonAs } from '../system/validate.ts';

/** Enough for the polls that it takes to reach the longest hold. */
const TAIL_BYTES = 64 * 1024;
const LOOK_EVERY_MS = 100;

/** A retry and a compaction do not match. */
const payloadSchema = z.object({
  kind: z.literal('sampling'),
  attempt_number: z.literal(1),
  transcript_path: z.string(),
});
const recordSchema = z.record(z.string(), z.unknown());

async function hold(rollout: string): Promise<void> {
  // The rollout grows when any command ends, and Codex's terminal adds to its history as soon as the user sends a message.
  const stamp = (): string => `${statSync(rollout).size} ${stampOfFile(codexPath('history.jsonl'))}`;
  const before = stamp();
  const lines = readTail(rollout, TAIL_BYTES).toString().split('\n');
  // The last line is unfinished while Codex is writing something new.
  if (lines.pop() !== '') return;
  const emptyPolls = emptyPollsAtEnd(lines.map((line) => parseJsonAs(recordSchema, line) ?? {}));
  if (emptyPolls === 0) return;
  const until = steadyNow() + holdMs(emptyPolls);
  while (steadyNow() < until && stamp() === before) await sleep(LOOK_EVERY_MS);
}

/** Never fails and never prints, so that the request always goes ahead. */
export async function runHoldHook(payload = ''): Promise<void> {
  const rollout = parseJsonAs(payloadSchema, payload)?.transcript_path;
  if (rollout) await hold(rollout).catch(recordHookFault);
}
