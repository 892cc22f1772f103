// Replays one conversation. Each request keeps its real growth, output and cache misses, unless a fix changes them.
//
// The replay carries one number from request to request: `offset`, by which the replayed context is larger than the real
// one. Take real requests of 100k to 130k tokens, a limit of 105k, and a compaction that leaves 50k:
//
//   real   offset  replayed
//   100k        0      100k
//   110k        0      110k   past the limit, so the next request compacts first
//   120k     -70k       50k   it also pays for the summary, for a fresh context, and for reading again
//   130k     -70k       60k   the same growth on a smaller context, which is the saving
//
// Backwards it is the mirror image: a compaction that the new limit caused is taken out, and the offset is positive.
// `replayRequest` has the steps for one request.
import { isCacheCold } from '../../log/request.ts';
import { CACHE_MS, CALL_TOKENS, LONGEST_WAIT_MS, MAX_REREAD_REQUESTS, SUMMARY_TOKENS } from './assumptions.ts';
import { isCleared, isNearLimit, lacksSummary, ownLimitOf, usualGrowthOf } from './compactions.ts';
import { type AllFixes, withDefaults } from './fixes.ts';
import { Meter } from './meter.ts';
import { changeOutputs, NO_CHANGE } from './outputs.ts';
import { droppedPolls, POLL, restoredPolls } from './polls.ts';
import {
  compactedTokens,
  followsSettings,
  hasFlag,
  IS,
  modelAt,
  type RecordedContext,
  type Recording,
} from './recording.ts';

/** What one conversation comes to. */
export interface ContextBill {
  usd: number;
  tokens: number;
  /** The requests that a fix drops, compacts before, or finds a warm cache for. */
  changed: number;
  /** How many more compactions and cut outputs there are than in the recording. Negative if fewer. */
  compactions: number;
  cuts: number;
}

/** Assumed: a compaction from this share of the agent's own limit was not the user's choice. */
const FULL_SHARE = 0.95;

/** A real request, against the one before it. */
interface Step {
  /** `place` is its index in its context, and `at` its index in the recording's columns. */
  place: number;
  at: number;
  /** After a real compaction the replayed context `restarts` too, or `carries-on` if that compaction is taken out. */
  kind: 'first' | 'continues' | 'restarts' | 'carries-on';
  idleMs: number;
  realCached: number;
  /** The real request missed the cache. */
  wasCold: boolean;
  /** The replayed size of the request before. */
  lastReplayed: number;
  growth: number;
}

/** What the fixes make of a step's growth. */
interface Growth {
  /** Tokens more than really entered the context, or fewer if negative. */
  added: number;
  /**
   * For a replay backwards: the part of the real growth that was rereading or refetching because of the new setting.
   */
  extraWork: number;
  outputs: ReturnType<typeof changeOutputs>;
}

class ContextReplay {
  readonly meter: Meter;
  readonly counts = { changed: 0, compactions: 0, cuts: 0 };
  /** The part of the offset that no compaction removes. */
  private readonly startOffset: number;
  private readonly ownLimit: number;
  private readonly droppedPolls: Set<number>;
  private knownGrowth: number | undefined;
  private offset: number;

  // Of the real request in hand, and the one before it.
  private size = 0;
  private lastSize = 0;
  private last: number;
  /** The size of a summary's request between the two. It shows the growth that led to the compaction. */
  private summedUpSize = 0;
  private realCacheMs: number;

  /** What entered the context with requests that were dropped. The next request pays for it. */
  private unpaid = 0;
  private waitBegan = -Infinity;
  /** What is left of the rereading after a compaction that was taken out. */
  private rereadTokens = 0;
  private rereadRequests = 0;
  private followsRefetch = false;

  constructor(
    private readonly recording: Recording,
    private readonly context: RecordedContext,
    private readonly fixes: AllFixes,
  ) {
    this.meter = new Meter(recording, context, fixes);
    this.last = context.requests[0] ?? 0;
    this.startOffset = this.changedStart(recording.columns.input[this.last] ?? 0);
    this.offset = this.startOffset;
    this.ownLimit = ownLimitOf(recording, context);
    this.realCacheMs = recording.agent === 'claude' ? CACHE_MS.short : CACHE_MS.long;
    this.droppedPolls = droppedPolls(recording.columns, context.requests, fixes);
  }

