// Threads that people have in Codex's own TUI or app.

import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import * as z from 'zod/mini';
import { readText } from '../../system/files.ts';
import { codexPath } from '../../system/home.ts';
import { parseJsonAs } from '../../system/validate.ts';
import { ServerError } from './app-server.ts';
import { classifyFailure } from './failure.ts';
import { withAppServer } from './queries.ts';

const nameSchema = z.object({ id: z.uuid(), thread_name: z.string() });

/** By thread id. A rename appends to the index, so the last line wins. */
export function readThreadNames(): Map<string, string> {
  const lines = (readText(codexPath('session_index.jsonl')) ?? '').split('\n');
  const entries = lines.flatMap((line) => parseJsonAs(nameSchema, line) ?? []);
  return new Map(entries.map(({ id, thread_name }) => [id, thread_name]));
}

/** Only a hint: a crash leaves the lock's file behind, and an older Codex has none. */
export function mayBeOpen(threadId: string): boolean {
  return existsSync(codexPath('thread-writer-locks', `${threadId}.lock`));
}

/** The program that has the thread open takes the message from Codex's queue. False when Codex refused it. */
export async function queueMessage(threadId: string, message: string): Promise<boolean> {
  // Not with `codex queue`, whose argument other users could see, and which a `.cmd` would cut at the first line.
  const params = { threadId, clientUserMessageId: randomUUID(), input: [{ type: 'text', text: message }] };
  return withAppServer(homedir(), (server) => server.request('thread/queue/add', params, z.unknown())).then(
    () => true,
    () => false,
  );
}

/** Whether another program has the thread open. A lock's file outlives a crash, so this tries to load the thread. */
export async function isOpenElsewhere(threadId: string): Promise<boolean> {
  if (!mayBeOpen(threadId)) return false;
  // Codex would save any rights that were named here with the thread.
  const parameters = { threadId, excludeTurns: true };
  try {
    await withAppServer(homedir(), (server) => server.request('thread/resume', parameters, z.unknown()));
    return false;
  } catch (error) {
    if (!(error instanceof ServerError)) throw error;
    return classifyFailure(error.message).errorKind === 'busy';
  }
}
