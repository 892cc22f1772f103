// Where a conversation's cost went, request by request.

import { isCacheCold, type Role } from '../../log/request.ts';
import { BYTES_PER_TOKEN } from '../../rules/replay/assumptions.ts';
import { groupBy } from '../../system/groups.ts';
import type { Database } from '../tables/database.ts';

const MAX_POINTS = 120;
/** What subtracting equal sums can leave. */
export const ROUNDING_USD = 1e-12;

export type Cause =
  | 'polling'
  | 'cold-cache'
  | 'subagents'
  | 'approval-reviews'
  | 'compaction'
  | 'side'
  | 'startup-context'
  | 'tool-output'
  | 'conversation'
  | 'output';

/** One request of the thread's own conversation, or in a long thread several in a row. */
export interface CoursePoint {
  /** The number of its last request, from 1. */
  request: number;
  contextTokens: number;
  /** The thread's cost so far, with that of its subagents. */
  spent: number;
  compactions: number;
  coldCaches: number;
  polls: number;
}

export interface Spending {
  /** The largest first. No cost counts twice, so the shares add up to 1. */
  causes: { cause: Cause; share: number; requests: number }[];
  peakContextTokens: number;
  course: CoursePoint[];
}

export interface Request {
  role: Role;
  contextTokens: number;
  cachedTokens: number;
  toolOutputBytes: number;
  startsContext: boolean;
  afterCompaction: boolean;
  isPoll: boolean;
  inputTokens: number;
  outputTokens: number;
  usd: number;
  cachedUsd: number;
  outputUsd: number;
}

/** The SQL columns of a `Request`, over priced requests. */
export const REQUEST_FIGURES = `role, contextTokens::DOUBLE AS contextTokens, least(cachedInputTokens, contextTokens)::DOUBLE AS cachedTokens,
  coalesce(toolOutputBytes, 0)::DOUBLE AS toolOutputBytes, startsContext, afterCompaction, polled IS NOT NULL AS isPoll,
  inputTokens::DOUBLE AS inputTokens, outputTokens::DOUBLE AS outputTokens, costUsd AS usd,
  least(cachedInputTokens, contextTokens) * cachedInputRate AS cachedUsd, outputTokens * outputRate AS outputUsd`;

/** Tells a thread's conversations apart. The thread's own goes on when Codex begins another file for it. */
export const CONVERSATION = `CASE WHEN role <> 'main' THEN contextId END`;

/** Takes a part of a request's cost. Tool output comes with its source, where that is known. */
export type Charge<Source> = (cause: Cause, usd: number, tokens: number, source?: Source) => void;

/** Requests in these roles are charged whole. */
export const CAUSE_OF_ROLE: Partial<Record<Role, Cause>> = {
  'approval-review': 'approval-reviews',
  compaction: 'compaction',
  advisor: 'subagents',
  side: 'side',
};

/** What a conversation holds, in tokens. A `Source` is whatever the caller tells tool outputs apart by. */
export class Conversation<Source = never> {
  private size = 0;
  private startup = 0;
  private toolOutput = 0;
  /** The tool output that the latest request was the first to send, and that which it sent again. */
  private fresh: [Source | undefined, number][] = [];
  private readonly carried = new Map<Source | undefined, number>();
  private freshTokens = 0;
  isCold = false;

  /** The request's new tool output is divided among `sources` by their sizes. */
  advance(request: Request, sources: [Source, size: number][] = []): void {
    const { contextTokens: size, cachedTokens, toolOutputBytes, startsContext, afterCompaction } = request;
    const isNew = startsContext || afterCompaction;
    this.isCold = !isNew && isCacheCold(cachedTokens, Math.min(this.size, size));
    this.startup = startsContext ? size : Math.min(this.startup, size);
    // The history can hold more of an output than the model was sent.
    const growth = isNew ? 0 : Math.max(0, size - this.size);
    this.freshTokens = Math.min(toolOutputBytes / BYTES_PER_TOKEN, growth, size - this.startup);
    const kept = isNew ? 0 : Math.min(this.toolOutput, size - this.startup - this.freshTokens);

    const { carried } = this;
    for (const [source, tokens] of this.fresh) carried.set(source, (carried.get(source) ?? 0) + tokens);
    if (kept === 0) carried.clear();
    if (kept < this.toolOutput)
      for (const [source, tokens] of carried) carried.set(source, (tokens * kept) / this.toolOutput);
    const whole = sources.reduce((sum, [, part]) => sum + part, 0);
    this.fresh = whole
      ? sources.map(([source, part]) => [source, (this.freshTokens * part) / whole])
      : [[undefined, this.freshTokens]];
    this.toolOutput = kept + this.freshTokens;
    this.size = size;
  }

