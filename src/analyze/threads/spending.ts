// Where one thread's cost went, request by request.

import { isCacheCold, type Role } from '../../log/request.ts';
import { BYTES_PER_TOKEN } from '../../rules/replay/assumptions.ts';
import { groupBy } from '../../system/groups.ts';
import type { Database } from '../tables/database.ts';

const MAX_POINTS = 120;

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

type Amounts = Record<'all' | 'cached' | 'output', number>;
type Parts = Partial<Record<Cause, number>>;

interface Request {
  role: Role;
  inputTokens: number;
  cachedInputTokens: number;
  toolOutputBytes: number | null;
  startsContext: boolean;
  afterCompaction: boolean;
  isPoll: boolean;
  usd: Amounts;
}

const selectRequests = (table: string): string => `
  SELECT threadId, role, contextTokens AS inputTokens, least(cachedInputTokens, contextTokens) AS cachedInputTokens, toolOutputBytes, startsContext,
    afterCompaction, polled IS NOT NULL AS isPoll,
    {"all": costUsd, cached: cachedInputTokens * cachedInputRate, output: outputTokens * outputRate} AS usd
  FROM ${table} WHERE threadId IN (SELECT unnest($ids::JSON::VARCHAR[])) ORDER BY ts, seq`;

const CAUSE_OF_ROLE: Partial<Record<Role, Cause>> = {
  'approval-review': 'approval-reviews',
  compaction: 'compaction',
  side: 'side',
};

/** What the thread's own conversation holds, in tokens. */
class Context {
  private size = 0;
  private startup = 0;
  private toolOutput = 0;
  private newToolOutput = 0;
  isCold = false;

  advance({ inputTokens, cachedInputTokens, toolOutputBytes, startsContext, afterCompaction }: Request): void {
    this.isCold =
      !startsContext && !afterCompaction && isCacheCold(cachedInputTokens, Math.min(this.size, inputTokens));
    // The history can hold more of an output than the model was sent.
    const growth = startsContext || afterCompaction ? 0 : Math.max(0, inputTokens - this.size);
    this.newToolOutput = Math.min((toolOutputBytes ?? 0) / BYTES_PER_TOKEN, growth);
    this.startup = startsContext ? inputTokens : Math.min(this.startup, inputTokens);
    const carried = afterCompaction ? 0 : this.toolOutput;
    this.toolOutput = Math.min(carried + this.newToolOutput, inputTokens - this.startup);
    this.size = inputTokens;
  }

  /** A cache holds the beginning of a context, so the start-up part is the first to be cheap and new output the last. */
  split({ cachedInputTokens: cached }: Request, amounts: Amounts): Parts {
    const input = amounts.all - amounts.output;
    const costOfFirst = (tokens: number): number =>
      tokens <= cached
        ? (amounts.cached * tokens) / (cached || 1)
        : amounts.cached + ((input - amounts.cached) * (tokens - cached)) / (this.size - cached);
    const fresh = Math.min(this.newToolOutput, this.toolOutput);
    const startup = costOfFirst(this.startup);
    const middle = costOfFirst(this.size - fresh) - startup;
    const carried = (middle * (this.toolOutput - fresh)) / (this.size - fresh - this.startup || 1);
    return {
      'startup-context': startup,
      'tool-output': input - startup - middle + carried,
      conversation: middle - carried,
      output: amounts.output,
    };
  }
}

function partsOf(request: Request, amounts: Amounts, context: Context): Parts {
  if (request.isPoll) return { polling: amounts.all };
  if (context.isCold) return { 'cold-cache': amounts.all - amounts.output, output: amounts.output };
  return context.split(request, amounts);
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

function spendingIn(requests: Request[], maxPoints: number): Spending | null {
  // A review does all its work in a worker, which is then the conversation to follow.
  const ownRole = requests.some(({ role }) => role === 'main') ? 'main' : requests[0]?.role;
  const sums = new Map<Cause, { amount: number; requests: number }>();
  const context = new Context();
  const points: CoursePoint[] = [];
  let spent = 0;
  for (const request of requests) {
    const amounts = request.usd;
    spent += amounts.all;
    let parts: Parts = { [CAUSE_OF_ROLE[request.role] ?? 'subagents']: amounts.all };
    if (request.role === ownRole) {
      context.advance(request);
      parts = partsOf(request, amounts, context);
      points.push({
        request: points.length + 1,
        contextTokens: request.inputTokens,
        spent,
        compactions: Number(request.afterCompaction),
        coldCaches: Number(context.isCold),
        polls: Number(request.isPoll),
      });
    }
    const last = points.at(-1);
    if (last) last.spent = spent;
    for (const [cause, amount] of Object.entries(parts) as [Cause, number][]) {
      const sum = sums.get(cause) ?? { amount: 0, requests: 0 };
      if (amount > 0) sums.set(cause, { amount: sum.amount + amount, requests: sum.requests + 1 });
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
  maxPoints = MAX_POINTS,
): Promise<Map<string, Spending | null>> {
  const requests = await sql<Request & { threadId: string }>(selectRequests(table), { ids: JSON.stringify(threadIds) });
  const threads = [...groupBy(requests, ({ threadId }) => threadId)];
  return new Map(threads.map(([threadId, own]) => [threadId, spendingIn(own, maxPoints)]));
}

export const spendingOf = async (sql: Database['sql'], table: string, threadId: string): Promise<Spending | null> =>
  (await spendingOfEach(sql, table, [threadId])).get(threadId) ?? null;
