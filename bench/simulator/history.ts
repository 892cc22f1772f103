import type { StoredSettings } from '../../src/config/store.ts';
import type { RecordedRequest } from '../../src/log/request.ts';
import type { Row } from '../../src/log/row.ts';
import { DAY_MS, isoTime, MINUTE_MS, WEEK_MS } from '../../src/system/time.ts';
import type { AgentName } from '../../src/system/vocabulary.ts';
import { blankThread, type Thread } from '../../src/threads/thread.ts';
import { type Habits, session } from './sessions.ts';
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

/** The turns as a verdict reads them, in the order in which they ended. */
export function measuredTurns(threads: SimulatedThread[]) {
  const turns = threads.flatMap(({ rows, rating }) =>
    rows.map((row) => ({
      ...row,
      startMs: Date.parse(row.startedAt),
      endMs: Date.parse(row.ts),
      isRatedBad: rating === 'bad',
    })),
  );
  return turns.sort((a, b) => a.endMs - b.endMs);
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
export function switchModel(threads: SimulatedThread[], time: number, tokenFactor: number): void {
  const later = threads.filter(({ rows }) => Date.parse(rows[0].startedAt) >= time);
  editRows(later, (row) => {
    const counts = ['inputTokens', 'cachedInputTokens', 'outputTokens', 'reasoningTokens'].filter((name) => row[name]);
    return {
      model: 'next-model',
      ...Object.fromEntries(counts.map((name) => [name, Math.round(row[name] * tokenFactor)])),
    };
  });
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
  if (random.chance(0.25)) switchModel(threads, WINDOW_FROM + random.uniform() * (NOW - WINDOW_FROM), 1);
  return { threads, catalog: catalogOf(threads), settings: {}, requests: [] };
}

export function addSessions(
  history: History,
  work: Work,
  agent: AgentName,
  count: number,
  habits?: Partial<Habits>,
): void {
  for (const time of work.startTimes(count, WINDOW_FROM, NOW - DAY_MS))
    history.requests.push(...session(work.random, agent, time, habits));
}
