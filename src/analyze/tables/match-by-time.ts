import { MINUTE_MS, SECOND_MS } from '../../system/time.ts';

/** The rows that already share a key. */
export interface Sighting {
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

const startOf = ({ startMs, endMs }: Sighting): number => Math.min(startMs ?? endMs, endMs);

/** Two ids of one kind are two turns, and an observer reports each turn once. */
function canBeOneTurn(a: Sighting, b: Sighting): boolean {
  if ((a.hasTurnId && b.hasTurnId) || (a.hasToolUseId && b.hasToolUseId)) return false;
  return !a.observers.some((observer) => b.observers.includes(observer));
}

function nearPairs(sightings: Sighting[]): [Sighting, Sighting][] {
  const sorted = sightings.toSorted(
    (a, b) => a.threadId.localeCompare(b.threadId) || startOf(a) - startOf(b) || a.key.localeCompare(b.key),
  );
  const pairs: { pair: [Sighting, Sighting]; distance: number }[] = [];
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

/** Joins sightings of one thread that coincide in time, the nearest first. Maps each joined key to its new one. */
export function matchByTime(sightings: Sighting[]): Map<string, string> {
  const turnOf = new Map<Sighting, Sighting[]>();
  for (const [a, b] of nearPairs(sightings)) {
    const [left, right] = [turnOf.get(a) ?? [a], turnOf.get(b) ?? [b]];
    if (!left.every((one) => right.every((other) => canBeOneTurn(one, other)))) continue;
    const turn = [...left, ...right];
    for (const sighting of turn) turnOf.set(sighting, turn);
  }
  return new Map([...turnOf].map(([{ key }, turn]) => [key, turn[0]?.key ?? key]));
}
