// Finds the Codex turn that each of Claude Code's calls started. Few calls name their turn, and many not even the thread.

import type { FingerprintReader, HistoryRow } from '../agents/history.ts';
import { type Origin, type Row, spanOfRow } from '../log/row.ts';
import { isInside } from '../system/files.ts';
import { SECOND_MS, type Span } from '../system/time.ts';

/** The two agents can write their records of one event up to this far apart. */
export const SLACK_MS = SECOND_MS;
/** How long after a call has returned its turn may still begin in the background. */
export const LAUNCH_MS = 30 * SECOND_MS;

/** The values of `frontEnd` that Codex records for a thread which each kind of call began. */
export const FRONT_ENDS: Partial<Record<Origin, string[]>> = {
  shell: ['exec', 'review'],
  mcp: ['mcp', 'exec', 'tandem'],
  plugin: ['vscode', 'review'],
};
const STARTS_NO_TURN = new Set(['session-not-found', 'archived', 'busy']);

/** From the strongest to the weakest. */
const MATCH_KINDS = ['thread', 'prompt', 'circumstance'] as const;
type MatchKind = (typeof MATCH_KINDS)[number];

export interface Joinable extends Span {
  row: HistoryRow;
}

interface Match {
  call: Row;
  turn: HistoryRow;
  /** A sort key, compared lexicographically. Lower is a better match. */
  doubts: number[];
}

const namedThread = (call: Row): string | undefined =>
  call.outcome === 'silent-new-session' ? undefined : call.threadId;

/** The turns that began in this span, by binary search. */
export function beginningIn(sorted: Joinable[], { from, to }: Span): Joinable[] {
  const firstFrom = (time: number): number => {
    let [low, high] = [0, sorted.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((sorted[middle] as Joinable).from < time) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  return sorted.slice(firstFrom(from), firstFrom(to + 1));
}

export const isNearby = (a: string, b: string): boolean => isInside(a, b) || isInside(b, a);

/** Without a thread id or the same prompt, a turn must look in every way like one that this call would start. */
function looksStartedBy(call: Row, { row, to }: Joinable): boolean {
  const isNew = call.newThread || call.outcome === 'silent-new-session';
  const isInFolder = !call.cwd || !row.cwd || isNearby(call.cwd, row.cwd);
  const outlivedCall = call.outcome === 'ok' && to > Date.parse(call.ts) + SLACK_MS;
  const hasFrontEnd = FRONT_ENDS[call.origin ?? 'manual']?.includes(row.frontEnd ?? '') === true;
  return hasFrontEnd && isInFolder && !outlivedCall && (row.newThread === true || !isNew);
}

function matchKindOf(call: Row, turn: Joinable, fingerprintOf: FingerprintReader): MatchKind | undefined {
  const threadId = namedThread(call);
  if (threadId === turn.row.threadId) return 'thread';
  // A review's worker has a thread of its own, which its caller is never told.
  if (threadId && !(call.isReview && turn.row.frontEnd === 'review')) return undefined;
  const fingerprint = call.fingerprint && fingerprintOf(turn.row);
  if (fingerprint && fingerprint === call.fingerprint) return 'prompt';
  // A review and the plugin put the caller's words into a prompt of their own.
  const hasOtherPrompt = fingerprint && !turn.row.isReview && call.origin !== 'plugin';
  return !hasOtherPrompt && looksStartedBy(call, turn) ? 'circumstance' : undefined;
}

function matchesOf(call: Row, turns: Joinable[], fingerprintOf: FingerprintReader): Match[] {
  if (STARTS_NO_TURN.has(call.errorKind ?? '')) return [];
  const { from, to } = spanOfRow(call);
  const runsOn = call.outcome === 'unknown' && call.elapsedMs === undefined;
  const matches: Match[] = [];
  for (const turn of beginningIn(turns, { from: from - SLACK_MS, to: to + (runsOn ? LAUNCH_MS : SLACK_MS) })) {
    const kind = matchKindOf(call, turn, fingerprintOf);
    if (!kind) continue;
    const isOutside = turn.from < from || (turn.from > to && !runsOn);
    const doubts = [
      MATCH_KINDS.indexOf(kind),
      Number(isOutside),
      Number(call.cwd !== turn.row.cwd),
      Math.abs(turn.from - from),
    ];
    matches.push({ call, turn: turn.row, doubts });
  }
  return matches;
}

function byDoubt(a: Match, b: Match): number {
  return a.doubts.map((doubt, index) => doubt - (b.doubts[index] ?? 0)).find(Boolean) ?? 0;
}

/** The turns that a call may have started, in the order in which they began. */
export function candidatesAmong(turns: HistoryRow[]): Joinable[] {
  return turns
    .filter(({ agent, frontEnd, withdrawn }) => agent === 'codex' && frontEnd !== 'subagent' && !withdrawn)
    .map((row) => ({ row, ...spanOfRow(row) }))
    .sort((a, b) => a.from - b.from);
}

/** Greedy one-to-one matching of calls and turns, the surest pair first. */
export function joinCalls(
  calls: Row[],
  candidates: Joinable[],
  fingerprintOf: FingerprintReader,
): Map<Row, HistoryRow> {
  const matches = calls.flatMap((call) => matchesOf(call, candidates, fingerprintOf));
  const joined = new Map<Row, HistoryRow>();
  const taken = new Set<HistoryRow>();
  for (const { call, turn } of matches.sort(byDoubt)) {
    if (joined.has(call) || taken.has(turn)) continue;
    joined.set(call, turn);
    taken.add(turn);
  }
  return joined;
}
