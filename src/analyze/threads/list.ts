import { COMPARE_SKILL, type Outcome } from '../../log/row.ts';
import { passes, projectOf, type THREAD_ORDERS, type ThreadFilter } from '../../threads/listing.ts';
import type { Thread } from '../../threads/thread.ts';
import { COST_USD, RATE_COLUMNS, sumOfUsd, TOKEN_COLUMNS, WEIGHT } from '../cost/kinds.ts';
import { type Known, type KnownThread, type Sources, withKnownThreads } from './known.ts';
import { TextReader } from './text.ts';

export interface ListedThread extends Thread {
  /** Read from the agent's history for this answer alone, unless the thread has a title. */
  about: string | null;
  project: string | null;
  /** Of its last turn. */
  outcome: Outcome | null;
  tokens: number | null;
  /** Of the tokens that have a price. */
  costUsd: number | null;
  unpricedTokens: number;
}

export interface ListRequest extends ThreadFilter {
  words?: string[];
  sort?: (typeof THREAD_ORDERS)[number];
  limit: number;
}

interface Cost extends Pick<ListedThread, 'threadId' | 'tokens' | 'costUsd' | 'unpricedTokens'> {
  /** With the unpriced tokens counted at their agent's average price, as the report ranks them. */
  estimate: number;
}

const COLUMNS = ['agent', 'threadId', ...TOKEN_COLUMNS, ...RATE_COLUMNS];
const rateOfWeight = (over: string): string =>
  `sum(sum(usd)) OVER (${over}) / sum(sum(weight) FILTER (usd IS NOT NULL)) OVER (${over})`;

const SELECT_COSTS = `
  SELECT threadId, sum(inputTokens + outputTokens) AS tokens, ${sumOfUsd('usd')} AS costUsd,
    coalesce(sum(inputTokens + outputTokens) FILTER (usd IS NULL), 0) AS unpricedTokens,
    coalesce(sum(usd), 0) + coalesce(sum(weight) FILTER (usd IS NULL), 0)
      * coalesce(${rateOfWeight('PARTITION BY min(agent)')}, ${rateOfWeight('')}, 1) AS estimate
  FROM (
    SELECT *, ${COST_USD} AS usd, ${WEIGHT} AS weight FROM (
      SELECT ${COLUMNS} FROM request_sums UNION ALL SELECT ${COLUMNS} FROM remainders WHERE inputTokens + outputTokens > 0
    )
  ) GROUP BY threadId`;

export async function costsOf({ sql, price }: Known, threads: KnownThread[]): Promise<Map<string, Cost>> {
  if (!threads.some(({ logged }) => logged)) return new Map();
  await price(threads);
  return new Map((await sql<Cost>(SELECT_COSTS)).map((cost) => [cost.threadId, cost]));
}

export function toListed({ thread, logged }: KnownThread, costs: Map<string, Cost>, texts: TextReader): ListedThread {
  const { tokens = null, costUsd = null, unpricedTokens = 0 } = costs.get(thread.threadId) ?? {};
  const project = logged?.project ?? projectOf(thread);
  const outcome = logged?.outcome ?? null;
  return { ...thread, about: texts.about(thread), project, outcome, tokens, costUsd, unpricedTokens };
}

export interface Listing {
  threads: ListedThread[];
  hasMore: boolean;
  problems: string[];
}

export function listThreads({ words, sort, limit, ...filter }: ListRequest, sources: Sources): Promise<Listing> {
  return withKnownThreads(sources, async (known) => {
    const texts = await TextReader.open();
    const candidates = known.threads
      .filter(({ thread, logged }) => passes(thread, filter, logged?.project))
      // A comparison makes dozens of threads in copies that are gone, which would bury the user's own.
      .filter(({ thread }) => thread.originatingSkill !== COMPARE_SKILL || filter.skill === COMPARE_SKILL);
    const allCosts = sort === 'cost' ? await costsOf(known, candidates) : undefined;
    const estimate = ({ thread }: KnownThread): number => allCosts?.get(thread.threadId)?.estimate ?? 0;
    if (allCosts) candidates.sort((a, b) => estimate(b) - estimate(a));

    // Histories are large, so a search stops reading once it knows that there are more matches than it shows.
    const found: KnownThread[] = [];
    for (const candidate of candidates) {
      if (found.length > limit) break;
      if (!words || texts.mentions(candidate.thread, words)) found.push(candidate);
    }
    const shown = found.slice(0, limit);
    const costs = allCosts ?? (await costsOf(known, shown));
    const threads = shown.map((one) => toListed(one, costs, texts));
    return { threads, hasMore: found.length > limit, problems: [...known.problems, ...texts.problems] };
  });
}
