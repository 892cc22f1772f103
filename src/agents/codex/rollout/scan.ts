import type { Outcome, QuotaReading, Tokens } from '../../../log/row.ts';
import { addTokens } from '../../../log/row.ts';
import { isUuid } from '../../../threads/id.ts';
import { Copies, type Locate } from './copies.ts';
import { asAmount, asLabel, type Fields } from './fields.ts';
import { findRollout } from './files.ts';
import { type Limits, toQuota } from './limits.ts';
import { forEachRecord, RESPONSE, type RolloutRecord, SNAPSHOT, type Stamp } from './lines.ts';
import {
  hasReviewOutput,
  type ThreadMeta,
  type TurnSettings,
  toChangedFiles,
  toFailure,
  toMeta,
  toPrompt,
  toSettings,
} from './records.ts';
import { isEmpty, matchRequest, type Response, type Snapshot, spentSince, toResponse, toSnapshot } from './requests.ts';

/** A turn as one file shows it, without its children. Times are in milliseconds. */
export interface ScannedTurn {
  turnId: string;
  /** The turn at the top of the family that this one works for, where Codex records it. */
  rootTurnId?: string;
  startedAt: number;
  lastSeenAt: number;
  hasEnded?: boolean;
  elapsedMs?: number;
  settings?: TurnSettings;
  outcome: Outcome;
  errorKind?: string;
  tokens?: Tokens;
  quota?: QuotaReading[];
  files?: string[];
  isReview?: boolean;
}

export interface Scan {
  /** Absent when the file is no rollout that we understand. */
  meta?: ThreadMeta;
  turns: ScannedTurn[];
  /** What it copied from its parent could only be estimated. */
  lacksParent?: boolean;
  skippedLines: number;
}

/** A turn being read, with what only the reading needs. */
interface Draft {
  turn: ScannedTurn;
  /** In an old file, no record starts or ends a turn. */
  isImplied: boolean;
  isCopy: boolean | undefined;
  holdsCopiedTokens?: boolean;
  hasPrompt?: boolean;
  hasReview?: boolean;
  overflowed?: boolean;
  /** From the running total, and from the exact record of each response, which newer files have as well. */
  counted?: Tokens;
  recorded?: Tokens;
  responseIds: Set<unknown>;
  /** The latest snapshot of each limit. */
  limits: Map<string | undefined, Limits>;
}

export interface ScanOptions {
  /** Finds a parent's file. */
  locate?: Locate;
  onPrompt?: (turnId: string, prompt: string) => void;
}

const PROMPTS = ['event_msg/user_message', 'event_msg/item_completed/UserMessage'];

class TurnReader {
  private readonly drafts: Draft[] = [];
  readonly copies: Copies;
  private total?: Tokens;
  private settings?: TurnSettings;

  constructor(
    readonly meta: ThreadMeta,
    private readonly options: ScanOptions,
  ) {
    this.copies = new Copies(meta, options.locate ?? findRollout);
  }

  /** A newer subagent says at which record its copy of the parent ends. */
  isBeforeOwn({ ordinal }: Stamp): boolean {
    return ordinal !== undefined && ordinal < (this.meta.firstOwnOrdinal ?? 0);
  }

  /** A prompt can be long, and has no use here unless it is asked for or is all that begins a turn. */
  ignores(kind: string): boolean {
    return PROMPTS.includes(kind) && !this.options.onPrompt && this.drafts.at(-1)?.isImplied === false;
  }

  private begin(time: number, given?: Fields): Draft {
    const id = asLabel(given?.turn_id);
    // Some front ends number their turns, and those numbers repeat from thread to thread.
    const turnId = id && isUuid(id) ? id : `${this.meta.threadId}:${this.drafts.length + 1}`;
    const draft: Draft = {
      turn: { turnId, rootTurnId: asLabel(given?.root_turn_id), startedAt: time, lastSeenAt: time, outcome: 'unknown' },
      isImplied: !given,
      isCopy: this.copies.isCopiedTurn(id),
      responseIds: new Set(),
      limits: new Map(),
    };
    this.drafts.push(draft);
    return draft;
  }

  private current({ time }: Stamp): Draft {
    const draft = this.drafts.at(-1) ?? this.begin(time);
    if (!draft.turn.hasEnded) draft.turn.lastSeenAt = Math.max(draft.turn.lastSeenAt, time);
    if (draft.isImplied) draft.turn.settings = this.settings;
    return draft;
  }

  start({ time, payload }: RolloutRecord): void {
    this.begin(time, payload);
  }

  context(record: RolloutRecord): void {
    this.settings = toSettings(record.payload);
    const draft = this.drafts.at(-1);
    if (draft && !draft.isImplied && !draft.turn.hasEnded) this.current(record).turn.settings = this.settings;
  }

  prompt(record: RolloutRecord): void {
    const last = this.drafts.at(-1);
    if (last?.isImplied && (last.hasPrompt || last.counted)) this.begin(record.time);
    const draft = this.current(record);
    if (!draft.hasPrompt) this.options.onPrompt?.(draft.turn.turnId, toPrompt(record.payload));
    draft.hasPrompt = true;
  }

