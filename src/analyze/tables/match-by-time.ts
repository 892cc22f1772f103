import { MINUTE_MS, SECOND_MS } from '../../system/time.ts';

/** The rows that already share a key. */
export interface TimedRow {
  key: string;
  threadId: string;
  observers: string[];
  hasTurnId: boolean;
  hasToolUseId: boolean;
  startMs: number | null;
  endMs: number;
}

const CLOCK_SLACK_MS = 5 * SECOND_MS;
/** A row with no start was written some time after its turn, by hand or by a skill. */
export const UNTIMED_SLACK_MS = MINUTE_MS;

const startOf = ({ startMs, endMs }: TimedRow): number => Math.min(startMs ?? endMs, endMs);

/** Two ids of one kind are two turns, and an observer reports each turn once. */
function canBeOneTurn(a: TimedRow, b: TimedRow): boolean {
  if ((a.hasTurnId && b.hasTurnId) || (a.hasToolUseId && b.hasToolUseId)) return false;
  return !a.observers.some((observer) => b.observers.includes(observer));
}

function nearPairs(rows: TimedRow[]): [TimedRow, TimedRow][] {
  const sorted = rows.toSorted(
    (a, b) => a.threadId.localeCompare(b.threadId) || startOf(a) - startOf(b) || a.key.localeCompare(b.key),
  );
  const pairs: { pair: [TimedRow, TimedRow]; distance: number }[] = [];
  sorted.forEach((a, index) => {
    for (let next = index + 1; ; next++) {
      const b = sorted[next];
      if (b?.threadId !== a.threadId || startOf(b) - a.endMs > UNTIMED_SLACK_MS) break;
      const startGap = a.startMs === null || b.startMs === null ? undefined : Math.abs(a.startMs - b.startMs);
      const isNear = startGap === undefined || startOf(b) - a.endMs <= CLOCK_SLACK_MS;
      const endGap = Math.abs(a.endMs - b.endMs);
      if (isNear && canBeOneTurn(a, b)) pairs.push({ pair: [a, b], distance: endGap + (startGap ?? endGap) });
    }
  });
  return pairs.sort((a, b) => a.distance - b.distance).map(({ pair }) => pair);
}

/** Joins rows of one thread that coincide in time, the nearest first. Maps each joined key to its new one. */
export function matchByTime(rows: TimedRow[]): Map<string, string> {
  const turnOf = new Map<TimedRow, TimedRow[]>();
  for (const [a, b] of nearPairs(rows)) {
    const [left, right] = [turnOf.get(a) ?? [a], turnOf.get(b) ?? [b]];
    if (!left.every((one) => right.every((other) => canBeOneTurn(one, other)))) continue;
    const turn = [...left, ...right];
    for (const row of turn) turnOf.set(row, turn);
  }
  return new Map([...turnOf].map(([{ key }, turn]) => [key, turn[0]?.key ?? key]));
}