  /** The offset at the first request: what the fixes add to the starting context, or if negative take from it. */
  private changedStart(size: number): number {
    const { role, isFresh, threadId, headTokens } = this.context;
    if (role === 'forked-subagent' && this.fixes.briefsSubagents)
      return Math.min(0, compactedTokens(this.recording, headTokens) + this.fixes.rereadTokens - size);
    if (role !== 'main' || !isFresh) return 0;
    const removed = (this.fixes.startsSmallerBy?.get(threadId) ?? 0) - (this.fixes.promptTokens ?? 0);
    return -Math.min(removed * this.fixes.sizeFactor, size);
  }

  private usualGrowth(): number {
    this.knownGrowth ??= usualGrowthOf(this.recording, this.context);
    return this.knownGrowth;
  }

  /** Pays for a summary, and for reading again in requests of the usual growth. Returns the size that is left. */
  private compact(size: number, fresh: number): number {
    const { rereadTokens } = this.fixes;
    const compacted = compactedTokens(this.recording, this.context.headTokens + Math.min(this.startOffset, 0));
    this.meter.pay(size, fresh, SUMMARY_TOKENS[this.recording.agent]);
    const requests = Math.min(MAX_REREAD_REQUESTS, rereadTokens / this.usualGrowth());
    this.meter.pay(compacted + rereadTokens / 2, 0, CALL_TOKENS, requests);
    this.counts.compactions++;
    return compacted + rereadTokens;
  }

  private isOverLimit(lastReplayed: number): boolean {
    // The real requests obeyed the agent's own limit already, so it matters only once the context is larger than theirs.
    return lastReplayed > Math.min(this.fixes.compactAt, this.offset > this.startOffset ? this.ownLimit : Infinity);
  }

  /**
   * Whether the replay takes out a real compaction: the limit in `without` caused it, or the replayed limit comes
   * first.
   */
  private undoesCompaction(): boolean {
    const { without, smallModels, compactAt } = this.fixes;
    if (this.lastSize > Math.max(compactAt, this.ownLimit * FULL_SHARE)) return true;
    return (
      isNearLimit(this.lastSize, without.compactAt) && !smallModels?.includes(modelAt(this.recording, this.last).model)
    );
  }

  /** Whether a poll would not have been made: the hook or a setting spares it, or the model is taken to wait long. */
  private dropsPoll(place: number, at: number): boolean {
    const { time, poll } = this.recording.columns;
    if (poll[at] === POLL.none) {
      this.waitBegan = -Infinity;
      return false;
    }
    const answeredAt = time[this.context.requests[place + 1] ?? at] ?? 0;
    const isCovered = this.fixes.waitsLong && answeredAt - this.waitBegan <= LONGEST_WAIT_MS;
    if (isCovered || this.droppedPolls.has(place)) return true;
    this.waitBegan = time[at] ?? 0;
    return false;
  }

  /** For a replay backwards: the part of this growth that was rereading, or refetching a cut output. */
  private extraWorkIn(growth: number): number {
    if (this.followsRefetch) return growth;
    const reread = Math.min(growth, this.rereadTokens);
    this.rereadTokens -= reread;
    return reread;
  }

  /** A real compaction stays, on the replayed context, unless it is taken out. */
  private replaySummary(at: number): void {
    this.summedUpSize = this.size;
    if (this.undoesCompaction()) return;
    const { cached, output } = this.recording.columns;
    const size = Math.max(0, this.size + this.offset);
    this.meter.pay(size, Math.min(size, this.size - (cached[at] ?? 0)), output[at] ?? 0);
  }

  /** Moves the offset past a real compaction. Returns the growth to take for this request if it is taken out. */
  private followCompaction(): number | undefined {
    const lastReplayed = this.lastSize + this.offset;
    if (!this.undoesCompaction()) {
      // What the agent really removed includes what the replay had removed already.
      this.offset = Math.min(this.startOffset, Math.max(lastReplayed - this.size, this.offset));
      this.rereadTokens = 0;
      return undefined;
    }
    const growth = this.summedUpSize > this.lastSize ? this.summedUpSize - this.lastSize : this.usualGrowth();
    this.offset = lastReplayed + growth - this.size;
    this.rereadTokens = this.fixes.rereadTokens;
    this.rereadRequests = MAX_REREAD_REQUESTS;
    this.counts.compactions--;
    return growth;
  }

