// A turn's text, read back from Codex's own history, since Tandem keeps none.

import { promptFingerprint } from '../../../log/fingerprint.ts';
import { orUndefined } from '../../../system/errors.ts';
import { groupBy } from '../../../system/groups.ts';
import { parseLine } from '../../../system/lines.ts';
import { shellQuote } from '../../../system/text.ts';
import type { Activity, TurnRecord } from '../../agent.ts';
import { OpenResponse } from '../../answers.ts';
import { asText, type Fields, fieldsOf, listOf, textsIn } from '../../fields.ts';
import type { FingerprintReader } from '../../history.ts';
import { findRollouts, threadIdInName } from './files.ts';
import { readRollout } from './reader.ts';
import type { Interest, RolloutRecord } from './records.ts';
import { CALLS, changesIn, END, forEachRecord, itemOf, OUTPUTS, PROMPTS, SNAPSHOT, START } from './records.ts';

/** Codex counts the tokens at the end of each response. */
const AFTER_ANSWER = [SNAPSHOT, END, ...PROMPTS];

const closesResponse = (kind: string): boolean =>
  AFTER_ANSWER.includes(kind) || OUTPUTS.includes(kind) || /^response_item\/\w+_call$/.test(kind);

/** Parses these kinds of record, and skims those that the labeller needs besides. */
export const parsingWithLabels =
  (...kinds: string[]) =>
  (kind: string): Interest =>
    kinds.includes(kind) ? 'parse' : closesResponse(kind) ? 'skim' : undefined;

/** Give it a rollout's records in order, each with its activity, and it labels the messages. */
export function messageLabeller(): (kind: string, activity?: Activity) => void {
  const response = new OpenResponse();
  return (kind, activity) => {
    if (closesResponse(kind)) response.closeAs(AFTER_ANSWER.includes(kind) ? 'answer' : 'commentary');
    response.add(activity);
  };
}

/** What the sandbox's own programs print, at the start of a line, when they cannot set it up. */
const BROKEN_SANDBOX = /(^|"|\\n)(bwrap: |sandbox-exec: sandbox_apply)/;

/** Codex sends no notification of these, and tells only the model. A command's own output never begins like this. */
const REFUSALS = {
  'a command that a rule asks about': /^(Script error:\n)?exec_command failed.*approval required by policy/s,
  'a command outside the sandbox': /^(Script error:\n)?approval policy is \w+; reject command/,
  'an edit outside the sandbox': /^(Script error:\n)?patch rejected: .*rejected by user approval settings/,
};

function refusalsIn({ output }: Fields): string[] {
  const texts = textsIn(output);
  return Object.entries(REFUSALS).flatMap(([kind, pattern]) => (texts.some((part) => pattern.test(part)) ? kind : []));
}

function toMessage(payload: Fields): Activity | undefined {
  const { message, content, phase } = itemOf(payload);
  if (typeof message !== 'string' && !Array.isArray(content)) return undefined;
  const isFinal = phase ? phase === 'final_answer' : undefined;
  return { type: 'message', text: asText(message) ?? textsIn(content).join(''), isFinal };
}

function toCommand(payload: Fields): Activity | undefined {
  const { command, exit_code: code } = itemOf(payload);
  if (!Array.isArray(command)) return undefined;
  const exitCode = typeof code === 'number' ? code : undefined;
  return { type: 'command', command: command.map(String).map(shellQuote).join(' '), exitCode };
}

function diffOf(path: string, { type, content, unified_diff: hunks }: Fields): string {
  const body = asText(hunks) ?? (asText(content) ?? '').replace(/^(?!$)|^(?=\n)/gm, type === 'add' ? '+' : '-');
  return `--- ${path}\n+++ ${path}\n${body.replace(/\n?$/, '\n')}`;
}

function toFiles(payload: Fields): Activity | undefined {
  const changes = changesIn(payload);
  if (!changes) return undefined;
  const paths = Object.keys(changes);
  return { type: 'files', paths, diff: paths.map((path) => diffOf(path, fieldsOf(changes[path]))).join('') };
}

/** An older Codex records a command only as the model's call and that call's output. */
function toOlderCommand(call: unknown, output: unknown): Activity | undefined {
  const command = typeof call === 'string' ? call.match(/"cmd":\s*("(?:[^"\\]|\\.)*")/)?.[1] : undefined;
  const exitCode = String(output).match(/^Process exited with code (-?\d+)$/m)?.[1];
  return command && exitCode
    ? { type: 'command', command: JSON.parse(command), exitCode: Number(exitCode) }
    : undefined;
}

/** Codex has two tools for asking the user. One leaves a message; the other, in plan mode, leaves only its call. */
function toQuestion({ item, name, arguments: input }: Fields): string | undefined {
  const { questions } = fieldsOf(name === 'request_user_input' ? parseLine(Buffer.from(String(input))) : item);
  const asked = listOf(questions).map(fieldsOf);
  return asked.map(({ title, question }) => asText(question ?? title)).join('\n') || undefined;
}

export const ACTIVITY: Record<string, (payload: Fields) => Activity | undefined> = {
  'event_msg/agent_message': toMessage,
  'event_msg/item_completed/AgentMessage': toMessage,
  'event_msg/item_completed/CommandExecution': toCommand,
  'event_msg/patch_apply_end': toFiles,
  'event_msg/item_completed/FileChange': toFiles,
};
const CALL = 'response_item/function_call';

/** How many commands a call asks for. In code mode it is a script, which can hold several. */
const commandsAskedBy = ({ name, input }: Fields): number =>
  name === 'exec_command' ? 1 : (asText(input)?.match(/\btools\.exec_command\(/g)?.length ?? 0);

const KINDS = [START, END, ...CALLS, ...PROMPTS, ...OUTPUTS, ...Object.keys(ACTIVITY)];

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
    if (kind === END) turn.error = asText(fieldsOf(payload.error).message);
    if (kind === CALL || activity?.type === 'message') turn.question = toQuestion(payload) ?? turn.question;
    if (CALLS.includes(kind)) turn.commandsAsked = (turn.commandsAsked ?? 0) + commandsAskedBy(payload);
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

/** Prompts are hashed only for the few threads that need telling apart, and the hashes are not kept. */
export function fingerprintReader(paths: string[]): FingerprintReader {
  const fingerprints = new Map<string, string>();
  const onPrompt = (turnId: string, prompt: string): void => {
    if (prompt) fingerprints.set(turnId, promptFingerprint(prompt));
  };
  let unread: Map<string | undefined, string[]> | undefined;
  return ({ threadId, turnId }) => {
    unread ??= groupBy(paths, threadIdInName);
    for (const path of unread.get(threadId)?.splice(0) ?? []) orUndefined(() => readRollout(path, { onPrompt }));
    return fingerprints.get(turnId);
  };
}
