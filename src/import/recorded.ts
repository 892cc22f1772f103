// The record of requests, as far as one import needs it. Here each request is made to count once, however many files
// hold it and however often they are read.

import { isDeepStrictEqual } from 'node:util';
import type { ModelRequest, RecordedRequest, Usage } from '../log/request.ts';
import { readRequests, requestLines } from '../log/request-lines.ts';
import type { Tokens } from '../log/row.ts';
import { addTokens, NO_TOKENS, totalTokens } from '../log/row.ts';
import type { Span } from '../system/time.ts';
import { DAY_MS, MINUTE_MS, startOfUtcDay, utcDay } from '../system/time.ts';

type Owner = Pick<RecordedRequest, 'agent' | 'threadId' | 'turnId'>;

/** Two files can date one request a little apart, and so on either side of midnight. */
const SAME_REQUEST_MS = 10 * MINUTE_MS;

const WITHDRAWN: Usage = { ...NO_TOKENS, cacheWriteTokens: 0, cacheWrite1hTokens: 0 };

/** Whether one sighting of a request has something that the other lacks. */
function tellsMore(one: ModelRequest, other: ModelRequest): boolean {
  const growth = totalTokens(one.usage) - totalTokens(other.usage);
  if (growth !== 0) return growth > 0;
  // A file that shows only some of a context's requests numbers them too low.
  if (one.seq !== other.seq) return one.seq > other.seq;
  const provedCompaction = one.source.role === 'compaction' && other.source.role !== 'compaction';
  const namesSubagent = one.source.subagent !== undefined && other.source.subagent === undefined;
  return provedCompaction || namesSubagent || one.tools.length > other.tools.length;
}

/** How far a sighting can be trusted over the record. */
export type Standing =
  /** The request's own file was read from its start to past the request's end. It replaces the record. */
  | 'complete'
  /** Its own file ends with it, and may be a copy that was cut short. It replaces a record that tells no more. */
  | 'last'
  /** Another file shows it, or its own shows it again. It replaces only a record that tells less. */
  | 'partial';

function replaces(seen: ModelRequest, known: ModelRequest, standing: Standing): boolean {
  if (seen.source.contextId !== known.source.contextId || seen.seq < known.seq) return false;
  if (standing === 'partial') return tellsMore(seen, known);
  return standing === 'complete' || !tellsMore(known, seen);
}

/** What a further sighting of a request makes of it, or undefined if it adds nothing. It stays in its turn. */
function revised(known: RecordedRequest, seen: ModelRequest, standing: Standing): RecordedRequest | undefined {
  const { agent, threadId, turnId, time, source, usage } = known;
  if (totalTokens(usage) === 0) return undefined;
  // Codex writes a request's calls before its tokens, so a record with more of them has some that never were.
  const trusted = agent === 'codex' && standing === 'last' ? { ...known, tools: [] } : known;
  if (replaces(seen, trusted, standing)) return { ...seen, agent, threadId, turnId, time };
  if (totalTokens(seen.usage) <= totalTokens(usage)) return undefined;
  // A response names its tier only once it is complete.
  return { ...known, usage: seen.usage, source: { ...source, serviceTier: seen.source.serviceTier } };
}

const isStoredAlike = (a: RecordedRequest, b: RecordedRequest): boolean =>
  isDeepStrictEqual(requestLines([a]), requestLines([b]));

export class Recorded {
  /** By the start of the UTC day, then by id. */
  private readonly days = new Map<number, Map<string, RecordedRequest>>();
  /** What this import has put in the record, each with the stored entry that it takes the place of. */
  private readonly revisions = new Map<RecordedRequest, RecordedRequest | undefined>();

  /** How many requests are new. */
  added = 0;

  /** What must be appended to the record. */
  get news(): RecordedRequest[] {
    const news: RecordedRequest[] = [];
    for (const [request, stored] of this.revisions) if (!stored || !isStoredAlike(request, stored)) news.push(request);
    return news;
  }

  /** The turns that this import has taken tokens from. */
  get reducedTurns(): Set<string> {
    const turnIds = new Set<string>();
    for (const [{ usage }, stored] of this.revisions) {
      if (stored && totalTokens(usage) < totalTokens(stored.usage)) turnIds.add(stored.turnId);
    }
    return turnIds;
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

  find({ id, time }: Pick<ModelRequest, 'id' | 'time'>): RecordedRequest | undefined {
    return this.dayOf(time - SAME_REQUEST_MS).get(id) ?? this.dayOf(time + SAME_REQUEST_MS).get(id);
  }

  private put(request: RecordedRequest, replaced?: RecordedRequest): void {
    const stored = replaced && this.revisions.has(replaced) ? this.revisions.get(replaced) : replaced;
    if (replaced) this.revisions.delete(replaced);
    this.dayOf(request.time).set(request.id, request);
    this.revisions.set(request, stored);
  }

  /** Returns the request as it is now recorded, which may be in another turn. */
  add(seen: ModelRequest, owner: Owner, standing: Standing): RecordedRequest | undefined {
    if (totalTokens(seen.usage) === 0) return undefined;
    const known = this.find(seen);
    // Of two files that have the same standing, the first to be read is kept, so the outcome is the same every time.
    const isSettled = known !== undefined && this.revisions.has(known);
    const request = known ? revised(known, seen, isSettled ? 'partial' : standing) : Object.assign(seen, owner);
    if (!known) this.added++;
    if (request) this.put(request, known);
    return request ?? known;
  }

  /** Takes back a request that proved to be a copy, for good. */
  withdraw(copy: Pick<ModelRequest, 'id' | 'time'>): void {
    const known = this.find(copy);
    if (known && totalTokens(known.usage) > 0) this.put({ ...known, usage: WITHDRAWN }, known);
  }

  /** The tokens of the turns that ran in these spans, by turn id. */
  tokensByTurn(spans: Span[]): Map<string, Tokens> {
    for (const { from, to } of spans) for (let day = startOfUtcDay(from); day <= to; day += DAY_MS) this.dayOf(day);
    const sums = new Map<string, Tokens>();
    for (const day of this.days.values()) {
      for (const { turnId, usage } of day.values()) {
        if (totalTokens(usage) > 0) sums.set(turnId, addTokens(sums.get(turnId) ?? NO_TOKENS, usage));
      }
    }
    return sums;
  }
}
