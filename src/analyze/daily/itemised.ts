// Prices the latest uses without DuckDB. It does not merge a turn's rows: it answers only where every merge would give
// the same, because the requests account for all the tokens and the rows agree on whatever else bears on the sums.

import { repositoryOf } from '../../log/project.ts';
import { type RecordedRequest, SUBAGENT_REACH_MS } from '../../log/request.ts';
import { totalTokens } from '../../log/row.ts';
import { groupBy, pushTo } from '../../system/groups.ts';
import { localDay, MINUTE_MS } from '../../system/time.ts';
import { costAt } from '../cost/kinds.ts';
import type { Pricing } from '../cost/pricing.ts';
import { filesNeededFor, type IndexedFile } from '../tables/log-index.ts';
import type { DaySum } from '../usage.ts';
import { type PlainRow, type RecentLog, startOf } from './recent-log.ts';

/** A review's worker begins just before its turn. */
export const HEAD_START_MS = MINUTE_MS;

interface Turn {
  /** Those that carry its id. */
  rows: PlainRow[];
  /** Those that the merge may add to it, by their call or by their thread and time. */
  others: PlainRow[];
  requests: RecordedRequest[];
}

const DISPUTED = Symbol('disputed');

/** What the turn's rows say, if it does not matter which of them is believed. */
function agreed<T>({ rows, others }: Turn, read: (row: PlainRow) => T | undefined): T | undefined | typeof DISPUTED {
  const value = rows.map(read).find((said) => said !== undefined);
  return [...rows, ...others].every((row) => (read(row) ?? value) === value) ? value : DISPUTED;
}

function isItemised({ rows, others, requests }: Turn): boolean {
  return (['inputTokens', 'outputTokens'] as const).every((kind) => {
    const itemised = requests.reduce((sum, { usage }) => sum + usage[kind], 0);
    // On tokens, nothing outranks the agent's own record of a turn that has ended.
    const own = rows.find((row) => row.observer === 'history' && (row.outcome ?? 'unknown') !== 'unknown');
    return (own?.[kind] === undefined ? [...rows, ...others] : [own]).every((row) => (row[kind] ?? 0) <= itemised);
  });
}

/** As `cost/uses.ts` prices them. A property test holds the two to each other. */
function usesOf(turn: Turn, pricing: Pricing): (DaySum & { time: number })[] | undefined {
  if (!isItemised(turn)) return undefined;
  if (turn.requests.length === 0) return [];
  const project = agreed(turn, ({ project, cwd }) => project ?? (cwd && (repositoryOf(cwd) ?? cwd)));
  const reportedUsd = agreed(turn, ({ costUsd }) => costUsd);
  const tier = agreed(turn, ({ serviceTier }) => serviceTier);
  const turnModel = tier && agreed(turn, ({ model }) => model);
  if (project === DISPUTED || reportedUsd === DISPUTED || tier === DISPUTED || turnModel === DISPUTED) return undefined;

  const priced = turn.requests.map((request) => {
    const { agent, time, usage, webSearches, contextTokens = usage.inputTokens } = request;
    const {
      model,
      region,
      role,
      serviceTier = model && model === turnModel && !region ? tier : undefined,
    } = request.source;
    const tariff = pricing.tariffOf({ agent, model, serviceTier, region });
    const { rates, source } = tariff.at(time, role === 'side' ? 0 : contextTokens);
    return { request, source, usd: costAt(rates, { ...usage, webSearches }) };
  });
  const listedUsd = priced.reduce((sum, { usd }) => sum + usd, 0);
  const scale = reportedUsd === undefined || listedUsd === 0 ? undefined : reportedUsd / listedUsd;
  return priced.map(
    ({
      request: {
        agent,
        time,
        usage,
        isEstimate,
        source: { model = null },
      },
      source,
      usd,
    }) => {
      const isBilled = source === 'user' || scale !== undefined;
      const costUsd = Math.round(usd * (source === 'user' ? 1 : (scale ?? 1)) * 1e9) / 1e9;
      return {
        time,
        day: localDay(time),
        agent,
        project: project ?? null,
        model,
        requests: 1,
        tokens: totalTokens(usage),
        costUsd,
        estimatedUsd: !isBilled && (isEstimate || source === 'estimate') ? costUsd : 0,
        unpricedTokens: !isBilled && source === 'estimate' ? totalTokens(usage) : 0,
      };
    },
  );
}

