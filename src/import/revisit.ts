// A file that arrives late can overturn an earlier import, as when a fork was read before its original. The related
// files are then read again from their start, as a first import would read them.

import { type HistoryRow, isSubagent } from '../agents/history.ts';
import { spanOfRow } from '../log/row.ts';
import { pushTo } from '../system/groups.ts';
import { keyOf } from './files.ts';
import { beginningIn, candidatesAmong } from './join.ts';
import type { Logged } from './logged.ts';
import type { FileProgress, Progress } from './progress.ts';
import type { Recorded } from './recorded.ts';
import { type Reading, type Sources, spansOfCalls } from './sources.ts';
import { affectedBy } from './statements.ts';
import { isSecondHand } from './turns.ts';

/**
 * The threads involved where this reading has a request that is recorded already. The request that a resumed reader
 * merely finishes does not count.
 */
function rivalThreads({ turns, isWhole }: Reading, recorded: Recorded): string[] {
  return turns.flatMap((turn) =>
    turn.requests.flatMap((request) => {
      const known = recorded.find(request);
      const goesOn = !isWhole && request.seq > 1 && known?.seq === request.seq && !isSecondHand(request, turn);
      if (!known || (goesOn && known.source.contextId === request.source.contextId)) return [];
      return [known.threadId, known.source.contextId, turn.row.threadId];
    }),
  );
}

/**
 * The threads of orphaned subagents, whose parent is not in `starters`. It may be another subagent, which has no row.
 */
function strayThreads({ turns }: Reading, starters: Set<string>): string[] {
  return turns.flatMap(({ row, parent }) =>
    parent && !starters.has(parent.turnId ?? parent.threadIds[0] ?? row.turnId) ? row.threadId : [],
  );
}

/** When the earliest thing that is new in a reading happened. */
function beginningOf({ turns, isWhole }: Reading, before: FileProgress | undefined): number {
  const since = isWhole ? 0 : (before?.until ?? 0);
  return turns
    .flatMap(({ row, requests, copies = [] }) => [
      ...Object.values(spanOfRow(row)),
      ...[...requests, ...copies].map(({ time }) => time),
    ])
    .reduce((first, time) => (time >= since ? Math.min(first, time) : first), Infinity);
}

/**
 * The keys of threads whose records arrived out of order: another of their files was already read past this new data.
 */
function overtakenThreads({ readings, progress }: Sources, before: Progress['files']): string[] {
  const fresh = [...readings].map(([{ key }, reading]) => ({ key, from: beginningOf(reading, before[key]) }));
  const earliest = fresh.reduce((first, { from }) => Math.min(first, from), Infinity);
  const readUntil = new Map<string, [key: string, until: number][]>();
  for (const key in before) {
    const { threads, until } = before[key] as FileProgress;
    if (until >= earliest) for (const thread of threads) pushTo(readUntil, thread, [key, until]);
  }
  return fresh.flatMap(({ key, from }) => {
    const isOvertaken = (thread: string): boolean =>
      readUntil.get(thread)?.some(([other, until]) => other !== key && until >= from) === true;
    return progress.files[key]?.threads.filter(isOvertaken) ?? [];
  });
}

const rowsIn = ({ readings }: Sources): HistoryRow[] =>
  [...readings.values()].flatMap(({ turns }) => turns.map(({ row }) => row));

/** A family is the files that name each other's threads: a session with its subagents, and a thread with its forks. */
export function revisitFamilies(sources: Sources, before: Progress['files'], logged: Logged, recorded: Recorded): void {
  const starters = new Set(
    [...logged.turns.values(), ...rowsIn(sources)].flatMap((row) =>
      row.withdrawn || isSubagent(row) ? [] : [row.threadId, row.turnId],
    ),
  );
  const inDoubt = [...sources.readings.values()].flatMap((reading) => [
    ...rivalThreads(reading, recorded),
    ...strayThreads(reading, starters),
  ]);
  const family = new Set([...[...new Set(inDoubt)].map(keyOf), ...overtakenThreads(sources, before)]);
  const isMember = ({ threads }: FileProgress): boolean => threads.some((thread) => family.has(thread));
  for (let size = 0; size < family.size; ) {
    size = family.size;
    for (const { threads } of Object.values(sources.progress.files).filter(isMember))
      for (const thread of threads) family.add(thread);
  }
  if (family.size > 0) sources.readAgain(isMember);
}

/**
 * Reads again the transcripts that may have started a turn which is new, has grown, or now matches another call too.
 */
export function revisitCallers(sources: Sources, before: Progress['files'], logged: Logged): void {
  const joined = new Set([...logged.calls.values()].map(({ turnId }) => turnId));
  const joinedTurns = candidatesAmong([...logged.turns.values()].filter(({ turnId }) => joined.has(turnId)));
  const contested = [...sources.readings.values()]
    .flatMap(spansOfCalls)
    .flatMap((span) => beginningIn(joinedTurns, span));
  const changed = rowsIn(sources).filter(({ turnId, ts, outcome }) => {
    const earlier = logged.turns.get(turnId);
    return !earlier || earlier.withdrawn || (joined.has(turnId) && (earlier.ts !== ts || earlier.outcome !== outcome));
  });
  const open = candidatesAmong(
    [...changed, ...contested.map(({ row }) => row)].filter(({ turnId }) => !logged.ranTurns.has(turnId)),
  );
  sources.readAgain((_, { key }) => {
    const calls = before[key]?.calls;
    return calls !== undefined && beginningIn(open, calls).length > 0;
  });
}

/** Reads again the transcripts whose running totals (see `statements.ts`) are new, or may cover new requests. */
export function revisitStatements(sources: Sources): void {
  const isAffected = affectedBy([...sources.readings.values()]);
  sources.readAgain(({ billed }) => billed !== undefined && isAffected(billed));
}
