// Builds turns and their requests from a rollout's records, one at a time.

import { hash } from 'node:crypto';
import { latestReadings } from '../../../log/quota.ts';
import { requestId, type ToolOutput, type Usage } from '../../../log/request.ts';
import { totalTokens } from '../../../log/row.ts';
import { parseLine } from '../../../system/lines.ts';
import { isUuid } from '../../../threads/id.ts';
import type { ModelContext, ToolUse } from '../../context.ts';
import { addToolUse, compact, Findings, isSkillUse, newContext, nextRequest, skillUse } from '../../context.ts';
import { asAmount, asLabel, asModel, type Fields, fieldsOf, isObject } from '../../fields.ts';
import type { SeenTurn } from '../../history.ts';
import { beginCall, type CallState, endCall, forgetInputs, noCalls } from './calls.ts';
import { Copies, type CopyState, type Relatives } from './copies.ts';
import { fileIdInName, findRollout, threadIdInName } from './files.ts';
import type { RolloutRecord, ThreadMeta, TurnSettings } from './records.ts';
import { changesIn, itemOf, toPrompt, toServiceTier, toSettings } from './records.ts';
import { type SkillState, skillsAt, skillsInserted } from './skills.ts';
import { inputOf, toToolUses } from './tools.ts';
import { outcomeOfTurn, type TurnDraft, toSeenTurn } from './turn.ts';
import { spentSince, toQuota, toSnapshot, toUsage } from './usage.ts';

export interface RolloutState extends SkillState {
  contextId: string;
  turnsBegun: number;
  /** The thread had a turn of its own before the open one. */
  hadTurn: boolean;
  draft?: TurnDraft;
  copy: CopyState;
  total?: Usage;
  settings?: TurnSettings;
  serviceTier?: string;
  contextWindow?: number;
  context: ModelContext;
  /** Held for the next request: Codex writes a response's calls, and often their outputs, before its token count. */
  early: { uses: ToolUse[]; outputs: ToolOutput[] };
  calls: CallState;
}

export interface BuilderOptions {
  relatives?: Relatives;
  onPrompt?: (turnId: string, prompt: string) => void;
}

/** A duplicate of a response's record follows the original closely, so only the latest ids are kept. */
const KEPT_RESPONSE_IDS = 8;

export function initialState(meta: ThreadMeta, path: string): RolloutState {
  const fileId = fileIdInName(path);
  const isLaterFile = fileId !== threadIdInName(path);
  return {
    meta,
    contextId: (isLaterFile && fileId) || meta.threadId,
    turnsBegun: 0,
    hadTurn: isLaterFile,
    copy: {},
    context: newContext(!meta.hasBase && !meta.forkedFrom),
    early: { uses: [], outputs: [] },
    calls: noCalls(),
  };
}

export class TurnBuilder {
  private readonly copies: Copies;
  private readonly found = new Findings<TurnDraft>();
  /** The open turn's latest `rate_limits` of each limit. Only the last is worth converting. */
  private readonly limits = new Map<unknown, { rateLimits: Fields; time: number }>();

  constructor(
    readonly state: RolloutState,
    private readonly options: BuilderOptions,
  ) {
    this.copies = new Copies(
      state.meta,
      state.copy,
      options.relatives ?? { fileOf: findRollout, elderSiblings: () => [] },
    );
  }

  private settleQuota(): void {
    const { draft } = this.state;
    const readings = [...this.limits.values()].flatMap(({ rateLimits, time }) => toQuota(rateLimits, time));
    if (draft && readings.length > 0) draft.quota = latestReadings([...(draft.quota ?? []), ...readings]);
    this.limits.clear();
  }

