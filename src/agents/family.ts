// A subagent's work counts toward the turn that started it.

import { latestReadings } from '../log/quota.ts';
import { groupBy } from '../system/groups.ts';
import type { HistoryRow, SeenTurn } from './history.ts';

type Relative = Pick<SeenTurn, 'row' | 'parent'>;

export const isSubagent = (row?: HistoryRow): boolean => row?.frontEnd === 'subagent' || row?.frontEnd === 'review';

/**
 * Groups turns by the id of the turn that they count toward. `known` are turns from earlier readings. A subagent whose
 * parent is among neither keeps its own turn.
 */
export function groupByOwner<Turn extends SeenTurn>(turns: Turn[], known: HistoryRow[] = []): Map<string, Turn[]> {
  const seenIds = new Set(turns.map(({ row }) => row.turnId));
  const earlier = known.flatMap((row): Relative | [] => {
    if (!isSubagent(row)) return { row };
    // It had no parent then. If it is seen again, it may have one now.
    return seenIds.has(row.turnId) ? [] : { row, parent: { threadIds: [] } };
  });
  const relatives: Relative[] = [...earlier, ...turns];
  const topTurnIds = new Set(relatives.flatMap(({ row, parent }) => (parent ? [] : row.turnId)));
  const threads = groupBy(relatives, ({ row }) => row.threadId);
  for (const thread of threads.values()) thread.sort((a, b) => (a.row.startedAt < b.row.startedAt ? -1 : 1));

  /** `visited` ends the walk if files name each other as parents. */
  function ownerOf(turn: Relative, visited: Relative[]): string {
    const { row, parent } = turn;
    if (!parent || topTurnIds.has(row.turnId) || visited.includes(turn)) return row.turnId;
    if (parent.turnId && topTurnIds.has(parent.turnId)) return parent.turnId;
    for (const threadId of parent.threadIds) {
      // Claude Code files a subagent under its parent's thread, beside the other subagents.
      const candidates = threads.get(threadId)?.filter((other) => threadId !== row.threadId || !other.parent) ?? [];
      const starter = candidates.findLast((other) => other.row.startedAt <= row.startedAt) ?? candidates[0];
      if (starter) return ownerOf(starter, [...visited, turn]);
    }
    return row.turnId;
  }
  return groupBy(turns, (turn) => ownerOf(turn, []));
}

/** Adds to a turn's row what these sightings of it and of its subagents know, apart from tokens. */
export function withFamily(row: HistoryRow, members: Pick<SeenTurn, 'row' | 'files'>[]): HistoryRow {
  // Only a review's worker records what the review ran with.
  const { model, effort, sandbox } = [row, ...members.map((member) => member.row)].find(({ model }) => model) ?? row;
  const patched = new Set(members.flatMap(({ files }) => files ?? []));
  // It is never 0, since a shell command's writes leave no record.
  const filesChanged = Math.max(patched.size, ...members.map((member) => member.row.filesChanged ?? 0)) || undefined;
  const quota = latestReadings(members.flatMap((member) => member.row.quota ?? []));
  return { ...row, model, effort, sandbox, filesChanged, quota };
}
