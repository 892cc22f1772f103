// Claude Code's terminal interface: how to start it, and what its hooks tell of it.

import * as z from 'zod/mini';
import { tandemCommand } from '../../system/package.ts';
import { shellQuote } from '../../system/text.ts';
import { lenient, parseJsonAs } from '../../system/validate.ts';
import { isUuid } from '../../threads/id.ts';
import { CLAUDE } from '../program.ts';
import { classifyError } from './failure.ts';
import type { SessionOptions } from './headless.ts';
import { type Session, sessionOptions } from './headless.ts';
import { tandemHook } from './permissions.ts';
import { usersStatusCommand } from './status-line.ts';

const SIGNALS = {
  SessionStart: 'session',
  UserPromptSubmit: 'began',
  PreCompact: 'compacting',
  PostCompact: 'ended',
  Stop: 'ended',
  StopFailure: 'failed',
  Interrupt: 'interrupted',
} as const;

/** What a hook said, without any text. */
export const signalSchema = z.object({
  type: z.enum(Object.values(SIGNALS)),
  threadId: z.string().check(z.refine(isUuid)),
  /** The length of the answer, which reaches the transcript a little after the hook. */
  answerChars: z.optional(z.number()),
  errorKind: z.optional(z.string()),
});
export type Signal = z.infer<typeof signalSchema>;

const text = lenient(z.string());
const payloadSchema = z.object({
  hook_event_name: z.enum(Object.keys(SIGNALS) as (keyof typeof SIGNALS)[]),
  session_id: z.string(),
  agent_id: text,
  trigger: text,
  source: text,
  error: text,
  last_assistant_message: text,
});

export function signalIn(input: string): Signal | undefined {
  const payload = parseJsonAs(payloadSchema, input);
  // An automatic compaction is part of a turn, and every compaction also reports a start of the session.
  if (!payload || payload.agent_id || payload.trigger === 'auto' || payload.source === 'compact') return undefined;
  const { hook_event_name: event, session_id: threadId, error, last_assistant_message: message } = payload;
  const type = SIGNALS[event];
  if (type === 'failed') return { type, threadId, errorKind: classifyError(message ?? '', { code: error }).errorKind };
  return { type, threadId, answerChars: message?.trim().length };
}

function statusCommand(): string {
  const own = usersStatusCommand();
  if (own && /tandem\S* statusline\b/.test(own)) return own;
  return tandemCommand('statusline', ...(own ? [`--wrap=${own}`] : []))
    .map(shellQuote)
    .join(' ');
}

/** `hookArgs` are the arguments for Tandem that take each hook's payload. */
export function interactiveInvocation(session: Session, hookArgs: string[]): SessionOptions & { file: string } {
  const hooks = Object.fromEntries(
    Object.keys(SIGNALS).map((event) => [event, [{ hooks: [tandemHook(...hookArgs)] }]]),
  );
  const statusLine = { type: 'command', command: statusCommand() };
  return { file: CLAUDE.file(), ...sessionOptions(session, { hooks, statusLine }) };
}
