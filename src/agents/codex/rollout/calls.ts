// Follows a rollout's tool calls to their outputs: how much of each the model got, whether the call failed, and whether
// it was a refetch. Most lines tell that without being parsed.

import type { ToolOutput } from '../../../log/request.ts';
import { parseLine } from '../../../system/lines.ts';
import { commandsIn, filesReadBy } from '../../../system/shell.ts';
import { isSkillUse, subjectOf, type ToolUse } from '../../context.ts';
import { fieldsOf, textsIn } from '../../fields.ts';
import { outputText } from './tools.ts';

/** Codex counts a token for every four bytes. */
const BYTES_PER_TOKEN = 4;
/** Measured: 1.2 times the default `tool_output_token_limit`. Older versions do not record the limit. */
const DEFAULT_LIMIT_TOKENS = 12_000;
const CUT_NOTE_BYTES = Buffer.byteLength('…1000 tokens truncated…');
const EDGE_BYTES = 400;
/** The replay knows an empty poll by the exact size of its text, so a short line is parsed. */
const SHORT_LINE_BYTES = 1024;

const OUTPUT = Buffer.from('"output":');
const IMAGE = Buffer.from('"input_image"');
const CUT_NOTE = Buffer.from(' truncated…');
const STATUS = Buffer.from('"status":"');
const AFTER_OUTPUT = /"?(?:,"internal_chat_message_metadata_passthrough"|\},"metadata":\{|\}\}\s*$)/;
const LIMIT = /"fallback_token_limit_override":(\d+)/;
const SCRIPT = /^(?:\[\{"type":"input_text","text":)?"Script /;
const COMMAND_HEADER = String.raw`^"(?:(?:Chunk ID|Wall time|Exit code|Process|Original token|Output:|Warning)[^\\]*\\n)*`;
const CUT_COMMAND = new RegExp(String.raw`(?:${COMMAND_HEADER}|^"\{\\"output\\":\\")Total output lines: `);
const FAILED_COMMAND = new RegExp(`${COMMAND_HEADER}(?:Process exited with code|Exit code:) -?[1-9]`);
const FAILED_CALL =
  /^(?:\[\{"type":"input_text","text":)?"(?:\w+ (?:verification )?failed\b|unsupported (?:custom tool )?call|failed to parse|tool call error)/;
/** In a result that a script printed whole, or that the oldest shell tool gave as JSON. */
const FAILED_RESULT = /(?:seconds\\":[\d.e-]+,|\\"metadata\\":\{)\\"exit_code\\":-?[1-9]/;

export interface CallFacts {
  tool: string;
  /** The `max_output_tokens` that the call asked for. */
  askedTokens?: number;
  /** A command failed while it ran. A script need not print that. */
  hadFailure?: boolean;
}

const outputIn = (line: Buffer): unknown => fieldsOf(parseLine(line)?.payload).output;

/** Codex cuts an output to its limit only after it has written it to the rollout. The limit counts unescaped bytes. */
function sentOf(line: Buffer, stored: number, limitBytes: number): number {
  if (stored <= limitBytes) return stored;
  const unescaped = textsIn(outputIn(line)).reduce((sum, text) => sum + Buffer.byteLength(text), 0);
  return unescaped > limitBytes ? Math.round((stored * limitBytes) / unescaped) + CUT_NOTE_BYTES : stored;
}

/** A command outside a script is cut before it is written, and a note in its middle says by how much. */
function cutFromCommand(line: Buffer, start: number, stored: number): number {
  const note = line.indexOf(CUT_NOTE, start + (stored >> 2));
  const [, amount = 0, unit] = line.toString('latin1', note - 20, note).match(/(\d+) (tokens|chars|bytes)$/) ?? [];
  return Number(amount) * (unit === 'tokens' ? BYTES_PER_TOKEN : 1);
}

/**
 * Sizes are of the text as JSON holds it, without images, which cost far fewer tokens than their size would suggest.
 * What the model's own `max_output_tokens` or a script's budget took off is no cut, as no setting would bring it back.
 */
export function toOutput(line: Buffer, { tool, askedTokens = Infinity, hadFailure }: CallFacts): ToolOutput {
  const start = line.indexOf(OUTPUT) + OUTPUT.length;
  const head = line.toString('latin1', start, start + EDGE_BYTES);
  const tailStart = Math.max(start, line.length - EDGE_BYTES);
  const tail = line.toString('latin1', tailStart);
  const limitBytes = Number(LIMIT.exec(tail)?.[1] ?? DEFAULT_LIMIT_TOKENS) * BYTES_PER_TOKEN;
  const image = line.length > limitBytes ? line.indexOf(IMAGE) : -1;
  const end = image < 0 ? tailStart + (AFTER_OUTPUT.exec(tail)?.index ?? tail.length) : image;
  const text = line.length < SHORT_LINE_BYTES && outputText(outputIn(line));
  const stored = text ? Buffer.byteLength(text) : Math.max(0, end - start - 1);
  const isCutCommand = CUT_COMMAND.test(head);
  const bytes = isCutCommand ? stored : sentOf(line, stored, limitBytes);
  const fullBytes = isCutCommand
    ? Math.min(stored + cutFromCommand(line, start, stored), askedTokens * BYTES_PER_TOKEN)
    : stored;
  const isScript = SCRIPT.test(head);
  const isError =
    FAILED_CALL.test(head) ||
    (isScript ? hadFailure || FAILED_RESULT.test(head) : FAILED_COMMAND.test(head) || FAILED_RESULT.test(tail));
  return { tool, bytes, fullBytes: fullBytes > bytes ? fullBytes : undefined, isError: isError || undefined };
}

const COMMAND = /\b(?:cmd|command)["']?\s*:\s*(?:\[(?:"[^"]*",\s*)*)?(["'`])((?:(?!\1)[^\\]|\\.)*)\1/gs;
const SHELLS = new Set(['exec_command', 'shell_command', 'shell']);
/** A longer call is taken to write something, and so to be no refetch. */
const MAX_INPUT_CHARS = 4000;

/** The shell scripts in a call's arguments, or in its JavaScript. */
export const scriptsIn = (input: string): string[] =>
  [...input.slice(0, MAX_INPUT_CHARS).matchAll(COMMAND)].map(([, , quoted = '']) =>
    quoted.replace(/\\(.)/gs, (_, char) => (char === 'n' ? '\n' : char)),
  );

/** The files that a call's commands read, and its other commands, as hashes. */
export function subjectsOf(input: string): string[] {
  if (input.length > MAX_INPUT_CHARS) return [];
  return scriptsIn(input)
    .flatMap((script) => commandsIn(script))
    .flatMap(
      (command) => filesReadBy(command) ?? [command.program, ...command.args.map(({ value }) => value)].join(' '),
    )
    .map(subjectOf);
}

/** Whether a call fetches a cut output again: it runs the same command, or reads the same file. */
export function isRefetch(tools: string[], input: string, cut: string[]): boolean {
  const subjects = tools.every((tool) => SHELLS.has(tool)) ? subjectsOf(input) : [];
  return subjects.length > 0 && subjects.every((subject) => cut.includes(subject));
}

const ASKED = /"max_output_tokens"\s*:\s*(\d+)/;

interface OpenCall extends CallFacts {
  /** It is hashed only when that is needed, and is never saved. */
  input?: string;
  subjects?: string[];
}

/** Plain data, so that a reader can save it with its position. */
export interface CallState {
  /** The calls whose outputs are still to come, in order. */
  open: OpenCall[];
  /** The subjects (hashed files and commands) whose output was cut in the latest response. */
  justCut: string[];
  /** The subjects for which a call now counts as a refetch. They carry over while the model only refetches. */
  wanted: string[];
}

export const noCalls = (): CallState => ({ open: [], justCut: [], wanted: [] });

/** Returns the uses, marked if they are a refetch. `isFirst` is for the first call of a response. */
export function beginCall(
  calls: CallState,
  uses: ToolUse[],
  input: string,
  isFirst: boolean,
  followsRefetch = false,
): ToolUse[] {
  if (isFirst) calls.wanted = [...new Set([...(followsRefetch ? calls.wanted : []), ...calls.justCut.splice(0)])];
  calls.open.push({
    tool: uses[0]?.name ?? 'unknown',
    askedTokens: Number(ASKED.exec(input)?.[1]) || undefined,
    input,
  });
  if (calls.wanted.length === 0) return uses;
  const tools = uses.map(({ name }) => name).filter((name) => !isSkillUse(name));
  return isRefetch(tools, input, calls.wanted) ? uses.map((use) => ({ ...use, isRefetch: true })) : uses;
}

export function noteCommand({ open: [call] }: CallState, line: Buffer): void {
  const status = line.indexOf(STATUS) + STATUS.length;
  if (call && line.toString('latin1', status, status + 'failed'.length) === 'failed') call.hadFailure = true;
}

export function endCall({ open, justCut }: CallState, line: Buffer): ToolOutput {
  const call = open.shift() ?? { tool: 'unknown' };
  const output = toOutput(line, call);
  if (output.fullBytes) justCut.push(...(call.subjects ?? subjectsOf(call.input ?? '')));
  return output;
}

/** Replaces the text of the open calls by its hashes, before the state is saved. */
export function forgetInputs(calls: CallState): void {
  calls.open = calls.open.map(({ input = '', ...call }) => ({ ...call, subjects: call.subjects ?? subjectsOf(input) }));
}