  /** Step 1: how the real request stands to the one before it. */
  private stepTo(place: number, at: number): Step {
    const { cached, time } = this.recording.columns;
    const realCached = cached[at] ?? 0;
    const lastReplayed = this.lastSize + this.offset;
    const wasCleared = this.lastSize > 0 && isCleared(this.recording, at, this.lastSize);
    const hiddenGrowth = wasCleared ? this.followCompaction() : undefined;
    const afterClearing = hiddenGrowth === undefined ? 'restarts' : 'carries-on';
    const kind = this.lastSize === 0 ? 'first' : wasCleared ? afterClearing : 'continues';
    return {
      place,
      at,
      kind,
      idleMs: (time[at] ?? 0) - (time[this.last] ?? 0),
      realCached,
      wasCold: kind === 'continues' && isCacheCold(realCached, this.lastSize),
      lastReplayed,
      growth: hiddenGrowth ?? Math.max(0, this.size - this.lastSize),
    };
  }

  /** The part of the context that every request begins with. No fix removes it, and it stays cached. */
  private head(): number {
    return Math.min(this.context.headTokens + Math.min(this.startOffset, 0), this.size);
  }

  /** Step 2: moves the offset by what enters the context under the fixes, against what really did. */
  private grow({ at, kind, growth, realCached }: Step): Growth {
    const { firstOutput } = this.recording.columns;
    const extraWork = kind === 'continues' ? this.extraWorkIn(growth) : 0;
    const hasOutputs = kind === 'continues' && extraWork === 0 && firstOutput[at] !== firstOutput[at + 1];
    const outputs = hasOutputs ? changeOutputs(this.recording, at, this.fixes) : NO_CHANGE;
    const added = Math.max(outputs.tokens - extraWork, -growth, realCached - this.size);
    this.offset = Math.max(this.offset + added, Math.min(this.head() - this.size, this.startOffset));
    this.counts.cuts += outputs.cuts;
    return { added, extraWork, outputs };
  }

  /** Step 3: whether the request would not have been made, as it only read again, fetched again or polled. */
  private drops({ place, at, growth }: Step, { extraWork, outputs }: Growth): boolean {
    const { without } = this.fixes;
    const isReread = !this.followsRefetch && extraWork === growth && extraWork > 0 && this.rereadRequests-- > 0;
    const isCapTakenOut = (without.outputCap ?? without.readCap ?? 0) > 0;
    this.followsRefetch = hasFlag(this.recording.columns, at, IS.refetch) && isCapTakenOut && !outputs.staysCut;
    return isReread || this.followsRefetch || this.dropsPoll(place, at);
  }

  private outlastsCache({ idleMs }: Step): boolean {
    return idleMs > (this.meter.cacheMs ?? this.realCacheMs);
  }

  /** Whether a real cache miss becomes a hit, because the cache lasts longer or the model stays the same. */
  private sparesMiss(step: Step): boolean {
    if (!step.wasCold || this.outlastsCache(step)) return false;
    const isSameModel = modelAt(this.recording, step.at).model === modelAt(this.recording, this.last).model;
    return isSameModel ? step.idleMs > this.realCacheMs : !!this.meter.keptModel;
  }

  /** Step 4: how much of a replayed context of this size the cache does not have. */
  private uncachedOf(size: number, step: Step, { added }: Growth): number {
    const { kind, wasCold, realCached, growth } = step;
    const isSpared = this.sparesMiss(step);
    const isShorter = (this.meter.cacheMs ?? Infinity) < this.realCacheMs;
    const expires = kind !== 'first' && this.outlastsCache(step) && (kind === 'carries-on' || isShorter);
    let fresh = this.size - realCached + added + this.unpaid;
    if (kind === 'first')
      fresh = this.context.role === 'main' || this.offset === 0 ? (fresh * size) / (this.size || 1) : size;
    else if ((wasCold && !isSpared) || expires) fresh = wasCold ? fresh + Math.max(0, this.offset - added) : size;
    else if (isSpared || kind === 'carries-on') fresh = Math.min(fresh, growth + added + this.unpaid);
    const cachedHead = kind === 'first' || expires ? 0 : Math.min(realCached, this.head(), size);
    return Math.max(0, Math.min(fresh, size - cachedHead));
  }

  /** Step 5: pays for the requests that would have been added: follow-ups of cut outputs, and polls for a long wait. */
  private payAddedRequests(size: number, { place, at }: Step, { outputs }: Growth): void {
    const polls = restoredPolls(this.recording.columns, at, this.context.requests[place + 1], this.fixes);
    if (outputs.followUps || polls) this.meter.pay(size, 0, CALL_TOKENS, outputs.followUps + polls);
  }

