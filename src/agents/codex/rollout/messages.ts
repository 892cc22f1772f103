// A turn's text, read back from Codex's own history, since Tandem keeps none.

import * as z from 'zod/mini';
import { promptFingerprint } from '../../../log/fingerprint.ts';
import { ifExists } from '../../../system/files.ts';
import { groupBy } from '../../../system/groups.ts';
import { shellQuote } from '../../../system/text.ts';
import { lenient, parseJsonAs } from '../../../system/validate.ts';
import type { Activity, TurnRecord } from '../../agent.ts';
import type { FingerprintReader } from '../../history.ts';
import { messageLabeller, parsingWithLabels } from '../answers.ts';
import { findRollouts, listRollouts, threadIdInName } from './files.ts';
import { forEachRecord, OUTPUTS, PROMPTS, type RolloutRecord } from './lines.ts';
import { readRollout } from './reader.ts';

type Payload = RolloutRecord['payload'];

const text = lenient(z.string());
const messageSchema = z.object({ message: text, phase: text, content: lenient(z.array(z.object({ text }))) });
const commandSchema = z.object({ command: z.array(z.string()), exit_code: lenient(z.number()) });
const patchSchema = z.object({
  success: lenient(z.boolean()),
  status: text,
  changes: z.record(z.string(), z.object({ type: text, content: text, unified_diff: text })),
});
const questionsSchema = z.object({ questions: z.array(z.object({ title: text, question: text })) });
const errorSchema = z.object({ error: z.object({ message: z.string() }) });

