// One turn of a rollout, while its records are being read.

import type { Outcome, QuotaReading } from '../../../log/row.ts';
import { isoTime } from '../../../system/time.ts';
import { asAmount } from '../../fields.ts';
import type { SeenTurn } from '../../history.ts';
import type { RolloutRecord } from './lines.ts';
import type { ThreadMeta, TurnSettings } from './records.ts';
import { toFailure } from './records.ts';

/** Plain data, so that it can be saved while the turn is still running. Times are in milliseconds. */
export interface TurnDraft {
  turnId: string;
  /** The turn at the top of the family that this one works for, where Codex records it. */
  rootTurnId?: string;
  isFirst: boolean;
  startedAt: number;
  lastSeenAt: number;
  /** In an old file, no record starts or ends a turn. */
  isImplied: boolean;
  /** Undefined where the turn's id does not tell. */
  isCopy?: boolean;
  mayBeCopy?: boolean;
  settings?: TurnSettings;
  hasPrompt?: boolean;
  isReview?: boolean;
  hasAnswer?: boolean;
  overflowed?: boolean;
  /** How many increases of the running total it has had, copied ones included. */
  snapshots: number;
  /** Newer files also have an exact record of each response, which then takes the place of the running total. */
  responses?: number;
  responseIds: string[];
  hasRequest?: boolean;
  /** Its latest request called no tool, so the model had finished. */
  isModelDone?: boolean;
  quota?: QuotaReading[];
  files?: string[];
  ending?: { elapsedMs: number; outcome: Outcome; errorKind?: string; isIdle?: boolean };
}

/** Only evidence of failure is a failure. A plan or a compaction ends a turn without an answer too. */
export function endingOf(draft: TurnDraft, { kind, payload, ordinal }: RolloutRecord): TurnDraft['ending'] {
  const elapsedMs = asAmount(payload.duration_ms) ?? draft.lastSeenAt - draft.startedAt;
  const failure = toFailure(payload);
  if (kind === 'event_msg/turn_aborted') return { elapsedMs, outcome: 'user-cancelled' };
  if (failure) return { elapsedMs, ...failure };
  // No model was chosen for it, as in a session that Codex has copied from another agent.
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
      account: meta.account,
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