/** Of a turn's rows from the history, only the last counts. */
function standing(rows: PlainRow[]): PlainRow[] {
  const imported = rows.filter(({ observer, turnId }) => observer === 'history' && turnId);
  const last = new Map(imported.sort((a, b) => Date.parse(a.ts) - Date.parse(b.ts)).map((row) => [row.turnId, row]));
  const others = rows.filter(({ observer, turnId }) => observer !== 'history' || !turnId);
  return [...others, ...[...last.values()].filter(({ withdrawn }) => !withdrawn)];
}

const threadsOf = (rows: PlainRow[]): string[] => [
  ...new Set(rows.flatMap(({ threadId }) => threadId?.toLowerCase() ?? [])),
];

/** The rows of each turn that has an id, and the rows that no id ties to a turn. */
function sortOut(rows: PlainRow[]): { turns: Map<string, Omit<Turn, 'requests'>>; loose: PlainRow[] } {
  const claimed = new Set(rows.flatMap(({ turnId, toolUseId }) => (turnId && toolUseId) ?? []));
  const calls = groupBy(
    rows.filter(({ turnId }) => !turnId),
    (row) => row.toolUseId ?? row,
  );
  const looseCalls = [...calls.values()].filter(([row]) => !claimed.has(row?.toolUseId ?? ''));
  const looseByThread = new Map<string, PlainRow[]>();
  for (const call of looseCalls) {
    for (const thread of threadsOf(call)) for (const row of call) pushTo(looseByThread, thread, row);
  }
  const turns = new Map<string, Omit<Turn, 'requests'>>();
  for (const [turnId, own] of groupBy(rows, (row) => row.turnId)) {
    if (!turnId) continue;
    const callers = own.flatMap(({ toolUseId = '' }) => calls.get(toolUseId) ?? []);
    const near = threadsOf([...own, ...callers]).flatMap((thread) => looseByThread.get(thread) ?? []);
    turns.set(turnId, { rows: own, others: [...callers, ...near] });
  }
  return { turns, loose: looseCalls.flat() };
}

/** The uses from `from` on, or undefined if only the merge can tell them. */
export function itemisedUses(
  log: RecentLog,
  files: IndexedFile[],
  from: number,
  pricing: Pricing,
): DaySum[] | undefined {
  const logged = log.rowsIn(filesNeededFor(files, { from: from - SUBAGENT_REACH_MS, to: Infinity }));
  const recent = log.entriesSince(from);
  if (!logged || !recent) return undefined;
  const rows = standing(logged);
  const { turns, loose } = sortOut(rows);
  const isRecent = ({ ts }: PlainRow): boolean => Date.parse(ts) >= from - HEAD_START_MS;
  if (rows.some(({ withdrawn }) => withdrawn) || loose.some((row) => isRecent(row) && totalTokens(row) > 0))
    return undefined;

  const used = new Set(recent.flat().flatMap(({ turnId, usage }) => (totalTokens(usage) > 0 ? turnId : [])));
  // The turn of a request may be filed further away than was read.
  if ([...used].some((turnId) => !turns.has(turnId))) return undefined;
  const wanted = [...turns].filter(
    ([turnId, turn]) => used.has(turnId) || [...turn.rows, ...turn.others].some(isRecent),
  );
  const began = wanted.flatMap(([, turn]) => turn.rows).reduce((first, row) => Math.min(first, startOf(row)), from);
  const entries = log.entriesSince(began - HEAD_START_MS);
  if (!entries) return undefined;
  const requests = entries
    .flatMap((day) => [...new Map(day.map((entry) => [entry.id, entry])).values()])
    .filter(({ usage }) => totalTokens(usage) > 0);
  const byTurn = groupBy(requests, ({ turnId }) => turnId);
  const uses = wanted.map(([turnId, turn]) => usesOf({ ...turn, requests: byTurn.get(turnId) ?? [] }, pricing));
  return uses.every((some) => some !== undefined) ? uses.flat().filter(({ time }) => time >= from) : undefined;
}
