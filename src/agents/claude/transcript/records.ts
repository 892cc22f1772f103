// Turns a transcript's lines into entries. Most of its bytes are tool output and notices, which are not worth parsing.
// The format is internal to Claude Code, so any field may be absent.

import type { Tokens } from '../../../log/row.ts';
import { type ByteRange, forEachJsonLine, parseLine, parseWithout } from '../../../system/lines.ts';
import { asCount, asName, asTime, type Fields, fieldsOf, listOf } from '../../fields.ts';

/** A record, or the record of a subagent that an older version nests in a `progress` record. */
export interface TranscriptEntry {
  fields: Fields;
  /** Set for a subagent's. */
  agentId?: string;
  isNested?: boolean;
}

export interface SkimmedResult {
  /** A slice of the line's head, which V8 keeps alive for as long as this is in use. */
  toolUseId: string;
  /** Where in the line its text is. */
  start: number;
  bytes: number;
  time: number;
}

const HEAD_BYTES = 512;
/** These three sticky patterns are matched at the brace of the line's first nested object: see `matchFirstPart`. */
const UNUSED_PART =
  /(?<="data":)\{"type":"(?!agent_progress")|(?<="attachment":)\{"type":"(?!skill_listing"|read_truncation_notice"|queued_command")/y;
/** A text that begins with a tag may be the preview of an output that was saved to a file, and is left to the parser. */
const TEXT_RESULT =
  /(?:(?<="data":)\{"message":\{"type":"user","message":|(?<="message":))\{"role":"user","content":\[\{"tool_use_id":"([\w-]+)","type":"tool_result","content":(\[\{"type":"text","text":)?"(?=[^<])/y;
const USER_TEXT = /(?<="message":)\{"role":"user","content":(?:"|\[\{"type":"text",)/y;
/** Matches a response up to the bulk of its first block, which the log does not need: text, or a tool's input. */
const BEFORE_TEXT =
  /"role":"assistant","content":\[\{"type":"(?:thinking|text|tool_use","id":"[\w-]+","name":"(?:Write|Edit|Agent|Task))"/g;
/** In a shorter line, looking for text to leave out takes longer than parsing it. */
const LONG_BYTES = 1500;
const UNUSED_TYPE =
  /^\{"type":"(?!user"|assistant"|system"|progress"|attachment"|call-started"|queue-operation"|cost-state")/;
/** A quote inside a JSON string is escaped, so these never match a message's own text. */
const MESSAGE_END = Buffer.from('}]},"uuid"');
const NOTICE_END = Buffer.from('},"isMeta":true,"uuid"');
const BLOCKS_END = Buffer.from('}],"stop_reason"');
const NEXT_BLOCK = Buffer.from('},{"');
/** What can follow a successful result's text, up to its time. */
const AFTER_RESULT = /"(\}\])?(?:,"is_error":false)?\}\]\},"uuid":"[\w-]*","timestamp":"([^"]*)"/;
const AROUND_END = { before: '"}],"is_error":false'.length, after: 100 };

export const headOf = (line: Buffer): string => line.toString('latin1', 0, HEAD_BYTES);

function matchFirstPart(pattern: RegExp, head: string): RegExpExecArray | null {
  pattern.lastIndex = head.indexOf('{', 1);
  return pattern.exec(head);
}

export const isUnused = (head: string): boolean => UNUSED_TYPE.test(head) || matchFirstPart(UNUSED_PART, head) !== null;

const hasOneBlock = (line: Buffer, start: number, end: number): boolean =>
  !line.subarray(start, end).includes(NEXT_BLOCK);

/** The size and time of a tool's plain, successful result. Undefined for any other line, which must be parsed. */
function skimResult(line: Buffer, head: string): SkimmedResult | undefined {
  const before = matchFirstPart(TEXT_RESULT, head);
  if (!before) return undefined;
  const [toolUseId = '', list, start] = [before[1], before[2], TEXT_RESULT.lastIndex];
  const end = line.indexOf(MESSAGE_END, start);
  if (end < 0 || !hasOneBlock(line, start, end)) return undefined;
  const from = Math.max(start, end - AROUND_END.before);
  const after = AFTER_RESULT.exec(line.toString('latin1', from, end + AROUND_END.after));
  const time = asTime(after?.[2]);
  if (!after || time === undefined || !list !== !after[1]) return undefined;
  return { toolUseId, start, bytes: from + after.index - start, time };
}

/** A long text that Claude Code gives the model in the user's name, such as a skill's. */
const isLongNotice = (line: Buffer, head: string): boolean =>
  line.length > LONG_BYTES && matchFirstPart(USER_TEXT, head) !== null && line.lastIndexOf(NOTICE_END) > 0;

/** Leaves out the text of a long response, unless it is an error's. */
function parseRecord(line: Buffer, head: string): Fields | undefined {
  BEFORE_TEXT.lastIndex = 0;
  const end = line.length > LONG_BYTES && BEFORE_TEXT.test(head) ? line.lastIndexOf(BLOCKS_END) : -1;
  const start = BEFORE_TEXT.lastIndex;
  const record = end > start && hasOneBlock(line, start, end) ? parseWithout(line, start, end) : undefined;
  return record && !record.isApiErrorMessage ? record : parseLine(line);
}

function unnest(record: Fields): TranscriptEntry {
  const { type, message, agentId } = fieldsOf(record.data);
  if (record.type === 'progress' && type === 'agent_progress') {
    const { cwd, gitBranch, sessionId, timestamp } = record;
    const fields = { cwd, gitBranch, sessionId, timestamp, ...fieldsOf(message) };
    return { fields, agentId: asName(agentId ?? record.parentToolUseID) ?? 'subagent', isNested: true };
  }
  return { fields: record, agentId: record.isSidechain === true ? (asName(record.agentId) ?? 'subagent') : undefined };
}

export interface EntryVisitor {
  /** Without this, the long texts that Claude Code gives the model in the user's name are skipped. */
  readonly wantsNotices?: boolean;
  /** Gets the lines that are of no use otherwise. */
  takeUnused?(line: Buffer, head: string): void;
  /** Returns false to have the line parsed after all. */
  takeResult(result: SkimmedResult, line: Buffer): boolean;
  takeEntry(entry: TranscriptEntry, offset: number): void;
}

/** Parses only what it must. Lines that are too long or damaged are skipped, and counted. */
export function forEachEntry(
  path: string,
  visitor: EntryVisitor,
  range?: ByteRange,
): { skippedLines: number; offset: number } {
  let damaged = 0;
  const visit = (line: Buffer, offset: number): undefined => {
    const head = headOf(line);
    if (isUnused(head)) return void visitor.takeUnused?.(line, head);
    if (!visitor.wantsNotices && isLongNotice(line, head)) return;
    const result = skimResult(line, head);
    if (result && visitor.takeResult(result, line)) return;
    const record = parseRecord(line, head);
    if (record) visitor.takeEntry(unnest(record), offset);
    else if (head.trim() !== '') damaged++;
  };
  const { overlong, offset } = forEachJsonLine(path, visit, range);
  return { skippedLines: damaged + overlong, offset };
}

export function entryAt(path: string, offset: number): TranscriptEntry {
  let record: Fields | undefined;
  const take = (line: Buffer): 'stop' => {
    record = parseLine(line);
    return 'stop';
  };
  forEachJsonLine(path, take, { from: offset, to: Infinity });
  return unnest(record ?? {});
}

export const blocksIn = ({ message }: Fields): Fields[] => listOf(fieldsOf(message).content).map(fieldsOf);

export const blocksOf = (record: Fields, type: 'tool_use' | 'server_tool_use' | 'tool_result'): Fields[] =>
  blocksIn(record).filter((block) => block.type === type);

/** Claude Code words an error, a notice or a command's output as an assistant message that no model wrote. */
export const isSynthetic = ({ model }: Fields): boolean => model === '<synthetic>';

/** Claude Code files more than prompts as the user's: a command's output, an interruption, the end of a background task. */
export const isTypedPrompt = (text: string): boolean =>
  !/^(<task-notification>|<local-command-|\[Request interrupted)/.test(text);

export function toClaudeTokens(usage: Fields): Tokens {
  const cachedInputTokens = asCount(usage.cache_read_input_tokens);
  return {
    inputTokens: asCount(usage.input_tokens) + asCount(usage.cache_creation_input_tokens) + cachedInputTokens,
    cachedInputTokens,
    outputTokens: asCount(usage.output_tokens),
    reasoningTokens: asCount(fieldsOf(usage.output_tokens_details).thinking_tokens),
  };
}
