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

const HEAD_BYTES = 640;
const UNUSED = new RegExp(
  [
    String.raw`^\{"type":"(?!user"|assistant"|system"|progress"|attachment"|call-started"|queue-operation")`,
    String.raw`^\{[^{]*"data":\{"type":"(?!agent_progress")`,
    String.raw`^\{[^{]*"attachment":\{"type":"(?!skill_listing"|deferred_tools_delta"|mcp_instructions_delta"|queued_command")`,
  ].join('|'),
);
/** A result whose content is text, as Claude Code lays it out. */
const TEXT_RESULT =
  /^\{[^{]*"message":\{"role":"user","content":\[\{"tool_use_id":"([\w-]+)","type":"tool_result","content":"/;
/** A quote inside a JSON string is escaped, so these never match a result's own text. */
const MESSAGE_END = Buffer.from('}]},"uuid"');
const TIMESTAMP = Buffer.from('"timestamp":"');
const TAIL_OF_ERROR = '"is_error":true';

export const headOf = (line: Buffer): string => line.toString('latin1', 0, HEAD_BYTES);

export const isUnused = (head: string): boolean => UNUSED.test(head);

/** The size and time of a tool's plain, successful result. Undefined for any other line, which must be parsed. */
export function skimResult(line: Buffer, head: string): SkimmedResult | undefined {
  const [start, toolUseId] = TEXT_RESULT.exec(head) ?? [];
  const end = start ? line.indexOf(MESSAGE_END, start.length) : -1;
  if (!start || !toolUseId || end < 0) return undefined;
  const at = line.indexOf(TIMESTAMP, end) + TIMESTAMP.length;
  const time = asTime(line.toString('latin1', at, line.indexOf(34, at)));
  const textEnd = line.toString('latin1', end - TAIL_OF_ERROR.length - 2, end);
  if (time === undefined || textEnd.endsWith(TAIL_OF_ERROR)) return undefined;
  const afterText = textEnd.endsWith('"') ? '"' : '","is_error":false';
  return { toolUseId, bytes: end - start.length - afterText.length, time };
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
