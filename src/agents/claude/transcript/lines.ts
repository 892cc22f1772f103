// Turns a transcript's lines into entries. Most of its bytes are tool output and notices, which are not worth parsing.

import { forEachJsonLine, parseLine } from '../../../system/lines.ts';
import type { Fields } from '../../fields.ts';
import { asName, asTime, fieldsOf, listOf } from '../../fields.ts';

/** A record, or the record of a subagent that an older version nests in a `progress` record. */
export interface Entry {
  fields: Fields;
  /** Set for a subagent's. */
  agentId?: string;
  isNested?: boolean;
}

export interface SkimmedResult {
  toolUseId: string;
  bytes: number;
  time: number;
}

const HEAD_BYTES = 512;
/** Each is tried where the line's first nested object begins, which is after a few short fields of no interest. */
const UNUSED_PART =
  /"data":\{"type":"(?!agent_progress")|"attachment":\{"type":"(?!skill_listing"|deferred_tools_delta"|mcp_instructions_delta"|queued_command")/y;
const TEXT_RESULT =
  /"message":\{"role":"user","content":\[\{"tool_use_id":"([\w-]+)","type":"tool_result","content":"/y;
const UNUSED_TYPE = /^\{"type":"(?!user"|assistant"|system"|progress"|attachment"|call-started"|queue-operation")/;
/** A quote inside a JSON string is escaped, so these never match a result's own text. */
const MESSAGE_END = Buffer.from('}]},"uuid"');
const TIMESTAMP = Buffer.from('"timestamp":"');
const QUOTE = 34;
const TAIL_OF_ERROR = '"is_error":true';

export const headOf = (line: Buffer): string => line.toString('latin1', 0, HEAD_BYTES);

function matchFirstPart(pattern: RegExp, head: string): RegExpExecArray | null {
  const brace = head.indexOf('{', 1);
  pattern.lastIndex = head.lastIndexOf('"', brace - '":{'.length);
  return brace < 0 ? null : pattern.exec(head);
}

export const isUnused = (head: string): boolean => UNUSED_TYPE.test(head) || matchFirstPart(UNUSED_PART, head) !== null;

/** The size and time of a tool's plain, successful result. Undefined for any other line, which must be parsed. */
export function skimResult(line: Buffer, head: string): SkimmedResult | undefined {
  const toolUseId = matchFirstPart(TEXT_RESULT, head)?.[1];
  const start = TEXT_RESULT.lastIndex;
  const end = toolUseId ? line.indexOf(MESSAGE_END, start) : -1;
  if (!toolUseId || end < 0) return undefined;
  const at = line.indexOf(TIMESTAMP, end) + TIMESTAMP.length;
  const time = asTime(line.toString('latin1', at, line.indexOf(QUOTE, at)));
  const textEnd = line.toString('latin1', end - TAIL_OF_ERROR.length - 2, end);
  if (time === undefined || textEnd.endsWith(TAIL_OF_ERROR)) return undefined;
  const afterText = textEnd.endsWith('"') ? '"' : '","is_error":false';
  return { toolUseId, bytes: end - start - afterText.length, time };
}

export function toEntry(record: Fields): Entry {
  const { type, message, agentId } = fieldsOf(record.data);
  if (record.type === 'progress' && type === 'agent_progress') {
    const { cwd, sessionId, timestamp } = record;
    const fields = { cwd, sessionId, timestamp, ...fieldsOf(message) };
    return { fields, agentId: asName(agentId ?? record.parentToolUseID) ?? 'subagent', isNested: true };
  }
  return { fields: record, agentId: record.isSidechain === true ? (asName(record.agentId) ?? 'subagent') : undefined };
}

export function entryAt(path: string, offset: number): Entry {
  let record: Fields | undefined;
  const take = (line: Buffer): 'stop' => {
    record = parseLine(line);
    return 'stop';
  };
  forEachJsonLine(path, take, { from: offset, to: Infinity });
  return toEntry(record ?? {});
}

export const blocksIn = ({ message }: Fields): Fields[] => listOf(fieldsOf(message).content).map(fieldsOf);