  begin(time: number, given?: Fields): TurnDraft {
    const { state } = this;
    const before = state.draft;
    this.settleQuota();
    if (before && !before.isCopy && (before.hasRequest || !before.mayBeCopy)) state.hadTurn = true;
    state.turnsBegun++;
    state.early = { uses: [], outputs: [] };
    state.calls = noCalls();
    const id = asLabel(given?.turn_id);
    const isCopy = this.copies.isCopiedTurn(id);
    state.draft = {
      // Some front ends number their turns, and those numbers repeat from thread to thread.
      turnId: id && isUuid(id) ? id : `${state.contextId}:${state.turnsBegun}`,
      rootTurnId: asLabel(given?.root_turn_id),
      isFirst: !state.hadTurn,
      startedAt: time,
      lastSeenAt: time,
      isImplied: !given,
      isCopy,
      mayBeCopy: isCopy === undefined && this.copies.isInBurst(time),
      snapshots: 0,
      responseIds: [],
    };
    state.contextWindow = asAmount(given?.model_context_window) ?? state.contextWindow;
    this.found.of(state.draft);
    return state.draft;
  }

  /** The open turn, which a record of this time belongs to. */
  private current(time: number): TurnDraft {
    const draft = this.state.draft ?? this.begin(time);
    if (!draft.ending) draft.lastSeenAt = Math.max(draft.lastSeenAt, time);
    if (draft.isImplied) draft.settings = this.state.settings;
    this.found.of(draft);
    return draft;
  }

  turnContext({ payload, time }: RolloutRecord): void {
    const { state } = this;
    state.settings = toSettings(payload);
    if ('service_tier' in payload) state.serviceTier = toServiceTier(payload.service_tier);
    if (state.draft && !state.draft.isImplied && !state.draft.ending) this.current(time).settings = state.settings;
  }

  threadSettings({ payload }: RolloutRecord): void {
    this.state.serviceTier = toServiceTier(fieldsOf(payload.thread_settings).service_tier);
  }

  prompt({ line, time }: RolloutRecord): void {
    const open = this.state.draft;
    if (open?.isImplied && (open.hasPrompt || open.hasRequest)) this.begin(time);
    const draft = this.current(time);
    if (!draft.hasPrompt) this.options.onPrompt?.(draft.turnId, toPrompt(fieldsOf(parseLine(line)?.payload)));
    draft.hasPrompt = true;
  }

  message(record: RolloutRecord): void {
    this.state.early.uses.push(...skillsInserted(this.state, record).map(skillUse));
  }

  call({ payload, time }: RolloutRecord): void {
    const { early, context, calls } = this.state;
    const uses = toToolUses(payload, () => skillsAt(this.state, time));
    early.uses.push(...beginCall(calls, uses, inputOf(payload), early.uses.length === 0, context.last?.isRefetch));
  }

  output({ line }: RolloutRecord): void {
    const { early, context, draft, calls } = this.state;
    const output = endCall(calls, line);
    if (!draft?.isCopy) (early.uses.length > 0 ? early : context).outputs.push(output);
  }

  /** A request's id comes from its place in the turn, so its `token_count` and its `token_usage_record` give the same. */
  private idOf(draft: TurnDraft, number: number): string {
    return requestId(`${this.state.contextId} ${draft.turnId} ${number}`);
  }

  private addRequest(draft: TurnDraft, number: number, time: number, usage: Usage, model?: string): void {
    const { meta, contextId, context, early, settings, serviceTier, contextWindow } = this.state;
    const { role, subagent } = meta;
    const source = {
      contextId,
      role,
      subagent,
      model: model ?? settings?.model,
      effort: settings?.effort,
      serviceTier,
      contextWindow,
      branch: meta.branch,
    };
    const id = this.idOf(draft, number);
    const isCounted = context.last?.id === id;
    const request =
      context.last && isCounted
        ? Object.assign(context.last, { usage })
        : nextRequest(context, { id, time, source, usage });
    for (const use of early.uses) addToolUse(request, use);
    context.outputs.push(...early.outputs);
    this.state.early = { uses: [], outputs: [] };
    draft.hasRequest = true;
    draft.isModelDone = request.tools.every(isSkillUse);
    this.found.addRequest(draft, request);
  }

