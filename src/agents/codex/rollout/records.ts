// The parts of a rollout's payloads that we use.
import { canonicalThreadId, isThreadId } from '../../../threads/id.ts';
import { classifyFailure, type Failure } from '../failure.ts';
import { asAmount, asLabel, asText, type Fields, fieldsOf, isObject } from './fields.ts';
import { forEachRecord, type RolloutRecord } from './lines.ts';

export interface ThreadMeta {
  threadId: string;
  createdAt: number;
  cwd?: string;
  /** The front end that began it: `cli`, `exec`, `mcp`, or `vscode` for any client of the app server. */
  source?: string;
  /** Absent where the file does not name its provider. */
  provider?: string;
  /** A subagent or a review's worker. An old review's does not name its parent. */
  isChild: boolean;
  parentId?: string;
  forkedFrom?: string;
  /** A fork that copies no records, but goes on from its parent's running total. */
  inheritsTotal: boolean;
  firstOwnOrdinal?: number;
}

const asThreadId = (value: unknown): string | undefined =>
  typeof value === 'string' && isThreadId(value) ? canonicalThreadId(value) : undefined;

export function toMeta({ payload, time }: RolloutRecord): ThreadMeta | undefined {
  const threadId = asThreadId(payload.id);
  if (!threadId) return undefined;
  const { subagent } = fieldsOf(payload.source);
  return {
    threadId,
    createdAt: time,
    cwd: asLabel(payload.cwd),
    source: asLabel(payload.source),
    provider: asLabel(payload.model_provider),
    isChild: payload.thread_source === 'subagent' || subagent !== undefined,
    parentId: asThreadId(payload.parent_thread_id ?? fieldsOf(fieldsOf(subagent).thread_spawn).parent_thread_id),
    forkedFrom: asThreadId(payload.forked_from_id),
    inheritsTotal: isObject(payload.history_base),
    firstOwnOrdinal: asAmount(payload.subagent_history_start_ordinal),
  };
}

/** Reads no further than the file's first record. */
export function readMeta(path: string): ThreadMeta | undefined {
  let meta: ThreadMeta | undefined;
  forEachRecord(path, new Set(['session_meta']), (record) => {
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

/** The error's code and its message both tell the cause, and either may be missing. */
export function toFailure({ error }: Fields): Failure | undefined {
  return error ? classifyFailure(JSON.stringify(error)) : undefined;
}

/** Newer files wrap an event's fields in an item. */
const itemOf = (payload: Fields): Fields => fieldsOf(payload.item ?? payload);

export function toChangedFiles(payload: Fields): string[] {
  const { changes, success, status } = itemOf(payload);
  return success === true || status === 'completed' ? Object.keys(fieldsOf(changes)) : [];
}

export function hasReviewOutput(payload: Fields): boolean {
  return isObject(itemOf(payload).review_output);
}

/** As it was typed: `codex exec` appends what was piped to it in a block of its own. */
export function toPrompt(payload: Fields): string {
  const { message, content } = itemOf(payload);
  const parts = Array.isArray(content) ? content.map((part) => fieldsOf(part).text) : [message];
  return parts.map(asText).join('').split('\n<stdin>\n')[0] ?? '';
}
