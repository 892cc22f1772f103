// The parts of a rollout's payloads that we use.

import { hash } from 'node:crypto';
import { accountId } from '../../../log/quota.ts';
import type { Role } from '../../../log/request.ts';
import { codexPath } from '../../../system/home.ts';
import { asAmount, asLabel, asName, asText, asThreadId, type Fields, fieldsOf, isObject } from '../../fields.ts';
import { forEachRecord, parsing, type RolloutRecord } from './lines.ts';

export interface ThreadMeta {
  threadId: string;
  createdAt: number;
  cwd?: string;
  /** `cli`, `exec`, `mcp`, `tandem`, `review`, `subagent`, or `vscode` for any other client of the app server. */
  frontEnd?: string;
  /** Absent where the file does not name its provider. */
  account?: string;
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
  const provider = asLabel(payload.model_provider);
  const remote = asText(fieldsOf(payload.git).repository_url);
  const role = roleOf(payload);
  return {
    threadId,
    createdAt: time,
    cwd: asLabel(payload.cwd),
    frontEnd: frontEndOf(payload, role),
    account: provider && accountId(codexPath(), provider),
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
