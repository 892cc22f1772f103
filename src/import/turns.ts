// Merges all that is known of a turn into one row: its sightings (each file's copy), its subagents, and its logged row.

import { groupByOwner, type HistoryRow, isSubagent, type SeenTurn, withFamily } from '../agents/history.ts';
import { type ModelRequest, SUBAGENT_REACH_MS } from '../log/request.ts';
import { spanOfRow, type Tokens, totalTokens } from '../log/row.ts';
import { MINUTE_MS, type Span } from '../system/time.ts';
import type { Logged } from './logged.ts';
import type { Owner, Recorded } from './recorded.ts';
import type { Reading } from './sources.ts';
import { settleStatements } from './statements.ts';

interface Sighting extends SeenTurn {
  /** Its file was read from the start. */
  isWhole: boolean;
  /** The request that its file ends with, which may have been cut short. */
  lastInFile?: ModelRequest;
}

/** A turn with the turns of its subagents, which count toward it. */
interface Family {
  row: HistoryRow;
  /** It counts as a turn only if it proves to have requests. */
  needsTokens: boolean;
  /** The log may have counted requests for it that are not its own, so its tokens may go down. */
  mayShrink: boolean;
  members?: Sighting[];
}

/** When a turn's requests can be: a review's worker begins just before it, and a subagent can work on long after it. */
const reachOf = ({ from, to }: Span): Span => ({ from: from - MINUTE_MS, to: to + SUBAGENT_REACH_MS });

/** A fork repeats its original's requests, and an older Claude Code repeats some of a subagent's in its parent's file. */
export const isSecondHand = ({ source }: ModelRequest, { row, parent, isCopy }: SeenTurn): boolean =>
  isCopy === true ||
  (!parent &&
    row.agent === 'claude' &&
    source.role !== 'advisor' &&
    source.role !== 'side' &&
    source.contextId !== row.threadId);

/**
 * Without its parent's file, which of a fork's requests are copies is a guess. What an earlier import left out stays
 * out.
 */
function withoutRejudged(turns: SeenTurn[], logged: Logged, recorded: Recorded): SeenTurn[] {
  if (!turns.some(({ isGuess }) => isGuess)) return turns;
  const lastRecorded = turns.flatMap(({ requests }) => requests).findLast((request) => recorded.find(request));
  const wasLeftOut = (request: ModelRequest, { row, isGuess }: SeenTurn): boolean =>
    isGuess === true &&
    !recorded.find(request) &&
    request.time < Math.max(lastRecorded?.time ?? 0, logged.seenUntil(row.threadId));
  if (!turns.some((turn) => turn.requests.some((request) => wasLeftOut(request, turn)))) return turns;
  // The guess is wrong, and so is the place that it gives the recorded requests in their context.
  return turns.map((turn) => ({
    ...turn,
    isWhole: false,
    needsTokens: turn.needsTokens || turn.requests.length > 0,
    requests: turn.requests.filter((request) => !wasLeftOut(request, turn) && !recorded.find(request)),
  }));
}

/** The most trusted first: a thread's own turns, its subagents', and then copies. Among equals the older file leads. */
function sightingsIn(readings: Reading[], logged: Logged, recorded: Recorded): Sighting[] {
  const doubtOf = ({ isCopy, parent }: SeenTurn): number => (isCopy ? 2 : Number(parent !== undefined));
  return readings
    .flatMap(({ turns, isWhole }) => {
      const lastInFile = turns.findLast(({ requests }) => requests.length > 0)?.requests.at(-1);
      return withoutRejudged(turns, logged, recorded).map((turn) => ({ isWhole, lastInFile, ...turn }));
    })
    .sort((a, b) => doubtOf(a) - doubtOf(b));
}

/**
 * Which of two rows for a turn to keep: a review's own over its worker's, which has the same id, and then the later
 * one.
 */
function isBetter(row: HistoryRow, than: HistoryRow): boolean {
  if (isSubagent(row) !== isSubagent(than)) return isSubagent(than);
  return row.ts === than.ts ? row.outcome !== 'unknown' || than.outcome === 'unknown' : row.ts > than.ts;
}

/** A command that begins a new session can carry the id of the last prompt before it, and is no part of that turn. */
const showsWork = ({ row, requests, needsTokens }: SeenTurn): boolean =>
  !needsTokens || requests.length > 0 || row.model !== undefined;

