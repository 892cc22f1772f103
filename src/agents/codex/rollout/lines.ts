import { forEachLine, parseLine } from '../../../system/lines.ts';
import { matchRecord } from './shortcuts.ts';

/** One line of a rollout. Whoever reads a payload validates it. */
export interface RolloutRecord {
  /** Its nested types: `turn_context`, `event_msg/task_started`, `event_msg/item_completed/AgentMessage`. */
  kind: string;
  /** In milliseconds. */
  time: number;
  ordinal?: number;
  payload: Record<string, unknown>;
}

const YEAR_3000 = Date.UTC(3000);
const HEAD_BYTES = 280;
const HEAD =
  /^\{"timestamp":"[^"]*",(?:"ordinal":\d+,)?"type":"(\w+)","payload":\{(?:"type":"(\w+)"(?:,"thread_id":"[^"]*","turn_id":"[^"]*","item":\{"type":"(\w+)")?)?/;

/** Most of a rollout is tool output. A line laid out as Codex writes it tells its kind without being parsed. */
function kindFromHead(line: Buffer): string | undefined {
  const [, type, subtype, item] = HEAD.exec(line.toString('latin1', 0, HEAD_BYTES)) ?? [];
  if (type !== 'event_msg' && type !== 'response_item') return type;
  if (subtype === 'item_completed') return item && `${type}/${subtype}/${item}`;
  return subtype && `${type}/${subtype}`;
}

function kindOf(type: unknown, payload: RolloutRecord['payload']): string {
  if (type !== 'event_msg' && type !== 'response_item') return String(type);
  if (payload.type !== 'item_completed') return `${type}/${payload.type}`;
  return `${type}/item_completed/${(payload.item as { type?: unknown } | null)?.type}`;
}

function parseRecord(line: Buffer, knownKind?: string): RolloutRecord | undefined {
  const { type, timestamp, ordinal, payload } = parseLine(line) ?? {};
  const time = Date.parse(String(timestamp));
  if (typeof payload !== 'object' || payload === null) return undefined;
  const fields = payload as RolloutRecord['payload'];
  const kind = knownKind ?? kindOf(type, fields);
  return { kind, time, ordinal: typeof ordinal === 'number' ? ordinal : undefined, payload: fields };
}

/** Streams the records of these kinds. Returns how many lines were skipped as too long or damaged. */
export function forEachRecord(
  path: string,
  kinds: ReadonlySet<string>,
  visit: (record: RolloutRecord) => 'stop' | undefined,
): number {
  let damaged = 0;
  const overlong = forEachLine(path, (line) => {
    const kind = kindFromHead(line);
    if (kind !== undefined && !kinds.has(kind)) return undefined;
    const record = (kind && matchRecord(kind, line)) || parseRecord(line, kind);
    if (record && record.time >= 0 && record.time < YEAR_3000)
      return kinds.has(record.kind) ? visit(record) : undefined;
    if (line.toString().trim() !== '') damaged++;
    return undefined;
  });
  return damaged + overlong;
}
