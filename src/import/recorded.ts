// Deduplicates requests. A sighting is one file's copy of a request, and the record is what `requests/` holds.
// An import first merges its own sightings, and only then reconciles them with the record, so that the result does not
// depend on what was imported earlier.

import { isDeepStrictEqual } from 'node:util';
import type { Bill } from '../log/bills.ts';
import type { ModelRequest, RecordedRequest, Usage } from '../log/request.ts';
import { readRequests, requestLines } from '../log/request-lines.ts';
import { addTokens, NO_TOKENS, type Tokens, totalTokens } from '../log/row.ts';
import { DAY_MS, MINUTE_MS, type Span, startOfUtcDay, utcDay } from '../system/time.ts';

export type Owner = Pick<RecordedRequest, 'agent' | 'threadId' | 'turnId'>;
type Reference = Pick<ModelRequest, 'id' | 'time'>;

/** How far a sighting is trusted over the record. */
export interface Standing {
  /**
   * `complete` if its own file was read from the start and goes on past it, `partial` if it may be cut off, and
   * `second-hand` if it is a copy in another file.
   */
  kind: 'complete' | 'partial' | 'second-hand';
  /** Whether it may move the request away from the turn that the record has it under. */
  mayLeave: (turnId: string) => boolean;
}

/** Two files can date one request a little apart, and so on either side of midnight. */
const SAME_REQUEST_MS = 10 * MINUTE_MS;

/** A tombstone: the record is append-only, so an entry with no tokens deletes a request. */
const WITHDRAWN: Usage = { ...NO_TOKENS, cacheWriteTokens: 0, cacheWrite1hTokens: 0 };

const tokensOf = ({ usage }: ModelRequest): number => totalTokens(usage);

/** Whether one sighting of a request has something that another in the same context lacks. */
function tellsMore(one: ModelRequest, other: ModelRequest): boolean {
  const provedCompaction = one.source.role === 'compaction' && other.source.role !== 'compaction';
  const namesSubagent = one.source.subagent !== undefined && other.source.subagent === undefined;
  return provedCompaction || namesSubagent || one.tools.length > other.tools.length;
}

/** A response's usage grows as it streams in, and it names its tier only once it is complete. */
function withLargerUsage(request: RecordedRequest, other: ModelRequest): RecordedRequest {
  if (tokensOf(other) <= tokensOf(request)) return request;
  const { usage, contextTokens, webSearches, source } = other;
  return {
    ...request,
    usage,
    contextTokens,
    webSearches,
    source: { ...request.source, serviceTier: source.serviceTier },
  };
}

const withOwner = (request: ModelRequest, { agent, threadId, turnId }: Owner): RecordedRequest => ({
  ...request,
  agent,
  threadId,
  turnId,
});

/** The first sighting stands, unless it is from a copy of the same file that was cut short. */
function merged(first: RecordedRequest, later: ModelRequest): RecordedRequest {
  const isSamePlace = later.source.contextId === first.source.contextId && later.seq === first.seq;
  const isFuller = isSamePlace && tellsMore(later, first) && !tellsMore(first, later);
  return isFuller
    ? withLargerUsage(withOwner({ ...later, time: first.time }, first), first)
    : withLargerUsage(first, later);
}

/** Reconciles a stored request with a new sighting of it. */
function revised(
  stored: RecordedRequest,
  seen: RecordedRequest,
  { kind, mayLeave }: Standing,
  contexts: Set<string>,
): RecordedRequest {
  if (tokensOf(stored) === 0) return seen;
  const isSameContext = seen.source.contextId === stored.source.contextId;
  // The file that it was recorded from is gone, so this one is taken for a copy.
  if (!isSameContext && !contexts.has(stored.source.contextId)) return withLargerUsage(stored, seen);
  const isRepeated = kind === 'second-hand' && isSameContext;
  const placed = mayLeave(stored.turnId) && !isRepeated ? seen : withOwner(seen, stored);
  if (seen.isEstimate && !stored.isEstimate) return { ...placed, usage: stored.usage, isEstimate: undefined };
  if (kind === 'complete') return placed;
  // A file that repeats only some of a context lacks what came before the request.
  const lacksPast = isRepeated && (seen.seq < stored.seq || seen.toolOutputBytes < stored.toolOutputBytes);
  // Codex writes a request's calls before its tokens, so stored calls that this sighting lacks were misread.
  const trusted = stored.agent === 'codex' ? { ...stored, tools: [] } : stored;
  const isLesser = isSameContext && (lacksPast || tellsMore(trusted, seen));
  return isLesser ? withLargerUsage(stored, seen) : withLargerUsage(placed, stored);
}

const isStoredAlike = (a: RecordedRequest, b: RecordedRequest): boolean =>
  isDeepStrictEqual(requestLines([a]), requestLines([b]));