  /**
   * Divides the latest request's cost and tokens. A cache holds the beginning of a context, so the start-up part is the
   * first to be cheap and new output the last.
   */
  split(request: Request, charge: Charge<Source>): void {
    const { cachedTokens: cached, inputTokens, outputTokens, usd, cachedUsd, outputUsd, isPoll } = request;
    const { size, startup, freshTokens } = this;
    const inputUsd = usd - outputUsd;
    charge(isPoll ? 'polling' : 'output', outputUsd, outputTokens);
    if (isPoll || this.isCold) {
      charge(isPoll ? 'polling' : 'cold-cache', inputUsd, inputTokens);
      return;
    }
    const costOfFirst = (tokens: number): number =>
      tokens <= cached
        ? (cachedUsd * tokens) / (cached || 1)
        : cachedUsd + ((inputUsd - cachedUsd) * (tokens - cached)) / (size - cached);
    const [startupUsd, olderUsd] = [costOfFirst(startup), costOfFirst(size - freshTokens)];
    const freshRate = freshTokens && (inputUsd - olderUsd) / freshTokens;
    const carriedRate = (olderUsd - startupUsd) / (size - freshTokens - startup || 1);
    // Consulting the advisor bills a context twice.
    const billed = inputTokens / (size || 1);
    charge('startup-context', startupUsd, startup * billed);
    for (const [source, tokens] of this.carried) charge('tool-output', tokens * carriedRate, tokens * billed, source);
    for (const [source, tokens] of this.fresh)
      if (tokens > 0) charge('tool-output', tokens * freshRate, tokens * billed, source);
    const toolUsd = freshTokens * freshRate + (this.toolOutput - freshTokens) * carriedRate;
    const rest = inputTokens - (startup + this.toolOutput) * billed;
    charge('conversation', inputUsd - startupUsd - toolUsd, rest);
  }
}

function thinned(points: CoursePoint[], maxPoints: number): CoursePoint[] {
  const step = Math.ceil(points.length / maxPoints);
  const merge = (earlier: CoursePoint, later: CoursePoint): CoursePoint => ({
    ...later,
    contextTokens: Math.max(earlier.contextTokens, later.contextTokens),
    compactions: earlier.compactions + later.compactions,
    coldCaches: earlier.coldCaches + later.coldCaches,
    polls: earlier.polls + later.polls,
  });
  return Array.from({ length: Math.ceil(points.length / (step || 1)) }, (_, index) =>
    points.slice(index * step, (index + 1) * step).reduce(merge),
  );
}

export function spendingIn(requests: Request[], maxPoints = MAX_POINTS): Spending | null {
  // A review does all its work in a worker, which is then the conversation to follow.
  const ownRole = requests.some(({ role }) => role === 'main') ? 'main' : requests[0]?.role;
  const sums = new Map<Cause, { amount: number; requests: number }>();
  const conversation = new Conversation();
  const points: CoursePoint[] = [];
  let spent = 0;
  for (const request of requests) {
    spent += request.usd;
    const parts = new Map<Cause, number>();
    if (request.role === ownRole) {
      conversation.advance(request);
      conversation.split(request, (cause, usd) => parts.set(cause, (parts.get(cause) ?? 0) + usd));
      points.push({
        request: points.length + 1,
        contextTokens: request.contextTokens,
        spent,
        compactions: Number(request.afterCompaction),
        coldCaches: Number(conversation.isCold),
        polls: Number(request.isPoll),
      });
    } else parts.set(CAUSE_OF_ROLE[request.role] ?? 'subagents', request.usd);
    const last = points.at(-1);
    if (last) last.spent = spent;
    for (const [cause, amount] of parts) {
      const sum = sums.get(cause) ?? { amount: 0, requests: 0 };
      if (amount > ROUNDING_USD) sums.set(cause, { amount: sum.amount + amount, requests: sum.requests + 1 });
    }
  }
  if (spent === 0) return null;
  const causes = [...sums].map(([cause, { amount, requests }]) => ({ cause, share: amount / spent, requests }));
  const course = thinned(points, maxPoints);
  const peakContextTokens = Math.max(...course.map(({ contextTokens }) => contextTokens));
  return { causes: causes.sort((a, b) => b.share - a.share), peakContextTokens, course };
}

/** `table` has priced requests. A thread with none is left out. */
export async function spendingOfEach(
  sql: Database['sql'],
  table: string,
  threadIds: string[],
  maxPoints?: number,
): Promise<Map<string, Spending | null>> {
  const requests = await sql<Request & { threadId: string }>(
    `SELECT threadId, ${REQUEST_FIGURES} FROM ${table} WHERE threadId IN (SELECT unnest($ids::JSON::VARCHAR[])) ORDER BY ts, seq`,
    { ids: JSON.stringify(threadIds) },
  );
  const threads = [...groupBy(requests, ({ threadId }) => threadId)];
  return new Map(threads.map(([threadId, own]) => [threadId, spendingIn(own, maxPoints)]));
}