/** What the sandbox's own programs print, at the start of a line, when they cannot set it up. */
const BROKEN_SANDBOX = /(^|"|\\n)(bwrap: |sandbox-exec: sandbox_apply)/;

/** Codex sends no notification of these, and tells only the model. A command's own output never begins like this. */
const REFUSALS = {
  'a command that a rule asks about': /^(Script error:\n)?exec_command failed.*approval required by policy/s,
  'a command outside the sandbox': /^(Script error:\n)?approval policy is \w+; reject command/,
  'an edit outside the sandbox': /^(Script error:\n)?patch rejected: .*rejected by user approval settings/,
};
const outputSchema = z.union([z.string(), z.array(z.object({ text }))]);

function refusalsIn({ output }: Payload): string[] {
  const parts = outputSchema.safeParse(output).data ?? [];
  const texts = typeof parts === 'string' ? [parts] : parts.map((part) => part.text ?? '');
  return Object.entries(REFUSALS).flatMap(([kind, pattern]) => (texts.some((part) => pattern.test(part)) ? kind : []));
}

function toMessage(payload: Payload): Activity | undefined {
  const { message, content, phase } = messageSchema.safeParse(payload.item ?? payload).data ?? {};
  const text = message ?? content?.map((part) => part.text ?? '').join('');
  return text === undefined
    ? undefined
    : { type: 'message', text, isFinal: phase ? phase === 'final_answer' : undefined };
}

function toCommand(payload: Payload): Activity | undefined {
  const item = commandSchema.safeParse(payload.item).data;
  return item && { type: 'command', command: item.command.map(shellQuote).join(' '), exitCode: item.exit_code };
}

function toFiles(payload: Payload): Activity | undefined {
  const patch = patchSchema.safeParse(payload.item ?? payload).data;
  if (!patch || !(patch.success ?? patch.status === 'completed')) return undefined;
  const diffs = Object.entries(patch.changes).map(([path, { type, content = '', unified_diff: hunks }]) => {
    const body = hunks ?? content.replace(/^(?!$)|^(?=\n)/gm, type === 'add' ? '+' : '-');
    return `--- ${path}\n+++ ${path}\n${body.replace(/\n?$/, '\n')}`;
  });
  return { type: 'files', paths: Object.keys(patch.changes), diff: diffs.join('') };
}

/** An older Codex records a command only as the model's call and that call's output. */
function toOlderCommand(call: unknown, output: unknown): Activity | undefined {
  const command = typeof call === 'string' ? call.match(/"cmd":\s*("(?:[^"\\]|\\.)*")/)?.[1] : undefined;
  const exitCode = String(output).match(/^Process exited with code (-?\d+)$/m)?.[1];
  return command && exitCode
    ? { type: 'command', command: JSON.parse(command), exitCode: Number(exitCode) }
    : undefined;
}

/** One tool for asking leaves a message and lets the turn go on. The other, in plan mode, blocks and leaves only its call. */
function toQuestion({ item, name, arguments: input }: Payload): string | undefined {
  const asked =
    name === 'request_user_input' ? parseJsonAs(questionsSchema, String(input)) : questionsSchema.safeParse(item).data;
  return asked?.questions.map(({ title, question }) => question ?? title).join('\n') || undefined;
}

export const ACTIVITY: Record<string, (payload: Payload) => Activity | undefined> = {
  'event_msg/agent_message': toMessage,
  'event_msg/item_completed/AgentMessage': toMessage,
  'event_msg/item_completed/CommandExecution': toCommand,
  'event_msg/patch_apply_end': toFiles,
  'event_msg/item_completed/FileChange': toFiles,
};
export const START = 'event_msg/task_started';
export const END = 'event_msg/task_complete';
const CALL = 'response_item/function_call';
const KINDS = [START, END, CALL, ...PROMPTS, ...OUTPUTS, ...Object.keys(ACTIVITY)];

export function readTurnRecords(threadId: string, wants: (turnId: string, startedAt: number) => boolean): TurnRecord[] {
  const turns: TurnRecord[] = [];
  const calls = new Map<unknown, unknown>();
  const label = messageLabeller();
  let turn: TurnRecord | undefined;

  const visit = ({ kind, payload, time, ordinal }: RolloutRecord): undefined => {
    if (kind === START) {
      const turnId = String(payload.turn_id);
      turn = wants(turnId, time) ? { turnId, startedAt: time, activity: [], tookPrompt: false } : undefined;
      if (turn) turns.push(turn);
    }
    if (!turn) return;
    let activity = ACTIVITY[kind]?.(payload);
    label(kind, activity);
    if (kind === END) turn.error = errorSchema.safeParse(payload).data?.error.message;
    if (kind === CALL || activity?.type === 'message') turn.question = toQuestion(payload) ?? turn.question;
    if (PROMPTS.includes(kind)) turn.tookPrompt = true;
    // A history with ordinals has an item for each command.
    if (kind === CALL && ordinal === undefined) calls.set(payload.call_id, payload.arguments);
    if (OUTPUTS.includes(kind)) {
      activity = toOlderCommand(calls.get(payload.call_id), payload.output);
      turn.isSandboxBroken ||= BROKEN_SANDBOX.test(JSON.stringify(payload.output) ?? '');
      for (const kind of refusalsIn(payload)) turn.refused = [...new Set(turn.refused).add(kind)];
    }
    if (activity) turn.activity.push(activity);
  };
  for (const path of findRollouts(threadId)) forEachRecord(path, parsingWithLabels(...KINDS), visit);

  for (const turn of turns) {
    turn.isSandboxBroken &&= !turn.activity.some((item) => item.type === 'command' && item.exitCode === 0);
  }
  return turns;
}

/** The rollouts are listed once, however many threads are asked for. */
export function fingerprintReader(): FingerprintReader {
  const threads = groupBy(listRollouts(), threadIdInName);
  return (threadId) => {
    const fingerprints = new Map<string, string>();
    const onPrompt = (turnId: string, prompt: string): void => {
      if (prompt) fingerprints.set(turnId, promptFingerprint(prompt));
    };
    for (const path of threads.get(threadId) ?? []) ifExists(() => readRollout(path, { onPrompt }));
    return fingerprints;
  };
}