  /** Step 6: pays for a compaction if one is due, and returns the size that it leaves. */
  private compactIfDue(size: number, fresh: number, step: Step): number | undefined {
    const { compactsBeforeBreaks, rereadTokens } = this.fixes;
    const isOverLimit =
      (step.kind === 'continues' || step.kind === 'carries-on') && this.isOverLimit(step.lastReplayed);
    const isAfterBreak =
      compactsBeforeBreaks && this.context.role === 'main' && step.wasCold && this.outlastsCache(step);
    const isEarly = isAfterBreak && fresh > 2 * (compactedTokens(this.recording, this.head()) + rereadTokens);
    if (!isOverLimit && !isEarly) return undefined;
    // One before a break still finds the cache warm. Only a limit is credited with the smaller context afterwards.
    const left = this.compact(size, isEarly ? 0 : fresh);
    if (isOverLimit) this.offset = left - this.size;
    return left;
  }

  private replayRequest(place: number, at: number): void {
    const step = this.stepTo(place, at);
    const growth = this.grow(step);
    if (this.drops(step, growth)) {
      this.unpaid += Math.min(step.growth, this.size - step.realCached) + growth.added;
      this.counts.changed++;
      return;
    }
    const size = Math.max(0, this.size + this.offset);
    const fresh = this.uncachedOf(size, step, growth);
    this.unpaid = 0;
    this.payAddedRequests(size, step, growth);
    const compacted = this.compactIfDue(size, fresh, step);
    this.meter.pay(compacted ?? size, compacted ?? fresh, this.recording.columns.output[at] ?? 0);
    if (compacted || this.sparesMiss(step)) this.counts.changed++;
  }

  /** Most requests only add to a warm context. The steps would change nothing for those, and take most of the time. */
  private onlyGrows(at: number): boolean {
    const { flags, poll, firstOutput, cached, time } = this.recording.columns;
    const { size, lastSize } = this;
    const isPlain = flags[at] === 0 && poll[at] === POLL.none && firstOutput[at] === firstOutput[at + 1];
    const isWarm =
      !isCacheCold(cached[at] ?? 0, lastSize) && (time[at] ?? 0) - (time[this.last] ?? 0) <= CACHE_MS.short;
    const isSettled = this.unpaid === 0 && this.rereadTokens === 0 && !this.followsRefetch && this.waitBegan < 0;
    return (
      isPlain && isWarm && isSettled && lastSize > 0 && size >= lastSize && !this.isOverLimit(lastSize + this.offset)
    );
  }

  private payForGrowth(at: number): void {
    const { cached, output } = this.recording.columns;
    const size = Math.max(0, this.size + this.offset);
    const cachedHead = Math.min(cached[at] ?? 0, this.head(), size);
    this.meter.pay(size, Math.min(this.size - (cached[at] ?? 0), size - cachedHead), output[at] ?? 0);
  }

  replay(place: number, at: number): void {
    const { recording, fixes } = this;
    const { agent, columns } = recording;
    this.meter.follow(at);
    this.size = columns.input[at] ?? 0;
    if (hasFlag(columns, at, IS.summary)) {
      this.replaySummary(at);
      return;
    }
    if (
      fixes.billsSummaries &&
      lacksSummary(recording, this.context.requests[place - 1], at) &&
      !this.undoesCompaction()
    )
      this.meter.pay(this.lastSize + this.offset, 0, SUMMARY_TOKENS[agent]);
    if (this.onlyGrows(at)) this.payForGrowth(at);
    else this.replayRequest(place, at);
    this.lastSize = this.size;
    this.last = at;
    this.summedUpSize = 0;
    // Claude Code's history says with each write how long the cache lasts.
    if (agent === 'claude' && columns.written[at])
      this.realCacheMs = columns.written1h[at] ? CACHE_MS.long : CACHE_MS.short;
  }
}

/** `onCost` hears of each request's time and cost. */
export function replayContext(
  recording: Recording,
  context: RecordedContext,
  fixes: AllFixes,
  onCost: (time: number, usd: number) => void,
): ContextBill {
  const { requests, role } = context;
  if (role === 'approval-review' && fixes.asksUser)
    return { usd: 0, tokens: 0, changed: requests.length, compactions: 0, cuts: 0 };
  const replay = new ContextReplay(recording, context, followsSettings(context) ? fixes : withDefaults({}));
  const { meter, counts } = replay;
  for (let place = 0; place < requests.length; place++) {
    const at = requests[place] ?? 0;
    const before = meter.usd;
    replay.replay(place, at);
    onCost(recording.columns.time[at] ?? 0, meter.usd - before);
  }
  return { usd: meter.usd, tokens: meter.tokens, ...counts };
}
