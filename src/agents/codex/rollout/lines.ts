import { forEachLineRange, parseObject } from '../../../system/lines.ts';
import { asAmount, type Fields, fieldsOf, isObject } from './fields.ts';

export interface Stamp {
  /** In milliseconds. */
  time: number;
  ordinal?: number;
}

/** One line of a rollout. Whoever reads a payload validates it. */
export interface RolloutRecord extends Stamp {
  /** Its nested types: `turn_context`, `event_msg/task_started`, `event_msg/item_completed/AgentMessage`. */
  kind: string;
  payload: Fields;
}

const YEAR_3000 = Date.UTC(3000);
export const isRecordTime = (time: number): boolean => time >= 0 && time < YEAR_3000;

// Most of a rollout is tool output. A line laid out as Codex writes it tells its kind without being parsed.

const AFTER_TIMESTAMP = '{"timestamp":"2000-01-01T00:00:00.000Z",'.length;
const LETTER_O = 111;
const COMMA = 44;
const HEAD_BYTES = 280;
const HEAD =
  /^\{"timestamp":"[^"]*",(?:"ordinal":\d+,)?"type":"(\w+)","payload":\{(?:"type":"(\w+)"(?:,"thread_id":"[^"]*","turn_id":"[^"]*","item":\{"type":"(\w+)")?)?/;

export const SNAPSHOT = 'event_msg/token_count';
export const RESPONSE = 'token_usage_record';
const ANY_ITEM = 'response_item';

const COMMON_KINDS = [
  { kind: ANY_ITEM, bytes: Buffer.from('"type":"response_item"') },
  { kind: SNAPSHOT, bytes: Buffer.from('"type":"event_msg","payload":{"type":"token_count"') },
  { kind: RESPONSE, bytes: Buffer.from('"type":"token_usage_record"') },
];

/** For the commonest lines: compares the bytes after the timestamp and any ordinal, which needs no string. */
function kindFromBytes(data: Buffer, start: number): string | undefined {
  let offset = start + AFTER_TIMESTAMP;
  if (data[offset + 1] === LETTER_O) while (offset < start + HEAD_BYTES && data[offset++] !== COMMA);
  for (const { kind, bytes } of COMMON_KINDS) {
    let same = 0;
    while (same < bytes.length && data[offset + same] === bytes[same]) same++;
    if (same === bytes.length) return kind;
  }
  return undefined;
}

function kindFromHead(head: string): string | undefined {
  const match = HEAD.exec(head);
  const type = match?.[1];
  if (type !== 'event_msg' && type !== 'response_item') return type;
  if (match?.[2] === 'item_completed') return match[3] && `${type}/item_completed/${match[3]}`;
  return match?.[2] && `${type}/${match[2]}`;
}

function kindOf(type: unknown, payload: Fields): string {
  if (type !== 'event_msg' && type !== 'response_item') return String(type);
  if (payload.type !== 'item_completed') return `${type}/${payload.type}`;
  return `${type}/item_completed/${fieldsOf(payload.item).type}`;
}

function parseRecord(line: string, knownKind?: string): RolloutRecord | undefined {
  const { type, timestamp, ordinal, payload } = fieldsOf(parseObject(line));
  const time = typeof timestamp === 'string' ? Date.parse(timestamp) : Number.NaN;
  if (!isObject(payload) || !isRecordTime(time)) return undefined;
  return { kind: knownKind ?? kindOf(type, payload), time, ordinal: asAmount(ordinal), payload };
}

/**
 * Streams the records of these kinds, less the lines that `intercept` says it has dealt with. Returns how many lines
 * were skipped as too long or damaged.
 */
export function forEachRecord(
  path: string,
  kinds: ReadonlySet<string>,
  visit: (record: RolloutRecord) => 'stop' | undefined,
  intercept?: (kind: string, data: Buffer, start: number, end: number) => boolean,
): number {
  const wantsItems = [...kinds].some((kind) => kind.startsWith(ANY_ITEM));
  let damaged = 0;
  const overlong = forEachLineRange(path, (data, start, end) => {
    const kind =
      (wantsItems ? undefined : kindFromBytes(data, start)) ??
      kindFromHead(data.toString('latin1', start, Math.min(end, start + HEAD_BYTES)));
    if (kind !== undefined && (!kinds.has(kind) || intercept?.(kind, data, start, end))) return undefined;
    const line = data.toString('utf8', start, end);
    const record = parseRecord(line, kind);
    if (!record && line.trim() !== '') damaged++;
    return record && kinds.has(record.kind) ? visit(record) : undefined;
  });
  return damaged + overlong;
}
