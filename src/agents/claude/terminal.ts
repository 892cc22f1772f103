// Claude Code's terminal interface: how to start it, and how a turn runs in it. The prompt is typed in, hooks tell of
// the turn's end, and the transcript tells the rest.

import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod/mini';
import { listFilesUnder, stampOfFile } from '../../system/files.ts';
import { tandemCommand } from '../../system/package.ts';
import { printable, shellQuote } from '../../system/text.ts';
import { SECOND_MS, steadyNow } from '../../system/time.ts';
import { lenient, parseJsonAs } from '../../system/validate.ts';
import { isUuid } from '../../threads/id.ts';
import type { Failure, Transport } from '../agent.ts';
import { answerIn } from '../answers.ts';
import { CLAUDE, type Emit, eventsOf } from '../program.ts';
import { classifyError } from './failure.ts';
import { asTask, isCompactCommand, type SessionLaunch, type SessionOptions, sessionOptions } from './headless.ts';
import { tandemHook } from './permissions.ts';
import { findTranscript, readSession, type SessionHistory, type SessionTurn } from './session.ts';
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
export function interactiveInvocation(session: SessionLaunch, hookArgs: string[]): SessionOptions & { file: string } {
  const hooks = Object.fromEntries(
    Object.keys(SIGNALS).map((event) => [event, [{ hooks: [tandemHook(...hookArgs)] }]]),
  );
  const statusLine = { type: 'command', command: statusCommand() };
  return { file: CLAUDE.file(), ...sessionOptions(session, { hooks, statusLine }) };
}

const POLL_MS = 100;
const SUBMIT_MS = 15 * SECOND_MS;
/** A hook can fire before the transcript has the turn's end. */
const FLUSH_MS = 3 * SECOND_MS;
/** Claude Code takes keys that arrive together for one paste, in which Enter submits nothing. */
const KEY_GAP_MS = 200;
/** Two presses clear one line of the input box. Many more at once would be taken for a paste. */
const CLEAR_INPUT = Array<string>(24).fill('C-u');

/** A Claude Code that is running, with its session open. */
export interface Terminal {
  threadId: string;
  paste: (text: string) => Promise<void>;
  /** By tmux's names. */
  press: (keys: string[]) => Promise<void>;
  /** What its hooks have said since the turn was asked for. */
  signals: Signal[];
}

/** Claude Code holds back a prompt with invisible characters for review. Joiners are part of scripts and emoji. */
const visible = (text: string): string => printable(text).replace(/[^\P{Cf}\u200c\u200d]/gu, '');

async function enter({ paste, press }: Terminal, prompt: string): Promise<void> {
  // An interrupted prompt returns to the input box, and would become part of this one.
  await press(CLEAR_INPUT);
  const text = asTask(visible(prompt))
    // When a paste holds only paths of images, Claude Code attaches them, wherever they lie.
    .replace(/\S+\.(png|jpe?g|gif|webp)['"\\]*(?=\s*$)/i, '`$&`')
    // Enter after a backslash would only break the line, and after `@name` it would complete the name.
    .replace(/(\\|@\S*)$/, '$1 ');
  // A long paste is folded into a placeholder, which would hide the command.
  const pieces = isCompactCommand(text) ? ['/compact ', text.replace(/^\S+\s*/, '')] : [text];
  for (const piece of pieces) {
    await sleep(KEY_GAP_MS);
    await paste(piece);
  }
  await sleep(KEY_GAP_MS);
  await press(['Enter']);
}

const failed = (errorKind = 'other'): Failure => ({ outcome: 'tool-error', errorKind });
const CANCELLED: Failure = { outcome: 'user-cancelled', errorKind: 'cancelled' };

type FollowedSession = SessionHistory & { turn?: SessionTurn };

/** Returns a function that gives the session as it stands, with the turn that began after `since`. */
function transcriptFollower(threadId: string, since: number): () => FollowedSession {
  let stamp: string | undefined;
  let session: FollowedSession = { turns: [] };
  return () => {
    const path = findTranscript(threadId);
    const now = path && stampOfFile(path);
    if (now === stamp) return session;
    const history = readSession(threadId);
    [stamp, session] = [now, { ...history, turn: history.turns.findLast(({ startedAt }) => startedAt >= since) }];
    return session;
  };
}

/** Returns a function that emits what is new in a turn. The transcript also grows with each retry, which is no progress. */
function progressReporter(threadId: string, emit: Emit): (turn?: SessionTurn) => void {
  let [emitted, lastProgress] = [0, ''];
  return (turn) => {
    if (!lastProgress) emit({ type: 'thread', threadId });
    const subagents = findTranscript(threadId)?.replace(/\.jsonl$/, '/subagents');
    const progress = JSON.stringify([turn?.facts.tokens, subagents && listFilesUnder(subagents).map(stampOfFile)]);
    if (progress !== lastProgress) emit({ type: 'working' });
    for (const event of turn?.events.slice(emitted) ?? []) emit(event);
    [emitted, lastProgress] = [turn?.events.length ?? 0, progress];
  };
}

async function follow(terminal: Terminal, prompt: string, signal: AbortSignal, emit: Emit): Promise<void> {
  const { threadId, signals } = terminal;
  const since = Date.now();
  const look = transcriptFollower(threadId, since);
  const report = progressReporter(threadId, emit);
  await enter(terminal, prompt);

  const submitBy = steadyNow() + SUBMIT_MS;
  let failure: Failure | undefined;
  let end: Signal | undefined;
  while (!failure && !end) {
    await sleep(POLL_MS);
    // The end of a turn that was stopped earlier can arrive after this one was asked for.
    const begin = signals.findIndex(({ type }) => type === 'began' || type === 'compacting');
    end = signals.find(
      ({ type }, index) =>
        type === 'session' || (begin >= 0 && index > begin && type !== 'began' && type !== 'compacting'),
    );
    // Until Claude Code takes the prompt, the runner's limit on starting up applies.
    if (begin >= 0) report(look().turn);
    // No hook tells of a compaction that fails.
    if ((look().commandFailedAt ?? 0) >= since && isCompactCommand(prompt)) failure = failed('compaction');
    else if (end)
      failure = end.type === 'ended' ? undefined : end.type === 'failed' ? failed(end.errorKind) : CANCELLED;
    else if (signal.aborted)
      failure = await terminal.press(['Escape']).then(
        () => sleep(500, CANCELLED),
        () => CANCELLED,
      );
    else if (begin < 0 && steadyNow() > submitBy) failure = failed('not-submitted');
  }

  const isWritten = ({ turn }: FollowedSession): unknown =>
    failure
      ? end?.type !== 'failed' || turn?.error
      : turn && answerIn(turn.activity).trim().length >= (end?.answerChars ?? 0);
  for (const flushBy = steadyNow() + FLUSH_MS; !isWritten(look()) && steadyNow() < flushBy; ) await sleep(50);
  const { turn } = look();
  if (turn) report(turn);
  // Only the transcript says which limit an API error was, and when it ends.
  const recorded = end?.type === 'failed' ? turn?.failure : undefined;
  emit({ type: 'ended', failure: failure && { ...failure, ...recorded, message: turn?.error } });
}

export const paneTransport =
  (terminal: Terminal): Transport =>
  ({ prompt }, signal) => ({ events: eventsOf((emit) => follow(terminal, prompt, signal, emit)) });
