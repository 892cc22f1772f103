// Turns a rollout's lines into records, and reads the parts of their payloads that Tandem uses.

import { hash } from 'node:crypto';
import type { Role } from '../../../log/request.ts';
import { type ByteRange, forEachJsonLine, parseLine } from '../../../system/lines.ts';
import type { Fields } from '../../fields.ts';
import { asAmount, asLabel, asName, asText, asThreadId, asTime, fieldsOf, isObject } from '../../fields.ts';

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

export interface ThreadMeta {
  threadId: string;
  createdAt: number;
  cwd?: string;
  /** `cli`, `exec`, `mcp`, `tandem`, `review`, `subagent`, or `vscode` for any other client of the app server. */
  frontEnd?: string;
  /** An old file names none. */
  provider?: string;
  remote?: string;
  /** As it was when the file began. Codex does not record a later checkout. */
  branch?: string;
  role: Role;
  subagent?: string;
  /** The threads that a subagent works for, the nearest first. Empty for the subagent of an older Codex's review. */
  parentIds: string[];
  forkedFrom?: string;
  /** It has a `history_base`: it continues another file's conversation and running total, without copying records. */
  hasBase: boolean;
  /** In a newer subagent's file, the first record that is not a copy of its parent's. */
  firstOwnOrdinal?: number;
}

function roleOf({ source, thread_source, forked_from_id }: Fields): Role {
  const { subagent } = fieldsOf(source);
  if (subagent === 'review') return 'review';
  if (subagent === 'compact') return 'compaction';
  if (fieldsOf(subagent).other === 'guardian' || thread_source === 'guardian_review') return 'approval-review';
  if (subagent === undefined && thread_source !== 'subagent') return 'main';
  return forked_from_id ? 'forked-subagent' : 'subagent';
}

function frontEndOf({ source, originator }: Fields, role: Role): string | undefined {
  if (role !== 'main') return role === 'review' ? role : 'subagent';
  return originator === 'tandem' ? originator : asName(source);
}

export function toMeta({ payload, time }: RolloutRecord): ThreadMeta | undefined {
  const threadId = asThreadId(payload.id);
  if (!threadId) return undefined;
  const spawn = fieldsOf(fieldsOf(fieldsOf(payload.source).subagent).thread_spawn);
  const parents = [payload.parent_thread_id ?? spawn.parent_thread_id, payload.session_id];
  const remote = asText(fieldsOf(payload.git).repository_url);
  const role = roleOf(payload);
  return {
    threadId,
    createdAt: time,
    cwd: asLabel(payload.cwd),
    frontEnd: frontEndOf(payload, role),
    provider: asLabel(payload.model_provider) || undefined,
    // The address can hold a password.
    remote: remote && hash('sha256', remote.replace(/\/\/[^/]*@/, '//')).slice(0, 16),
    branch: asLabel(fieldsOf(payload.git).branch),
    role,
    subagent: asName(spawn.agent_role),
    parentIds: parents.flatMap((id) => asThreadId(id) ?? []).filter((id) => id !== threadId),
    forkedFrom: asThreadId(payload.forked_from_id),
    hasBase: isObject(payload.history_base),
    firstOwnOrdinal: asAmount(payload.subagent_history_start_ordinal),
  };
}

/** Reads no further than the file's first record. */
export function readMeta(path: string): ThreadMeta | undefined {
  let meta: ThreadMeta | undefined;
  forEachRecord(path, parsing('session_meta'), (record) => {
    meta = toMeta(record);
    return 'stop';
  });
  return meta;
}

export interface TurnSettings {
  cwd?: string;
  model?: string;
  effort?: string;
  sandbox?: string;
}

export function toSettings({ cwd, model, effort, sandbox_policy }: Fields): TurnSettings {
  const { type, mode } = fieldsOf(sandbox_policy);
  return { cwd: asLabel(cwd), model: asLabel(model), effort: asLabel(effort), sandbox: asLabel(type ?? mode) };
}

/** Newer files wrap an event's fields in an item. */
export const itemOf = (payload: Fields): Fields => fieldsOf(payload.item ?? payload);

/** What a patch changed, by path. Undefined for a patch that failed. */
export function changesIn(payload: Fields): Fields | undefined {
  const { changes, success, status } = itemOf(payload);
  return (success ?? status === 'completed') && isObject(changes) ? changes : undefined;
}

/** As it was typed: `codex exec` appends what was piped to it in a block of its own. */
export function toPrompt(payload: Fields): string {
  const { message, content } = itemOf(payload);
  const parts = Array.isArray(content) ? content.map((part) => fieldsOf(part).text) : [message];
  return parts.map(asText).join('').split('\n<stdin>\n')[0] ?? '';
}

/** Absent for the standard tier. */
export function toServiceTier(tier: unknown): string | undefined {
  return tier === 'default' || tier === 'auto' ? undefined : asName(tier);
}
