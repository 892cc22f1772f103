// One thread as it stands now, for callers that follow a turn. It needs no import.

import { spanOfRow, sumTokens, type Tokens } from '../../../log/row.ts';
import { orUndefined } from '../../../system/errors.ts';
import { SECOND_MS } from '../../../system/time.ts';
import { groupByOwner, type HistoryRow, type SeenTurn, withFamily } from '../../history.ts';
import { findRollouts, rolloutsBegunIn } from './files.ts';
import { readRollout } from './reader.ts';
import { readMeta } from './records.ts';

/** A turn with the work of the subagents and reviews that it started. */
export interface HistoryTurn extends HistoryRow {
  /** Absent while it has no end record. */
  endedAt?: string;
  lastSeenAt: string;
  tokens?: Tokens;
}

export interface ThreadHistory {
  threadId: string;
  cwd?: string;
  turns: HistoryTurn[];
}

/** A review's child begins just before its turn does, and a running turn's just after its latest record. */
const MARGIN_MS = 30 * SECOND_MS;

function readIfChild(path: string, family: Set<string>): SeenTurn[] {
  const meta = readMeta(path);
  if (!meta || meta.role === 'main' || family.has(meta.threadId)) return [];
  if (meta.parentIds[0] && !family.has(meta.parentIds[0])) return [];
  family.add(meta.threadId);
  return readRollout(path).turns;
}

/** Only a thread that began during one of the turns can be a child, so few files are opened. */
function descendantsOf(turns: SeenTurn[], family: Set<string>): SeenTurn[] {
  if (turns.length === 0) return [];
  const spans = turns
    .map(({ row }) => spanOfRow(row))
    .map(({ from, to }) => ({ from: from - MARGIN_MS, to: to + MARGIN_MS }));
  // Another thread's damaged file must not hide this one's turns.
  const children = rolloutsBegunIn(spans).flatMap((path) => orUndefined(() => readIfChild(path, family)) ?? []);
  return [...children, ...descendantsOf(children, family)];
}

function toHistoryTurn(own: SeenTurn, members: SeenTurn[]): HistoryTurn[] {
  const tokens = sumTokens(members.flatMap(({ requests }) => requests.map(({ usage }) => usage)));
  if (own.needsTokens && !tokens) return [];
  const row = withFamily(own.row, members);
  return [{ ...row, endedAt: row.elapsedMs === undefined ? undefined : row.ts, lastSeenAt: row.ts, tokens }];
}

/** One thread's turns, oldest first. Undefined when Codex has no history of it. */
export async function readThreadHistory(threadId: string): Promise<ThreadHistory | undefined> {
  const paths = findRollouts(threadId);
  const meta = paths[0] === undefined ? undefined : readMeta(paths[0]);
  if (!meta) return undefined;
  const own = paths.flatMap((path) => readRollout(path).turns);
  const families = groupByOwner([...own, ...descendantsOf(own, new Set([meta.threadId]))]);
  const turns = own.flatMap((turn) => toHistoryTurn(turn, families.get(turn.row.turnId) ?? [turn]));
  return { threadId: meta.threadId, cwd: meta.cwd, turns };
}