export class Recorded {
  /** By the start of the UTC day, then by id. */
  private readonly days = new Map<number, Map<string, RecordedRequest>>();
  /** What this import has put in the record, each with the stored entry that it takes the place of. */
  private readonly revisions = new Map<RecordedRequest, RecordedRequest | undefined>();
  /** The stored entries that this import has seen again. */
  private readonly seenAgain = new Map<RecordedRequest, Standing>();

  /** How many requests are new. */
  added = 0;
  /** What this import found the agents to have charged. */
  readonly bills: Bill[] = [];

  /** What must be appended to the record. */
  get news(): RecordedRequest[] {
    const news: RecordedRequest[] = [];
    for (const [request, stored] of this.revisions) if (!stored || !isStoredAlike(request, stored)) news.push(request);
    return news;
  }

  /** The turns whose stored requests have changed their tokens or left, each with whether it has lost any tokens. */
  get revisedTurns(): Map<string, boolean> {
    const turns = new Map<string, boolean>();
    for (const [request, stored] of this.revisions) {
      if (!stored) continue;
      const growth = (request.turnId === stored.turnId ? tokensOf(request) : 0) - tokensOf(stored);
      if (growth !== 0) turns.set(stored.turnId, growth < 0 || turns.get(stored.turnId) === true);
    }
    return turns;
  }

  private dayOf(time: number): Map<string, RecordedRequest> {
    const start = startOfUtcDay(time);
    let day = this.days.get(start);
    if (!day) {
      day = readRequests(utcDay(start));
      this.days.set(start, day);
    }
    return day;
  }

  private entryOf({ id, time }: Reference): RecordedRequest | undefined {
    return this.dayOf(time - SAME_REQUEST_MS).get(id) ?? this.dayOf(time + SAME_REQUEST_MS).get(id);
  }

  /** Undefined for one that was withdrawn. */
  find(request: Reference): RecordedRequest | undefined {
    const entry = this.entryOf(request);
    return entry && tokensOf(entry) > 0 ? entry : undefined;
  }

  private put(request: RecordedRequest, replaced?: RecordedRequest): void {
    const stored = replaced && this.revisions.has(replaced) ? this.revisions.get(replaced) : replaced;
    if (replaced) this.revisions.delete(replaced);
    this.dayOf(request.time).set(request.id, request);
    this.revisions.set(request, stored);
  }

  /** Takes the sightings of an import, the most trusted first. */
  add(seen: ModelRequest, owner: Owner, standing: Standing): void {
    if (tokensOf(seen) === 0) return;
    const known = this.entryOf(seen);
    if (!known) {
      this.added++;
      this.put(Object.assign(seen, owner));
    } else if (this.revisions.has(known)) {
      const request = merged(known, seen);
      if (request !== known) this.put(request, known);
    } else {
      // An entry replaces only one in the same day's file.
      const { time } = startOfUtcDay(seen.time) === startOfUtcDay(known.time) ? seen : known;
      this.seenAgain.set(known, standing);
      this.put({ ...seen, ...owner, time }, known);
    }
  }

  /** Overwrites a request unconditionally. An entry with no tokens withdraws it. */
  restate(request: RecordedRequest): void {
    const known = this.entryOf(request);
    if (!known && tokensOf(request) === 0) return;
    if (!known) this.added++;
    this.put(request, known);
  }

  /** Takes back a request that proved to be a copy, unless this import has also seen it as a request. */
  withdraw(copy: Reference): void {
    const known = this.find(copy);
    if (known && !this.revisions.has(known)) this.put({ ...known, usage: WITHDRAWN }, known);
  }

  /** Reconciles the sightings with the stored entries. `contexts` are those that were read from their start. */
  reconcile(contexts: Set<string>): void {
    for (const [stored, standing] of this.seenAgain) {
      const seen = this.entryOf(stored) as RecordedRequest;
      this.put(revised(stored, seen, standing, contexts), seen);
    }
  }

  /** The requests of the UTC days that these spans touch. */
  around(spans: Span[]): RecordedRequest[] {
    const days = new Set<Map<string, RecordedRequest>>();
    for (const { from, to } of spans) {
      for (let day = startOfUtcDay(from); day <= to; day += DAY_MS) days.add(this.dayOf(day));
    }
    return [...days].flatMap((day) => [...day.values()]);
  }

  /** Moves the requests of these spans to the owner that their turn now has, and returns each turn's tokens. */
  tokensByTurn(spans: Span[], owners: Map<string, Omit<Owner, 'agent'>>): Map<string, Tokens> {
    for (const { from, to } of spans) for (let day = startOfUtcDay(from); day <= to; day += DAY_MS) this.dayOf(day);
    const sums = new Map<string, Tokens>();
    for (const day of this.days.values()) {
      for (const request of day.values()) {
        if (tokensOf(request) === 0) continue;
        const { threadId, turnId } = owners.get(request.turnId) ?? request;
        const hasMoved = turnId !== request.turnId || threadId !== request.threadId;
        if (hasMoved) this.put({ ...request, threadId, turnId }, request);
        sums.set(turnId, addTokens(sums.get(turnId) ?? NO_TOKENS, request.usage));
      }
    }
    return sums;
  }
}