  snapshot(snapshot: Snapshot): void {
    if (this.isBeforeOwn(snapshot)) return;
    const draft = this.current(snapshot);
    const isInherited = this.meta.inheritsTotal && !this.total;
    const spent = isInherited ? undefined : spentSince(this.total, snapshot);
    this.total = snapshot.total ?? this.total;
    if (spent && draft.isCopy === undefined && this.copies.isCopiedTotal(snapshot.total, snapshot.time)) {
      draft.holdsCopiedTokens = true;
      return;
    }
    if (spent && isEmpty(spent)) draft.overflowed = true;
    else if (spent) draft.counted = addTokens(draft.counted, spent);
    if (snapshot.limits) draft.limits.set(snapshot.limits.limitId, snapshot.limits);
  }

  response(response: Response): void {
    if (this.isBeforeOwn(response)) return;
    const { threadId = this.meta.threadId, responseId: id, tokens } = response;
    const draft = this.current(response);
    if (!tokens || threadId !== this.meta.threadId || (id && draft.responseIds.has(id))) return;
    draft.responseIds.add(id);
    draft.recorded = addTokens(draft.recorded, tokens);
  }

  change(record: RolloutRecord): void {
    const { turn } = this.current(record);
    turn.files = [...new Set([...(turn.files ?? []), ...toChangedFiles(record.payload)])];
  }

  review(record: RolloutRecord): void {
    const draft = this.current(record);
    draft.turn.isReview = true;
    draft.hasReview = hasReviewOutput(record.payload);
  }

  /** A review ends under another id than it began with, so an end belongs to whichever turn is open. */
  end(record: RolloutRecord): void {
    const draft = this.current(record);
    const { turn } = draft;
    if (turn.hasEnded) return;
    const { duration_ms, last_agent_message } = record.payload;
    turn.hasEnded = true;
    turn.elapsedMs = asAmount(duration_ms) ?? turn.lastSeenAt - turn.startedAt;
    // Older versions store no error: there, a failed turn is one that ends without an answer.
    const hasSucceeded = typeof last_agent_message === 'string' || draft.hasReview || draft.recorded;
    const failure = toFailure(record.payload);
    if (record.kind === 'event_msg/turn_aborted') turn.outcome = 'user-cancelled';
    else if (failure) Object.assign(turn, failure);
    else turn.outcome = hasSucceeded ? 'ok' : 'tool-error';
    if (turn.outcome === 'tool-error' && draft.overflowed) turn.errorKind ??= 'context-overflow';
  }

  private isOwn({ turn, isCopy, holdsCopiedTokens, counted, recorded }: Draft): boolean {
    if (isCopy !== undefined) return !isCopy;
    return Boolean(recorded ?? counted) || !(holdsCopiedTokens || this.copies.isInFirstMoment(turn.startedAt));
  }

  finish(): ScannedTurn[] {
    return this.drafts
      .filter((draft) => this.isOwn(draft))
      .map(({ turn, recorded, counted, limits }) => {
        turn.tokens = recorded ?? counted;
        if (limits.size > 0) turn.quota = [...limits.values()].flatMap(toQuota);
        return turn;
      });
  }
}

type Step = (reader: TurnReader, record: RolloutRecord) => void;

const STEPS = new Map<string, Step>([
  ['event_msg/task_started', (reader, record) => reader.start(record)],
  ['turn_context', (reader, record) => reader.context(record)],
  ...PROMPTS.map((kind): [string, Step] => [kind, (reader, record) => reader.prompt(record)]),
  [SNAPSHOT, (reader, record) => reader.snapshot(toSnapshot(record))],
  [RESPONSE, (reader, record) => reader.response(toResponse(record))],
  ['event_msg/patch_apply_end', (reader, record) => reader.change(record)],
  ['event_msg/item_completed/FileChange', (reader, record) => reader.change(record)],
  ['event_msg/exited_review_mode', (reader, record) => reader.review(record)],
  ['event_msg/item_completed/ExitedReviewMode', (reader, record) => reader.review(record)],
  ['event_msg/task_complete', (reader, record) => reader.end(record)],
  ['event_msg/turn_aborted', (reader, record) => reader.end(record)],
]);
const KINDS = new Set(['session_meta', ...STEPS.keys()]);

/** The turns that a file's own thread ran. What it copied from a parent is left out. */
export function scanRollout(path: string, options: ScanOptions = {}): Scan {
  let reader: TurnReader | undefined;
  const visit = (record: RolloutRecord): undefined => {
    const step = STEPS.get(record.kind);
    if (!reader) {
      const meta = step ? undefined : toMeta(record);
      reader = meta && new TurnReader(meta, options);
    } else if (!reader.isBeforeOwn(record)) step?.(reader, record);
  };
  const skippedLines = forEachRecord(
    path,
    KINDS,
    visit,
    (kind, data, start, end) =>
      reader !== undefined && (reader.ignores(kind) || matchRequest(kind, data, start, end, reader)),
  );
  return { meta: reader?.meta, turns: reader?.finish() ?? [], lacksParent: reader?.copies.lacksParent, skippedLines };
}