function rowOf(turnId: string, members: Sighting[], earlier: HistoryRow | undefined): HistoryRow {
  const own = members.filter(({ row }) => row.turnId === turnId);
  const sightings = earlier || own.some(showsWork) ? own.filter(showsWork) : own;
  const rows = [...(earlier ? [earlier] : []), ...sightings.map(({ row }) => row)];
  // A fork's copy of a turn names the fork's thread, so the log's thread gives way only when its file was read too.
  const isReread =
    earlier?.withdrawn || sightings.some(({ row, isWhole }) => isWhole && row.threadId === earlier?.threadId);
  const first = (isReread ? sightings[0]?.row : undefined) ?? rows[0] ?? (members[0] as Sighting).row;
  const best = rows.reduce((sofar, row) => (isBetter(row, sofar) ? row : sofar), rows[0] ?? first);
  const { threadId, newThread } = isSubagent(first) ? best : first;
  return Object.assign(withFamily(best, earlier ? [{ row: earlier }, ...members] : members), {
    // A later line of the log replaces an earlier one only if it is filed no earlier.
    ts: earlier && earlier.ts > best.ts ? earlier.ts : best.ts,
    startedAt: isSubagent(first) || best.startedAt < first.startedAt ? best.startedAt : first.startedAt,
    threadId,
    turnId,
    newThread,
    // A deleted worktree no longer tells its repository.
    project: earlier?.project ?? first.project ?? best.project,
    outcome: earlier?.outcome === 'silent-new-session' ? earlier.outcome : best.outcome,
    withdrawn: undefined,
  });
}

function withTokens(
  { row, needsTokens, mayShrink }: Family,
  sum: Tokens | undefined,
  earlier?: HistoryRow,
): HistoryRow | undefined {
  // Release 0.1.0 recorded no requests, so its rows can know of more than the record and the files do.
  const source = !mayShrink && totalTokens(earlier) > totalTokens(sum) ? earlier : sum;
  const { inputTokens, cachedInputTokens, outputTokens, reasoningTokens } = source ?? {};
  const counted = { ...row, inputTokens, cachedInputTokens, outputTokens, reasoningTokens };
  if (source || !needsTokens) return counted;
  return earlier && { ...counted, withdrawn: true };
}

/** Rebuilds a turn that lost a subagent to another, without the quota readings and changed files that it brought. */
function shrunk({ row, members = [], ...family }: Family): Family {
  const isReread = members.some((member) => member.isWhole && member.row.turnId === row.turnId);
  return { ...family, row: isReread ? withFamily(row, members) : row, mayShrink: true };
}

function record(turns: Sighting[], families: Map<Sighting, Family>, logged: Logged, recorded: Recorded): void {
  const contexts = new Set<string>();
  for (const wantsSecondHand of [false, true]) {
    for (const turn of turns) {
      const { row } = families.get(turn) ?? turn;
      const owner: Owner = { agent: row.agent ?? 'codex', threadId: row.threadId, turnId: row.turnId };
      // A subagent whose parent's file is gone keeps its place, and a reader that resumes only finishes a request.
      const mayLeave = (turnId: string): boolean =>
        isSubagent(row) ? isSubagent(logged.turns.get(turnId)) : turn.isWhole || turn.parent !== undefined;
      for (const request of turn.requests) {
        if (isSecondHand(request, turn) !== wantsSecondHand) continue;
        if (turn.isWhole) contexts.add(request.source.contextId);
        const isComplete = turn.isWhole && request !== turn.lastInFile;
        recorded.add(request, owner, {
          kind: wantsSecondHand ? 'second-hand' : isComplete ? 'complete' : 'partial',
          mayLeave,
        });
      }
    }
  }
  for (const { copies = [] } of turns) for (const copy of copies) recorded.withdraw(copy);
  recorded.reconcile(contexts);
}

/** Records the requests of these readings, and returns the row that each turn they touch should now have. */
export function settleTurns(readings: Reading[], logged: Logged, recorded: Recorded): HistoryRow[] {
  const turns = sightingsIn(readings, logged, recorded);
  const known = [...logged.turns.values()].filter(({ withdrawn }) => !withdrawn);
  const families = new Map<string, Family>();
  const familyOf = new Map<Sighting, Family>();
  const owners = new Map<string, HistoryRow>();
  for (const [turnId, members] of groupByOwner(turns, known)) {
    const row = rowOf(turnId, members, logged.turns.get(turnId));
    const own = members.filter((member) => member.row.turnId === turnId);
    const needsTokens = own.length > 0 && own.every((member) => member.needsTokens || member.parent);
    const family = { row, needsTokens, members, mayShrink: members.some(({ copies }) => copies?.length) };
    families.set(turnId, family);
    for (const member of members) {
      familyOf.set(member, family);
      owners.set(member.row.turnId, row);
    }
  }
  // A subagent that had a turn of its own, for lack of its parent, gives it up.
  for (const turnId of owners.keys()) {
    const row = families.has(turnId) ? undefined : logged.turns.get(turnId);
    if (row) families.set(turnId, { row, needsTokens: true, mayShrink: true });
  }
  record(turns, familyOf, logged, recorded);
  settleStatements(readings, recorded);
  for (const [turnId, hasShrunk] of recorded.revisedTurns) {
    const row = logged.turns.get(turnId);
    const family: Family | undefined =
      families.get(turnId) ?? (row && { row, needsTokens: isSubagent(row), mayShrink: false });
    if (family) families.set(turnId, hasShrunk ? shrunk(family) : family);
  }
  const sums = recorded.tokensByTurn(
    [...families.values()].map(({ row }) => reachOf(spanOfRow(row))),
    owners,
  );
  return [...families].flatMap(
    ([turnId, family]) => withTokens(family, sums.get(turnId), logged.turns.get(turnId)) ?? [],
  );
}
