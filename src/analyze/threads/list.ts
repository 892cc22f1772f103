import type { Unstored } from '../../import/summary.ts';
import { COMPARE_SKILL, type Outcome } from '../../log/row.ts';
import { passes, projectOf, type THREAD_ORDERS, type ThreadFilter } from '../../threads/catalog.ts';
import type { Thread } from '../../threads/thread.ts';
import { AMOUNT_COLUMNS } from '../usage.ts';
import { type Known, type KnownThread, withKnownThreads } from './known.ts';
import { TextReader } from './text.ts';

export interface ListedThread extends Thread {
  /** Read from the agent's history for this answer alone, unless the thread has a title. */
  about: string | null;
  project: string | null;
  /** Of its last turn. */
  outcome: Outcome | null;
  tokens: number | null;
  costUsd: number | null;
  estimatedUsd: number;
  unpricedTokens: number;
}

export interface ListRequest extends ThreadFilter {
  words?: string[];
  sort?: (typeof THREAD_ORDERS)[number];
  limit: number;
}

type Cost = Pick<ListedThread, 'threadId' | 'tokens' | 'costUsd' | 'estimatedUsd' | 'unpricedTokens'>;

const SELECT_COSTS = `
  SELECT threadId, ${AMOUNT_COLUMNS} FROM all_uses WHERE threadId IN (SELECT unnest(from_json($ids, '["VARCHAR"]')))
  GROUP BY threadId`;

export async function costsOf({ sql, price }: Known, threads: KnownThread[]): Promise<Map<string, Cost>> {
  if (!threads.some(({ logged }) => logged)) return new Map();
  await price(threads);
  const ids = JSON.stringify(threads.map(({ thread }) => thread.threadId));
  return new Map((await sql<Cost>(SELECT_COSTS, { ids })).map((cost) => [cost.threadId, cost]));
}

export function toListed({ thread, logged }: KnownThread, costs: Map<string, Cost>, texts: TextReader): ListedThread {
  const { tokens = null, costUsd = null, estimatedUsd = 0, unpricedTokens = 0 } = costs.get(thread.threadId) ?? {};
  const project = logged?.project ?? projectOf(thread);
  const outcome = logged?.outcome ?? null;
  return { ...thread, about: texts.about(thread), project, outcome, tokens, costUsd, estimatedUsd, unpricedTokens };
}

export interface Listing {
  threads: ListedThread[];
  hasMore: boolean;
  problems: string[];
}

export function listThreads({ words, sort, limit, ...filter }: ListRequest, unstored?: Unstored): Promise<Listing> {
  return withKnownThreads(unstored, async (known) => {
    const texts = await TextReader.open();
    const candidates = known.threads
      .filter(({ thread, logged }) => passes(thread, filter, logged?.project))
      // A comparison makes dozens of threads in copies that are gone, which would bury the user's own.
      .filter(({ thread }) => thread.originatingSkill !== COMPARE_SKILL || filter.skill === COMPARE_SKILL);
    const allCosts = sort === 'cost' ? await costsOf(known, candidates) : undefined;
    const usdOf = ({ thread }: KnownThread): number => allCosts?.get(thread.threadId)?.costUsd ?? 0;
    if (allCosts) candidates.sort((a, b) => usdOf(b) - usdOf(a));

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
