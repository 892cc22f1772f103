// Finds the delegations that a script or a shell function made, where the command's own words do not show one.

import type { HistoryRow, PrintedThread, ShellRun } from '../agents/history.ts';
import { type Row, spanOfRow } from '../log/row.ts';
import { orUndefined } from '../system/errors.ts';
import { commandsIn, type ShellCommand } from '../system/shell.ts';
import { isoTime, overlaps, type Span, timeOfId } from '../system/time.ts';
import { beginningIn, FRONT_ENDS, isNearby, type Joinable, LAUNCH_MS, SLACK_MS } from './join.ts';

/** When a turn of this command can have begun. One that went to the background returned before that. */
export const launchSpanOf = ({ from, to, cutShort }: ShellRun): Span => ({
  from,
  to: to + (cutShort === 'unknown' ? LAUNCH_MS : 0),
});

/** Programs that run none of the user's code. Any other may be a script, a test or a build that calls Codex. */
const INERT_PROGRAMS = new Set(
  `: [ true false exit break continue wait sleep date echo printf read seq cd pushd popd pwd export set unset which ls
  tree find du df stat file cat head tail wc grep egrep rg sed awk cut tr sort uniq diff cmp jq tee basename dirname
  realpath mkdir touch cp mv rm ln chmod tar zip unzip gzip curl wget ping ps pgrep lsof kill
  start-sleep get-content get-childitem select-string write-output`.split(/\s+/),
);
/** Git's other commands can run hooks. */
const INERT_IN_GIT = new Set('status diff log show blame grep branch add rev-parse ls-files fetch clone'.split(' '));

function isInert({ program, args }: ShellCommand): boolean {
  const first = args[0]?.value ?? '';
  // Without an option, `test` is more likely a project's script than the shell's own.
  if (program === 'test') return /^-[a-z]$/.test(first);
  return program === 'git' ? INERT_IN_GIT.has(first) : INERT_PROGRAMS.has(program.toLowerCase());
}

function canStartAgent({ readScript }: ShellRun): boolean {
  const commands = orUndefined(() => commandsIn(readScript())) ?? [];
  return commands.length === 0 || !commands.every(isInert);
}

/** A log that a command merely prints names its threads too, so the turn must also have begun during the command. */
function wasStartedBy(run: ShellRun, { row, from, to }: Joinable): boolean {
  if (run.printed?.some(({ threadId }) => threadId === row.threadId)) return true;
  const isHeadless = FRONT_ENDS.shell?.includes(row.frontEnd ?? '') === true;
  const isInFolder = run.cwd !== undefined && row.cwd !== undefined && isNearby(run.cwd, row.cwd);
  // A command that ran to its end has waited for its turn.
  const fitsInside =
    overlaps(launchSpanOf(run), { from, to: from }) && (run.cutShort !== undefined || to <= run.to + SLACK_MS);
  return isHeadless && isInFolder && fitsInside && canStartAgent(run);
}

/** A row for a turn that the command started. Without the turn, all that is known of it is what was printed. */
function toRow(run: ShellRun, turn: HistoryRow | PrintedThread): Row {
  const { from, to, tool, skill, viaAgent, subagent, cutShort = 'unknown' } = run;
  // A script's exit status says nothing of a turn inside it, unless the script was stopped and cut the turn off.
  const outcome = turn.outcome === 'ok' ? 'unknown' : cutShort;
  return {
    ts: isoTime(to),
    observer: 'transcript',
    startedAt: isoTime(from),
    agent: 'codex',
    origin: 'shell',
    tool,
    skill,
    viaAgent,
    subagent,
    outcome,
    errorKind: outcome === 'timeout' ? outcome : undefined,
    ...('turnId' in turn
      ? { threadId: turn.threadId, turnId: turn.turnId }
      : { cwd: run.cwd, newThread: true, ...turn }),
  };
}

/** The tool-use id of the command behind a row. Its second and later turns have a number added. */
export const commandIdOf = ({ toolUseId = '' }: Row): string => toolUseId.replace(/#\d+$/, '');

/** A thread's id (UUIDv7) holds its start time, which tells a new session from an old log that is only printed. */
function beganDuring({ from, to }: ShellRun, threadId: string, others: Row[]): boolean {
  const time = timeOfId(threadId) ?? -1;
  const began = { from: time, to: time };
  // The command may show the log of a call that went to the background, and so never learnt its thread.
  const mayBeOf = (row: Row): boolean => {
    const span = spanOfRow(row);
    return !row.threadId && row.outcome === 'unknown' && overlaps({ ...span, to: span.to + LAUNCH_MS }, began);
  };
  return overlaps({ from, to }, began) && !others.some((row) => row.threadId === threadId || mayBeOf(row));
}

/**
 * A row for each of these turns that one of the commands started, and for each new thread that only a command's output
 * shows. `others` are the delegations that are known already.
 */
export function findHiddenCalls(runs: ShellRun[], candidates: Joinable[], others: Row[]): Row[] {
  const rows: Row[] = [];
  const usedIds = new Set(others.map(({ toolUseId }) => toolUseId));
  const add = (run: ShellRun, turn: HistoryRow | PrintedThread): void => {
    let toolUseId = run.toolUseId;
    for (let number = 2; usedIds.has(toolUseId); number++) toolUseId = `${run.toolUseId}#${number}`;
    usedIds.add(toolUseId);
    rows.push({ ...toRow(run, turn), toolUseId });
  };
  // Of several commands that ran at once, one that names the thread is the surest, and then the shortest.
  const doubtOf = ({ printed, from, to }: ShellRun): number => (printed?.length ? -1 : to - from);
  const inOrder = runs
    .filter(({ printed }) => candidates.length > 0 || printed?.length)
    .sort((a, b) => doubtOf(a) - doubtOf(b) || a.from - b.from);
  const taken = new Set<Joinable>();
  for (const run of inOrder) {
    for (const turn of beginningIn(candidates, { from: run.from - SLACK_MS, to: launchSpanOf(run).to + SLACK_MS })) {
      if (taken.has(turn) || !wasStartedBy(run, turn)) continue;
      add(run, turn.row);
      taken.add(turn);
    }
  }
  for (const run of inOrder) {
    for (const thread of run.printed ?? [])
      if (beganDuring(run, thread.threadId, [...others, ...rows])) add(run, thread);
  }
  return rows;
}
