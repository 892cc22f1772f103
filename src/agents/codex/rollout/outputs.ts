// How much of a tool's output the model got, and whether the call failed. Most lines tell that without being parsed.
import type { ToolOutput } from '../../../log/request.ts';
import { parseLine } from '../../../system/lines.ts';
import { asText, fieldsOf, listOf } from '../../fields.ts';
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
const AFTER_OUTPUT = /"?,"internal_chat_message_metadata_passthrough"|"?\},"metadata":\{|"?\}\}\s*$/;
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

export function isFailedCommand(line: Buffer): boolean {
  const status = line.indexOf(STATUS) + STATUS.length;
  return line.toString('latin1', status, status + 'failed'.length) === 'failed';
}

/** Codex cuts an output to its limit only after it has written it to the rollout. The limit counts unescaped bytes. */
function sentOf(line: Buffer, stored: number, limitBytes: number): number {
  if (stored <= limitBytes) return stored;
  const output = outputIn(line);
  const texts = typeof output === 'string' ? [output] : listOf(output).map((part) => asText(fieldsOf(part).text) ?? '');
  const unescaped = texts.reduce((sum, text) => sum + Buffer.byteLength(text), 0);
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
