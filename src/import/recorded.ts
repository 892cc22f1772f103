// The record of requests, as far as one import needs it. Here each request is made to count once, however many files
// hold it and however often they are read.

import type { ModelRequest, RecordedRequest, Usage } from '../log/request.ts';
import { readRequests } from '../log/request-lines.ts';
import type { Tokens } from '../log/row.ts';
import { addTokens, NO_TOKENS, totalTokens } from '../log/row.ts';
import type { Span } from '../system/time.ts';
import { DAY_MS, MINUTE_MS, startOfUtcDay, utcDay } from '../system/time.ts';

type Owner = Pick<RecordedRequest, 'agent' | 'threadId' | 'turnId'>;

/** Two files can date one request a little apart, and so on either side of midnight. */
const SAME_REQUEST_MS = 10 * MINUTE_MS;

const WITHDRAWN: Usage = { ...NO_TOKENS, cacheWriteTokens: 0, cacheWrite1hTokens: 0 };

function tellsMore(seen: ModelRequest, known: ModelRequest): boolean {
  if (seen.source.contextId !== known.source.contextId) return false;
  // A subagent's own file has all its requests, where its parent's file shows only some and so numbers them too low.
  if (seen.seq !== known.seq) return seen.source.role !== 'main' && seen.seq > known.seq;
  const provedCompaction = seen.source.role === 'compaction' && known.source.role !== 'compaction';
  const namesSubagent = seen.source.subagent !== undefined && known.source.subagent === undefined;
  return provedCompaction || namesSubagent || seen.tools.length > known.tools.length;
}

/** What a second sighting of a request makes of it, or undefined if it adds nothing. It stays in its turn. */
function improved(known: RecordedRequest, seen: ModelRequest): RecordedRequest | undefined {
  const growth = totalTokens(seen.usage) - totalTokens(known.usage);
  const wasWithdrawn = totalTokens(known.usage) === 0;
  if (growth < 0 || wasWithdrawn) return undefined;
  if (tellsMore(seen, known)) return { ...known, ...seen, time: known.time };
  if (growth === 0) return undefined;
  // A response names its tier only once it is complete.
  return { ...known, usage: seen.usage, source: { ...known.source, serviceTier: seen.source.serviceTier } };
}

export class Recorded {
  /** By the start of the UTC day, then by id. */
  private readonly days = new Map<number, Map<string, RecordedRequest>>();
  private readonly changed = new Set<RecordedRequest>();

  /** How many requests are new. */
  added = 0;

  /** What must be appended to the record. */
  get news(): RecordedRequest[] {
    return [...this.changed];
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
    if (replaced) this.changed.delete(replaced);
    this.dayOf(request.time).set(request.id, request);
    this.changed.add(request);
  }

  /** Returns the request as it is now recorded, which may be in another turn. */
  add(seen: ModelRequest, owner: Owner): RecordedRequest | undefined {
    if (totalTokens(seen.usage) === 0) return undefined;
    const known = this.find(seen);
    const request = known ? improved(known, seen) : Object.assign(seen, owner);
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
