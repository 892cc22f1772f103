import { sumSimple } from 'simple-statistics';
import { createPricing } from '../../src/analyze/cost/pricing.ts';
import { type Window, type WindowOptions, withWindow } from '../../src/analyze/window.ts';
import type { StoredSettings } from '../../src/config/store.ts';
import type { RecordedRequest } from '../../src/log/request.ts';
import type { Row } from '../../src/log/row.ts';
import { DAY_MS, isoTime, MINUTE_MS, WEEK_MS } from '../../src/system/time.ts';
import type { AgentName } from '../../src/system/vocabulary.ts';
import { blankThread, type Thread } from '../../src/threads/thread.ts';
import { type Conditions, NOW, type SimulatedThread, TURNS_PER_THREAD, type Work } from './work.ts';

export const WINDOW_FROM = NOW - 14 * DAY_MS;

/** All that the rules can see. */
export interface History {
  threads: SimulatedThread[];
  /** Threads that someone annotated or rated. No rule reads the others. */
  catalog: Thread[];
  settings: StoredSettings;
  /** Of the user's own sessions. */
  requests: RecordedRequest[];
}

export const rowsOf = (threads: SimulatedThread[]): Row[] => threads.flatMap(({ rows }) => rows);

/** Loads a history into the product's own tables, as what an import found and could not store. */
export function withHistory<T>(
  { threads, catalog, requests }: Omit<History, 'settings'>,
  options: WindowOptions,
  work: (window: Window) => Promise<T>,
): Promise<T> {
  return withWindow({ ...options, unstored: { rows: rowsOf(threads), requests, threads: catalog } }, work);
}

export const pricing = createPricing();

/** At the list prices of `NOW`. */
export function costOf(uses: (Row | RecordedRequest)[]): number {
  const flat = (use: Row | RecordedRequest) =>
    'usage' in use ? { agent: use.agent, ...use.source, ...use.usage, contextTokens: use.usage.inputTokens } : use;
  return sumSimple(uses.map((use) => pricing.costOf(flat(use), NOW)));
}

export function catalogOf(threads: SimulatedThread[]): Thread[] {
  return threads.flatMap(({ rows: [{ threadId, ts }], rating }) =>
    rating ? { ...blankThread(threadId, ts), rating } : [],
  );
}

export function editRows(threads: SimulatedThread[], edit: (row: Row) => Partial<Row> | false): void {
  for (const row of rowsOf(threads)) Object.assign(row, edit(row));
}

/** Gives each turn of the present week a reading that follows the tokens used, and ends at `usedPercent`. */
export function addQuota(threads: SimulatedThread[], weekGone: number, usedPercent: number): void {
  const startsAt = NOW - weekGone * WEEK_MS;
  const rows = rowsOf(threads)
    .filter(({ ts }) => Date.parse(ts) >= startsAt && Date.parse(ts) <= NOW)
    .sort((a, b) => Date.parse(a.ts) - Date.parse(b.ts));
  const total = rows.reduce((sum, { inputTokens = 0 }) => sum + inputTokens, 0) || 1;
  const window = { windowMinutes: WEEK_MS / MINUTE_MS, resetsAt: isoTime(startsAt + WEEK_MS) };
  let used = 0;
  for (const row of rows) {
    used += row.inputTokens ?? 0;
    row.quota = [{ ...window, usedPercent: Math.round((usedPercent * used) / total) }];
  }
}

/** From `time` on, new threads have another default model. */
export function switchModel(threads: SimulatedThread[], time: number, model: string, tokenFactor: number): Row[] {
  const later = threads.filter(({ rows }) => Date.parse(rows[0].startedAt) >= time);
  editRows(later, (row) => {
    const counts = ['inputTokens', 'cachedInputTokens', 'outputTokens', 'reasoningTokens'].filter((name) => row[name]);
    return {
      model,
      ...Object.fromEntries(counts.map((name) => [name, Math.round(row[name] * tokenFactor)])),
    };
  });
  return rowsOf(later);
}

/** Two weeks in which nothing is wrong, but with the noise that the rules on rates could mistake for a fault. */
export function healthyHistory(work: Work, turns: number, conditions?: Conditions): History {
  const { random } = work;
  const threads = work.threads(Math.round(turns / TURNS_PER_THREAD), WINDOW_FROM, NOW, conditions);
  editRows(threads, ({ skill }) => skill === 'codex-fix' && { effort: 'high' });
  editRows(
    threads.filter(() => random.chance(0.15)),
    () => ({ origin: 'shell' }),
  );
  for (const { rows } of threads.filter(({ rows }) => rows[0].skill === 'codex-review' && random.chance(0.25))) {
    Object.assign(rows.at(-1), { reviewRound: 3, reviewEnd: random.chance(0.05) ? 'cap' : 'pass' });
  }
  const weekGone = random.uniform();
  addQuota(threads, weekGone, weekGone * (30 + 65 * random.uniform()));
  if (random.chance(0.25))
    switchModel(threads, WINDOW_FROM + random.uniform() * (NOW - WINDOW_FROM), work.codex.successor, 1);
  return { threads, catalog: catalogOf(threads), settings: {}, requests: [] };
}

export const sessionTimes = (work: Work, count: number): number[] => work.startTimes(count, WINDOW_FROM, NOW - DAY_MS);

export function addSessions(history: History, work: Work, agent: AgentName, count: number): void {
  history.requests.push(...sessionTimes(work, count).flatMap((time) => work.session(agent, time)));
}
