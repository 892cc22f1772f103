import { type ByteRange, forEachJsonLine, parseLine } from '../../../system/lines.ts';
import { asAmount, asTime, type Fields, fieldsOf, isObject } from '../../fields.ts';

/** One line of a rollout, which is Codex's history file for a thread. Whoever reads a payload validates it. */
export interface RolloutRecord {
  /** Its nested types: `turn_context`, `event_msg/task_started`, `event_msg/item_completed/AgentMessage`. */
  kind: string;
  /** In milliseconds. */
  time: number;
  ordinal?: number;
  payload: Fields;
  /** Valid only during the visit. */
  line: Buffer;
}

export const START = 'event_msg/task_started';
export const END = 'event_msg/task_complete';
export const SNAPSHOT = 'event_msg/token_count';
export const RESPONSE = 'token_usage_record';
export const MESSAGE = 'response_item/message';
export const PROMPTS = ['event_msg/user_message', 'event_msg/item_completed/UserMessage'];
export const CALLS = ['response_item/function_call', 'response_item/custom_tool_call'];
export const OUTPUTS = ['response_item/function_call_output', 'response_item/custom_tool_call_output'];

// Most of a rollout is tool output. So a line's kind and time are matched in its first bytes, without `JSON.parse`.
const HEAD_BYTES = 280;
const HEAD =
  /^\{"timestamp":"([^"]*)",(?:"ordinal":(\d+),)?"type":"(\w+)","payload":\{(?:"type":"(\w+)"(?:,"thread_id":"[^"]*","turn_id":"[^"]*","item":\{"type":"(\w+)")?)?/;

function kindOf(type: unknown, payloadType: unknown, itemType: unknown): string | undefined {
  if (type !== 'event_msg' && type !== 'response_item') return String(type);
  if (payloadType === 'item_completed') return itemType ? `${type}/item_completed/${itemType}` : undefined;
  return payloadType ? `${type}/${payloadType}` : undefined;
}

function parseRecord(line: Buffer): RolloutRecord | undefined {
  const { type, timestamp, ordinal, payload } = fieldsOf(parseLine(line));
  const time = asTime(timestamp);
  if (!isObject(payload) || time === undefined) return undefined;
  const kind = kindOf(type, payload.type, fieldsOf(payload.item).type) ?? '';
  return { kind, time, ordinal: asAmount(ordinal), payload, line };
}

/** How much of a kind of record a reader needs. `skim` may give it with an empty payload. */
export type Interest = 'parse' | 'skim' | undefined;

export const parsing =
  (...kinds: string[]) =>
  (kind: string): Interest =>
    kinds.includes(kind) ? 'parse' : undefined;

/** Streams the records that are of interest. Lines that are too long or damaged are skipped, and counted. */
export function forEachRecord(
  path: string,
  interestIn: (kind: string) => Interest,
  visit: (record: RolloutRecord) => 'stop' | undefined,
  range?: ByteRange,
): { skippedLines: number; offset: number } {
  let damaged = 0;
  const visitLine = (line: Buffer): 'stop' | undefined => {
    const head = HEAD.exec(line.toString('latin1', 0, HEAD_BYTES));
    const kind = head ? kindOf(head[3], head[4], head[5]) : undefined;
    const interest = kind === undefined ? 'parse' : interestIn(kind);
    if (!interest) return undefined;
    const time = interest === 'skim' ? asTime(head?.[1]) : undefined;
    if (kind && time !== undefined) {
      return visit({ kind, time, ordinal: head?.[2] ? Number(head[2]) : undefined, payload: {}, line });
    }
    const record = parseRecord(line);
    if (!record && line.toString().trim() !== '') damaged++;
    return record && (kind || interestIn(record.kind)) ? visit(record) : undefined;
  };
  const { overlong, offset } = forEachJsonLine(path, visitLine, range);
  return { skippedLines: damaged + overlong, offset };
}
