// A call is a tool call in Claude Code's transcript that delegated to Codex. This finds each one, with its Codex turn.

import type { FileReading, FingerprintReader, HistoryRow, SeenCall } from '../agents/history.ts';
import { type Row, totalTokens } from '../log/row.ts';
import { commandIdOf, findHiddenCalls } from './hidden-calls.ts';
import { candidatesAmong, joinCalls } from './join.ts';
import type { Logged } from './logged.ts';

export interface FoundCall {
  row: Row;
  /** The history row of its turn, if Codex still has one. */
  turn?: HistoryRow;
  /** Tandem ran it, so the catalog has counted it already. */
  wasRunByTandem: boolean;
  /** An earlier import has counted it. */
  wasImported: boolean;
}

export interface FoundCalls {
  calls: FoundCall[];
  /** Logged calls to withdraw, because new evidence joins them to another turn or none, or changes their outcome. */
  misjudged: Row[];
}

/** Whether `row` is the less complete of two copies of one call. */
function tellsLess(row: Row, than: Row): boolean {
  if (row.ts !== than.ts) return row.ts < than.ts;
  if ((row.outcome === 'unknown') !== (than.outcome === 'unknown')) return row.outcome === 'unknown';
  // A fork does not copy the record of when a call really began, after any wait for permission.
  return (row.startedAt ?? '') < (than.startedAt ?? '');
}

/** A forked session copies its calls, and the copy may end before the call did. */
function oneOfEachCall(readings: FileReading[], logged: Logged): SeenCall[] {
  const calls = new Map<string | undefined, SeenCall>();
  for (const call of readings.flatMap(({ calls }) => calls)) {
    const twin = calls.get(call.row.toolUseId)?.row;
    if (!twin || !tellsLess(call.row, twin)) calls.set(call.row.toolUseId, call);
  }
  return [...calls].map(([id, call]) => {
    const row = logged.calls.get(id);
    return row && tellsLess(call.row, row) ? { row } : call;
  });
}

/**
 * Every delegation in the readings, once, with the id of its turn. A logged call is joined again, unless its thread's
 * file is gone.
 */
export function findCalls(
  readings: FileReading[],
  turns: Map<string, HistoryRow>,
  logged: Logged,
  hasFile: (threadId: string) => boolean,
  fingerprintOf: FingerprintReader = () => undefined,
): FoundCalls {
  const calls = oneOfEachCall(readings, logged);
  const shellRuns = readings.flatMap(({ shellRuns }) => shellRuns);
  const callIds = new Set(calls.map(({ row }) => row.toolUseId));
  const commandIds = new Set(shellRuns.map(({ toolUseId }) => toolUseId));
  const isHidden = (row: Row): boolean => !callIds.has(row.toolUseId) && commandIds.has(commandIdOf(row));
  const isOpen = (row: Row): boolean =>
    (callIds.has(row.toolUseId) || isHidden(row)) && (!row.turnId || hasFile(turns.get(row.turnId)?.threadId ?? ''));
  const settled = new Map([...logged.calls].filter(([, row]) => !isOpen(row)));

  const knownTurnId = (row: Row): string | undefined => row.turnId ?? settled.get(row.toolUseId)?.turnId;
  const claimed = new Set([
    ...logged.ranTurns,
    ...[...settled.values(), ...calls.map(({ row }) => row)].map(({ turnId }) => turnId),
  ]);
  const candidates =
    calls.length + shellRuns.length > 0
      ? candidatesAmong([...turns.values()].filter(({ turnId }) => !claimed.has(turnId)))
      : [];
  const unjoined = calls.map(({ row }) => row).filter((row) => !knownTurnId(row) && !logged.wasRunByTandem(row));
  const joined = joinCalls(unjoined, candidates, fingerprintOf);
  const shown = calls.flatMap(({ row, isUnproven }) => {
    const turnId = knownTurnId(row) ?? joined.get(row)?.turnId;
    return isUnproven && !turnId ? [] : { ...row, turnId, threadId: row.threadId ?? turns.get(turnId ?? '')?.threadId };
  });
  const taken = new Set(joined.values());
  const hidden = findHiddenCalls(
    shellRuns,
    candidates.filter(({ row }) => !taken.has(row)),
    [...shown, ...settled.values(), ...[...logged.ranTurns].flatMap((turnId) => turns.get(turnId) ?? [])],
  );

  const rows = new Map(
    [...shown, ...[...settled.values()].filter(isHidden), ...hidden].map((row) => [row.toolUseId, row]),
  );
  const isMisjudged = (earlier: Row): boolean => {
    const row = rows.get(earlier.toolUseId);
    if (!row || (earlier.turnId !== undefined && earlier.turnId !== row.turnId)) return true;
    return isHidden(row) && (earlier.turnId !== row.turnId || earlier.outcome !== row.outcome);
  };
  return {
    calls: [...rows.values()].map((row) => ({
      row,
      turn: turns.get(row.turnId ?? ''),
      wasRunByTandem: logged.wasRunByTandem(row),
      wasImported: logged.calls.has(row.toolUseId),
    })),
    misjudged: [...logged.calls.values()].filter((row) => isOpen(row) && isMisjudged(row)),
  };
}

/** Whether `row` is worth appending. The later row wins a merge, so one that knows less must stay out. */
export function addsTo(earlier: Row | undefined, row: Row): boolean {
  if (!earlier || (row.turnId !== undefined && earlier.turnId === undefined)) return true;
  if ((row.skill && !earlier.skill) || (row.subagent && !earlier.subagent)) return true;
  return totalTokens(row) > totalTokens(earlier) || tellsLess(earlier, row);
}
