// One turn of a rollout, while its records are being read.

import type { Outcome, QuotaReading } from '../../../log/row.ts';
import { isoTime } from '../../../system/time.ts';
import { asAmount, fieldsOf } from '../../fields.ts';
import type { SeenTurn } from '../../history.ts';
import { classifyFailure } from '../failure.ts';
import type { RolloutRecord, ThreadMeta, TurnSettings } from './records.ts';

/** Plain data, so that it can be saved while the turn is still running. Times are in milliseconds. */
export interface TurnDraft {
  turnId: string;
  /** For a subagent, the user's turn that it works for, where Codex records it. */
  rootTurnId?: string;
  isFirst: boolean;
  startedAt: number;
  lastSeenAt: number;
  /** Inferred from a prompt, because in an old file no record starts or ends a turn. */
  isImplied: boolean;
  /** It was copied from the parent thread. Undefined where the turn's id does not tell. */
  isCopy?: boolean;
  mayBeCopy?: boolean;
  settings?: TurnSettings;
  hasPrompt?: boolean;
  isReview?: boolean;
  hasAnswer?: boolean;
  overflowed?: boolean;
  /** How many of its `token_count` events raised the running total, copied ones included. */
  snapshots: number;
  /** How many `token_usage_record`s it has. Only newer files have them, and they are then used instead of the totals. */
  responses?: number;
  responseIds: string[];
  hasRequest?: boolean;
  /** Its latest request called no tool, so the model had finished. */
  isModelDone?: boolean;
  quota?: QuotaReading[];
  files?: string[];
  ending?: { elapsedMs: number; outcome: Outcome; errorKind?: string; isIdle?: boolean };
}

/** A missing answer is not enough to call a turn failed, since a plan or a compaction also ends without one. */
export function outcomeOfTurn(draft: TurnDraft, { kind, payload, ordinal }: RolloutRecord): TurnDraft['ending'] {
  const { error } = payload;
  const elapsedMs = asAmount(payload.duration_ms) ?? draft.lastSeenAt - draft.startedAt;
  if (kind === 'event_msg/turn_aborted') return { elapsedMs, outcome: 'user-cancelled' };
  // The error's code and its message both tell the cause, and either may be missing.
  if (error) return { elapsedMs, ...classifyFailure(JSON.stringify(error), fieldsOf(error).codex_error_info) };
  // No model ran, as in a session that Codex has imported from another agent.
  if (!draft.settings && !draft.hasRequest && !draft.isReview) return { elapsedMs, outcome: 'ok', isIdle: true };
  if (typeof payload.last_agent_message === 'string' || draft.hasAnswer) return { elapsedMs, outcome: 'ok' };
  if (draft.overflowed) return { elapsedMs, outcome: 'tool-error', errorKind: 'context-overflow' };
  if (!draft.hasPrompt && !draft.isReview) return { elapsedMs, outcome: 'ok', isIdle: true };
  // Older versions store no error. There, a turn failed if it ended while a response was still due.
  const storesErrors = ordinal !== undefined || draft.responses !== undefined;
  const hasFinished = draft.isModelDone || (storesErrors && !draft.isReview);
  return { elapsedMs, outcome: hasFinished ? 'ok' : 'tool-error' };
}

export function toSeenTurn(meta: ThreadMeta, draft: TurnDraft): Omit<SeenTurn, 'requests'> {
  const { settings, ending } = draft;
  return {
    row: {
      ts: isoTime(draft.lastSeenAt),
      observer: 'history',
      agent: 'codex',
      // A caller's row for the same turn makes it a delegation.
      origin: 'direct',
      frontEnd: meta.frontEnd,
      threadId: meta.threadId,
      turnId: draft.turnId,
      newThread: draft.isFirst && meta.frontEnd !== 'subagent',
      startedAt: isoTime(draft.startedAt),
      cwd: settings?.cwd ?? meta.cwd,
      model: settings?.model,
      effort: settings?.effort,
      sandbox: settings?.sandbox,
      elapsedMs: ending?.elapsedMs,
      outcome: ending?.outcome ?? 'unknown',
      errorKind: ending?.errorKind,
      isReview: draft.isReview || meta.role === 'review' || undefined,
      quota: draft.quota,
    },
    needsTokens: draft.mayBeCopy || ending?.isIdle,
    parent: meta.role === 'main' ? undefined : { turnId: draft.rootTurnId, threadIds: meta.parentIds },
    files: draft.files,
    remote: meta.remote,
  };
}
