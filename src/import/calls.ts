import type { Transcript, TranscriptCall } from '../agents/claude/transcript.ts';
import type { Row } from '../log/row.ts';
import { joinCalls } from './join.ts';
import type { Logged } from './logged.ts';
import type { FoundTurn } from './turns.ts';

export interface FoundCall {
  row: Row;
  /** The history row of its turn, if Codex still has one. */
  turn?: Row;
}

/** A forked session copies its calls, and the copy may end before the call did. */
function oneOfEachCall(transcripts: Iterable<Transcript>): TranscriptCall[] {
  const calls = new Map<string | undefined, TranscriptCall>();
  for (const call of [...transcripts].flatMap(({ calls }) => calls)) {
    const twin = calls.get(call.row.toolUseId);
    if (!twin || twin.row.ts < call.row.ts) calls.set(call.row.toolUseId, call);
  }
  return [...calls.values()];
}

/** Every delegation in the transcripts, once, with the id of its turn. A join that is in the log stands. */
export function findCalls(transcripts: Iterable<Transcript>, turns: FoundTurn[], logged: Logged): FoundCall[] {
  const calls = oneOfEachCall(transcripts);
  const knownTurnId = (row: Row): string | undefined => row.turnId ?? logged.turnOfCall(row);
  const named = new Set(calls.map(({ row }) => knownTurnId(row)));
  const joined = joinCalls(
    calls.map(({ row }) => row).filter((row) => !knownTurnId(row) && !logged.wasRunByTandem(row)),
    turns.filter(({ row }) => !named.has(row.turnId) && !logged.isClaimed(row.turnId)),
  );
  const byTurnId = new Map(turns.map(({ row }) => [row.turnId, row]));
  return calls.flatMap(({ row, isUnproven }) => {
    const turnId = knownTurnId(row) ?? joined.get(row)?.row.turnId;
    if (isUnproven && !turnId) return [];
    const turn = byTurnId.get(turnId ?? '');
    return { row: { ...row, turnId, threadId: row.threadId ?? turn?.threadId }, turn };
  });
}
