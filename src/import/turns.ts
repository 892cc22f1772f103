// Makes one row of all that is known of a turn: its sightings in any files, its subagents, and its row in the log.

import { groupByOwner, withFamily } from '../agents/family.ts';
import type { HistoryRow, SeenTurn } from '../agents/history.ts';
import type { ModelRequest } from '../log/request.ts';
import { SUBAGENT_REACH_MS } from '../log/request.ts';
import type { Tokens } from '../log/row.ts';
import { spanOfRow, totalTokens } from '../log/row.ts';
import type { Span } from '../system/time.ts';
import { MINUTE_MS } from '../system/time.ts';
import type { Logged } from './logged.ts';
import type { Recorded, Standing } from './recorded.ts';
import type { Reading } from './sources.ts';

interface Family {
  row: HistoryRow;
  needsTokens: boolean;
  /** The log may have counted copied requests for it, so its tokens may go down. */
  hasCopies: boolean;
}

/** When a turn's requests can be: a review's worker begins just before it, and a subagent can work on long after it. */
const reachOf = ({ from, to }: Span): Span => ({ from: from - MINUTE_MS, to: to + SUBAGENT_REACH_MS });

const isSubagent = ({ frontEnd }: HistoryRow): boolean => frontEnd === 'subagent' || frontEnd === 'review';

/** A review and its worker share one id, and a turn that is still running is in a copy only in part. */
function isBetter(row: HistoryRow, than: HistoryRow): boolean {
  if (isSubagent(row) !== isSubagent(than)) return isSubagent(than);
  return row.ts === than.ts ? row.outcome !== 'unknown' || than.outcome === 'unknown' : row.ts > than.ts;
}

/** A command that begins a new session can carry the id of the last prompt before it, and is no part of that turn. */
const showsWork = ({ row, requests, needsTokens }: SeenTurn): boolean =>
  !needsTokens || requests.length > 0 || row.model !== undefined;

function rowOf(turnId: string, members: SeenTurn[], earlier: HistoryRow | undefined): HistoryRow {
  const own = members.filter(({ row }) => row.turnId === turnId);
  const sightings = earlier || own.some(showsWork) ? own.filter(showsWork) : own;
  const rows = [...(earlier ? [earlier] : []), ...sightings.map(({ row }) => row)];
  const [first = (members[0] as SeenTurn).row] = rows;
  const best = rows.reduce((sofar, row) => (isBetter(row, sofar) ? row : sofar), first);
  // A fork's copy of a turn names the fork's thread, and a deleted worktree no longer tells its repository.
  const { threadId, newThread } = isSubagent(first) ? best : first;
  return {
    ...withFamily(best, earlier ? [{ row: earlier }, ...members] : members),
    // A later line of the log replaces an earlier one only if it is filed no earlier.
    ts: earlier && earlier.ts > best.ts ? earlier.ts : best.ts,
    startedAt: isSubagent(first) || best.startedAt < first.startedAt ? best.startedAt : first.startedAt,
    threadId,
    turnId,
    newThread,
    project: first.project ?? best.project,
    outcome: earlier?.outcome === 'silent-new-session' ? earlier.outcome : best.outcome,
    withdrawn: undefined,
  };
}

/** Without its parent's file a fork's copy is only estimated, so what an earlier import made of it stands. */
function withoutRejudged(turn: SeenTurn, logged: Logged, recorded: Recorded): SeenTurn {
  const isOpen = (request: ModelRequest): boolean => !logged.hasThreadAt(turn.row.threadId, request.time);
  return {
    ...turn,
    needsTokens: true,
    requests: turn.requests.filter((request) => isOpen(request) || recorded.find(request)),
    copies: turn.copies?.filter((copy) => recorded.find(copy)),
  };
}

function withTokens(
  { row, needsTokens, hasCopies }: Family,
  sum: Tokens | undefined,
  earlier?: HistoryRow,
): HistoryRow | undefined {
  // The log can know of more than the files still do, as when a subagent's file was deleted.
  const source = !hasCopies && totalTokens(earlier) > totalTokens(sum) ? earlier : sum;
  const { inputTokens, cachedInputTokens, outputTokens, reasoningTokens } = source ?? {};
  const counted = { ...row, inputTokens, cachedInputTokens, outputTokens, reasoningTokens };
  if (source || !needsTokens) return counted;
  return earlier && { ...counted, withdrawn: true };
}

function standingsIn({ turns, isWhole }: Reading): (request: ModelRequest, turn: SeenTurn) => Standing {
  const last = turns.findLast(({ requests }) => requests.length > 0)?.requests.at(-1);
  return (request, { parent }) => {
    const isNested = !parent && request.source.role.endsWith('subagent');
    if (!isWhole || isNested) return 'partial';
    return request === last ? 'last' : 'complete';
  };
}

/** Records the requests of these readings, and returns the row that each turn they touch should now have. */
export function settleTurns(found: Reading[], logged: Logged, recorded: Recorded): HistoryRow[] {
  const readings = found.map((reading) =>
    reading.missingParent
      ? { ...reading, turns: reading.turns.map((turn) => withoutRejudged(turn, logged, recorded)) }
      : reading,
  );
  const turns = readings.flatMap(({ turns }) => turns);
  const known = [...logged.turns.values()].filter(({ withdrawn }) => !withdrawn);
  const families = new Map<string, Family>();
  const owners = new Map<SeenTurn, HistoryRow>();
  for (const [turnId, members] of groupByOwner(turns, known)) {
    const row = rowOf(turnId, members, logged.turns.get(turnId));
    const own = members.filter((member) => member.row.turnId === turnId);
    const needsTokens = own.length > 0 && own.every((member) => member.needsTokens);
    families.set(turnId, { row, needsTokens, hasCopies: members.some(({ copies }) => copies?.length) });
    for (const member of members) owners.set(member, row);
  }
  for (const reading of readings) {
    const standingOf = standingsIn(reading);
    for (const turn of reading.turns) {
      const { agent = 'codex', threadId, turnId } = owners.get(turn) ?? turn.row;
      for (const copy of turn.copies ?? []) recorded.withdraw(copy);
      for (const request of turn.requests) {
        // A copy can show more of a request that is in another turn, whose tokens then change too.
        const holder = logged.turns.get(
          recorded.add(request, { agent, threadId, turnId }, standingOf(request, turn))?.turnId ?? turnId,
        );
        if (holder && !families.has(holder.turnId))
          families.set(holder.turnId, { row: holder, needsTokens: false, hasCopies: false });
      }
    }
  }
  for (const turnId of recorded.reducedTurns) {
    const family = families.get(turnId);
    if (family) family.hasCopies = true;
  }
  const sums = recorded.tokensByTurn([...families.values()].map(({ row }) => reachOf(spanOfRow(row))));
  return [...families].flatMap(
    ([turnId, family]) => withTokens(family, sums.get(turnId), logged.turns.get(turnId)) ?? [],
  );
}