  snapshot({ payload, time }: RolloutRecord): void {
    const { state } = this;
    const draft = this.current(time);
    const snapshot = toSnapshot(payload);
    const isInherited = state.meta.hasBase && !state.total;
    const spent = isInherited ? undefined : spentSince(state.total, snapshot);
    state.total = snapshot.total ?? state.total;
    state.contextWindow = asAmount(fieldsOf(payload.info).model_context_window) ?? state.contextWindow;
    if (draft.isCopy) return;
    if (spent) draft.snapshots++;
    const verdict =
      spent && draft.isCopy === undefined ? this.copies.judgeTotal(snapshot.total, time, draft.startedAt) : 'own';
    // A `token_usage_record` names its thread, so a turn that has one is certainly no copy.
    if (verdict !== 'own' && !draft.responses) {
      draft.mayBeCopy = true;
      state.early = { uses: [], outputs: [] };
      // Only a matching total withdraws a logged request. Timing is a guess, made once the parent's file is gone.
      if (verdict === 'shared') this.found.of(draft).copies.push({ id: this.idOf(draft, draft.snapshots), time });
      return;
    }
    if (spent && totalTokens(spent) === 0) draft.overflowed = true;
    else if (spent && !draft.responses) this.addRequest(draft, draft.snapshots, time, spent);
    const rateLimits = fieldsOf(payload.rate_limits);
    if (rateLimits.primary || rateLimits.secondary) this.limits.set(rateLimits.limit_id, { rateLimits, time });
  }

  response({ payload, time }: RolloutRecord): void {
    const { threadId } = this.state.meta;
    const draft = this.current(time);
    const usage = toUsage(payload.usage);
    const responseId = asLabel(payload.response_id);
    const isRepeated = responseId !== undefined && draft.responseIds.includes(responseId);
    if (!usage || draft.isCopy || isRepeated || (payload.thread_id ?? threadId) !== threadId) return;
    draft.responseIds = [...draft.responseIds, responseId ?? ''].slice(-KEPT_RESPONSE_IDS);
    draft.responses = (draft.responses ?? 0) + 1;
    this.addRequest(draft, draft.responses, time, usage, asModel(payload.model));
  }

  /** Relabels the previous request as the compaction's, if it called no tool. Not every version records one. */
  compacted({ time }: RolloutRecord): void {
    const { context, draft } = this.state;
    if (draft?.isCopy) return;
    if (context.last && draft?.isModelDone && !draft.ending) {
      context.last.source = { ...context.last.source, role: 'compaction' };
      this.found.addRequest(this.current(time), context.last);
    }
    compact(context);
  }

  change({ payload, time }: RolloutRecord): void {
    const draft = this.current(time);
    // The paths are hashed, since they are only counted and the state is saved.
    const paths = Object.keys(changesIn(payload) ?? {}).map((path) => hash('sha256', path, 'base64url').slice(0, 12));
    draft.files = [...new Set([...(draft.files ?? []), ...paths])];
  }

  review({ payload, time }: RolloutRecord): void {
    const draft = this.current(time);
    draft.isReview = true;
    draft.hasAnswer = isObject(itemOf(payload).review_output);
  }

  /** A review ends under another id than it began with, so an end belongs to whichever turn is open. */
  end(record: RolloutRecord): void {
    const draft = this.current(record.time);
    draft.ending ??= outcomeOfTurn(draft, record);
  }

  finish(): SeenTurn[] {
    this.settleQuota();
    const { meta, copy, calls } = this.state;
    forgetInputs(calls);
    return [...this.found].flatMap(([draft, found]) => {
      const isGuess = copy.lacksParent && draft.isCopy === undefined && !draft.responses;
      return draft.isCopy ? [] : { ...toSeenTurn(meta, draft), ...found, isGuess };
    });
  }
}
