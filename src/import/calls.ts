import type { FileReading, HistoryRow, SeenCall } from '../agents/history.ts';
import type { Row } from '../log/row.ts';
import { totalTokens } from '../log/row.ts';
import { findHiddenCalls, knownHiddenCalls } from './hidden-calls.ts';
import { candidatesAmong, joinCalls } from './join.ts';
import type { Logged } from './logged.ts';

export interface FoundCall {
  row: Row;
  /** The history row of its turn, if Codex still has one. */
  turn?: HistoryRow;
  /** Tandem's runner has told the catalog of it. */
  wasRunByTandem: boolean;
}

/** A forked session copies its calls, and the copy may end before the call did. */
function oneOfEachCall(readings: FileReading[]): SeenCall[] {
  const calls = new Map<string | undefined, SeenCall>();
  for (const call of readings.flatMap(({ calls }) => calls)) {
    const twin = calls.get(call.row.toolUseId);
    const addsEnding = twin?.row.ts === call.row.ts && twin.row.outcome === 'unknown';
    if (!twin || twin.row.ts < call.row.ts || addsEnding) calls.set(call.row.toolUseId, call);
  }
  return [...calls.values()];
}

/** Every delegation in the readings, once, with the id of its turn. A join that is in the log stands. */
export async function findCalls(
  readings: FileReading[],
  turns: Map<string, HistoryRow>,
  logged: Logged,
): Promise<FoundCall[]> {
  const calls = oneOfEachCall(readings);
  const shellRuns = readings.flatMap(({ shellRuns }) => shellRuns);
  if (calls.length + shellRuns.length === 0) return [];
  const knownTurnId = (row: Row): string | undefined => row.turnId ?? logged.calls.get(row.toolUseId)?.turnId;
  const named = new Set(calls.map(({ row }) => knownTurnId(row)));
  const candidates = candidatesAmong(
    [...turns.values()].filter(({ turnId }) => !named.has(turnId) && !logged.isClaimed(turnId)),
  );
  const unjoined = calls.map(({ row }) => row).filter((row) => !knownTurnId(row) && !logged.wasRunByTandem(row));
  const joined = await joinCalls(unjoined, candidates);

  const rows = calls.flatMap(({ row, isUnproven }) => {
    const turnId = knownTurnId(row) ?? joined.get(row)?.turnId;
    return isUnproven && !turnId ? [] : { ...row, turnId, threadId: row.threadId ?? turns.get(turnId ?? '')?.threadId };
  });
  const taken = new Set(joined.values());
  const hidden = findHiddenCalls(
    shellRuns,
    candidates.filter(({ row }) => !taken.has(row)),
    (id) => logged.calls.has(id),
  );
  return [...rows, ...knownHiddenCalls(shellRuns, [...logged.calls.values()]), ...hidden].map((row) => ({
    row,
    turn: turns.get(row.turnId ?? ''),
    wasRunByTandem: logged.wasRunByTandem(row),
  }));
}

/** The later row wins a merge, so one that knows less must stay out. */
export function addsTo(earlier: Row | undefined, row: Row): boolean {
  if (!earlier || (row.turnId !== undefined && earlier.turnId === undefined)) return true;
  if ((row.skill && !earlier.skill) || totalTokens(row) > totalTokens(earlier)) return true;
  return earlier.outcome === 'unknown' && (row.outcome !== 'unknown' || row.ts > earlier.ts);
}
