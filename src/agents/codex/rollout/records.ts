// The parts of a rollout's payloads that we use. The format is no contract, so a field of another shape is absent.
import * as z from 'zod/mini';
import type { QuotaReading } from '../../../log/row.ts';
import { isoTime, SECOND_MS } from '../../../system/time.ts';
import { lenient } from '../../../system/validate.ts';
import { canonicalThreadId, isThreadId } from '../../../threads/id.ts';
import { classifyFailure, type Failure } from '../failure.ts';
import { forEachRecord, type RolloutRecord } from './lines.ts';

type Payload = RolloutRecord['payload'];

const text = lenient(z.string());
/** A name or a path, which goes into the log. */
const label = lenient(z.string().check(z.maxLength(4096)));
const threadId = z.pipe(z.string().check(z.refine(isThreadId)), z.transform(canonicalThreadId));
const amount = z.number().check(z.nonnegative(), z.maximum(2 ** 40));

const spawnSchema = z.object({ subagent: z.object({ thread_spawn: z.object({ parent_thread_id: threadId }) }) });
const metaSchema = z.object({
  id: threadId,
  cwd: label,
  source: lenient(z.union([z.string(), z.record(z.string(), z.unknown())])),
  thread_source: text,
  parent_thread_id: lenient(threadId),
  forked_from_id: lenient(threadId),
  history_base: lenient(z.object({})),
  subagent_history_start_ordinal: lenient(z.number()),
});

export interface ThreadMeta {
  threadId: string;
  createdAt: number;
  cwd?: string;
  /** The front end that began it: `cli`, `exec`, `mcp`, or `vscode` for any client of the app server. */
  source?: string;
  /** A subagent or a review's worker. An old review's does not name its parent. */
  isChild: boolean;
  parentId?: string;
  forkedFrom?: string;
  /** A fork that copies no records, but goes on from its parent's running total. */
  inheritsTotal: boolean;
  firstOwnOrdinal?: number;
}

export function toMeta({ payload, time }: RolloutRecord): ThreadMeta | undefined {
  const meta = metaSchema.safeParse(payload).data;
  if (!meta) return undefined;
  const { source } = meta;
  return {
    threadId: meta.id,
    createdAt: time,
    cwd: meta.cwd,
    source: typeof source === 'string' ? source : undefined,
    isChild: meta.thread_source === 'subagent' || (typeof source === 'object' && 'subagent' in source),
    parentId: meta.parent_thread_id ?? spawnSchema.safeParse(source).data?.subagent.thread_spawn.parent_thread_id,
    forkedFrom: meta.forked_from_id,
    inheritsTotal: meta.history_base !== undefined,
    firstOwnOrdinal: meta.subagent_history_start_ordinal,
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

export const startSchema = z.object({ turn_id: text, root_turn_id: text });

export interface TurnSettings {
  cwd?: string;
  model?: string;
  effort?: string;
  sandbox?: string;
}

const contextSchema = z.object({
  cwd: label,
  model: label,
  effort: label,
  sandbox_policy: lenient(z.object({ type: label, mode: label })),
});

export function toSettings(payload: Payload): TurnSettings {
  const { cwd, model, effort, sandbox_policy: policy } = contextSchema.parse(payload);
  return { cwd, model, effort, sandbox: policy?.type ?? policy?.mode };
}

export const endSchema = z.object({ duration_ms: lenient(amount), last_agent_message: text });

/** The error's code and its message both tell the cause, and either may be missing. */
export function toFailure({ error }: Payload): Failure | undefined {
  return error ? classifyFailure(JSON.stringify(error)) : undefined;
}

const changeSchema = z.object({
  changes: z.record(z.string(), z.unknown()),
  success: lenient(z.boolean()),
  status: text,
});

export function toChangedFiles(payload: Payload): string[] {
  const change = changeSchema.safeParse(payload.item ?? payload).data;
  return change && (change.success ?? change.status === 'completed') ? Object.keys(change.changes) : [];
}

const reviewSchema = z.object({ review_output: z.object({}) });

export function hasReviewOutput(payload: Payload): boolean {
  return reviewSchema.safeParse(payload.item ?? payload).success;
}

const promptSchema = z.object({
  message: text,
  item: lenient(z.object({ content: z.array(z.object({ text })) })),
});

/** As it was typed: `codex exec` appends what was piped to it in a block of its own. */
export function toPrompt(payload: Payload): string | undefined {
  const { message, item } = promptSchema.parse(payload);
  return (message ?? item?.content.map((part) => part.text ?? '').join(''))?.split('\n<stdin>\n')[0];
}

const windowSchema = lenient(
  z.object({
    used_percent: z.number(),
    window_minutes: amount,
    resets_at: lenient(amount),
    resets_in_seconds: lenient(amount),
  }),
);
const limitsSchema = z.object({ limit_id: label, primary: windowSchema, secondary: windowSchema });
const ACCOUNT_LIMIT = 'codex';

export function toQuota({ payload, time }: RolloutRecord): QuotaReading[] {
  const { limit_id: limit, primary, secondary } = limitsSchema.safeParse(payload.rate_limits).data ?? {};
  return [primary, secondary].flatMap((window) => {
    if (!window) return [];
    const { resets_at: at, resets_in_seconds: wait } = window;
    const seconds = at ?? (wait && time / SECOND_MS + wait);
    return {
      windowMinutes: window.window_minutes,
      usedPercent: window.used_percent,
      resetsAt: seconds ? isoTime(seconds * SECOND_MS) : undefined,
      limit: limit === ACCOUNT_LIMIT ? undefined : limit,
    };
  });
}
