// Finds the delegations that a script or a shell function made, where the command's own words do not show one.

import type { HistoryRow, ShellRun } from '../agents/history.ts';
import type { Row } from '../log/row.ts';
import type { Span } from '../system/time.ts';
import { isoTime, overlaps } from '../system/time.ts';
import type { Joinable } from './join.ts';
import { beginningIn, FRONT_ENDS, isNearby, LAUNCH_MS, SLACK_MS } from './join.ts';

/** When a turn of this command can have begun. One that went to the background returned before that. */
export const launchSpanOf = ({ from, to, cutShort }: ShellRun): Span => ({
  from,
  to: to + (cutShort === 'unknown' ? LAUNCH_MS : 0),
});

/** A log that a command merely prints names its threads too, so the turn must also have begun during the command. */
function wasStartedBy(run: ShellRun, { row, from, to }: Joinable): boolean {
  if (run.threadIds?.includes(row.threadId)) return true;
  const isHeadless = FRONT_ENDS.shell?.includes(row.frontEnd ?? '') === true;
  const isInFolder = run.cwd !== undefined && row.cwd !== undefined && isNearby(run.cwd, row.cwd);
  // A command that ran to its end has waited for its turn.
  const fitsInside =
    overlaps(launchSpanOf(run), { from, to: from }) && (run.cutShort !== undefined || to <= run.to + SLACK_MS);
  return isHeadless && isInFolder && fitsInside;
}

function toRow(run: ShellRun, turn: HistoryRow, toolUseId: string): Row {
  const { from, to, tool, skill, viaAgent, subagent, cutShort = 'unknown' } = run;
  // The command's status says nothing of one turn inside it, except of a turn that it cut off.
  const outcome = turn.outcome === 'ok' ? 'unknown' : cutShort;
  return {
    ts: isoTime(to),
    observer: 'transcript',
    startedAt: isoTime(from),
    agent: turn.agent,
    origin: 'shell',
    tool,
    toolUseId,
    threadId: turn.threadId,
    turnId: turn.turnId,
    skill,
    viaAgent,
    subagent,
    outcome,
    errorKind: outcome === 'timeout' ? outcome : undefined,
  };
}

/** The logged rows of these commands. Their turns are taken, so they are not found again. */
export function knownHiddenCalls(runs: ShellRun[], logged: Row[]): Row[] {
  const ids = new Set(logged.length > 0 ? runs.map(({ toolUseId }) => toolUseId) : []);
  return logged.filter(({ toolUseId = '' }) => ids.has(toolUseId.replace(/#\d+$/, '')));
}

/** A row for each of these turns that one of the commands started. `isLogged` tells the tool-use ids in use. */
export function findHiddenCalls(
  runs: ShellRun[],
  candidates: Joinable[],
  isLogged: (toolUseId: string) => boolean,
): Row[] {
  const rows = new Map<string, Row>();
  const taken = new Set<Joinable>();
  // Of several commands that ran at once, one that names the thread is the surest, and then the shortest.
  const doubtOf = ({ threadIds, from, to }: ShellRun): number => (threadIds?.length ? -1 : to - from);
  for (const run of candidates.length > 0 ? runs.toSorted((a, b) => doubtOf(a) - doubtOf(b)) : []) {
    for (const turn of beginningIn(candidates, { from: run.from - SLACK_MS, to: launchSpanOf(run).to + SLACK_MS })) {
      if (taken.has(turn) || !wasStartedBy(run, turn)) continue;
      let toolUseId = run.toolUseId;
      for (let number = 2; rows.has(toolUseId) || isLogged(toolUseId); number++)
        toolUseId = `${run.toolUseId}#${number}`;
      rows.set(toolUseId, toRow(run, turn.row, toolUseId));
      taken.add(turn);
    }
  }
  return [...rows.values()];
}
