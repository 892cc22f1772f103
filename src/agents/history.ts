// What Tandem needs of an agent's own record of its work: its turns, which turn a subagent's work counts toward, and
// what was said. That text is read from the history each time, and Tandem keeps none of it.

import { latestReadings } from '../log/quota.ts';
import type { ModelRequest } from '../log/request.ts';
import type { Row, Tokens } from '../log/row.ts';
import type { OnUnreadable } from '../system/files.ts';
import { groupBy } from '../system/groups.ts';
import type { Span } from '../system/time.ts';
import type { Statement } from './statement.ts';

export type HistoryRow = Row & Required<Pick<Row, 'threadId' | 'turnId' | 'startedAt' | 'outcome'>>;

/** A turn as far as one file shows it. */
export interface SeenTurn {
  /** Without tokens, which are the sum of the turn's requests in all files. */
  row: HistoryRow;
  /** Those in the part of the file that was just read. */
  requests: ModelRequest[];
  /** Requests that the file only copied from another thread, and that an earlier reading may have counted. */
  copies?: Pick<ModelRequest, 'id' | 'time'>[];
  /** The file says that it copied the turn. That counts only where no file has the original. */
  isCopy?: boolean;
  /** Its requests may be copies all the same, because the file of the thread that it was forked from is gone. */
  isGuess?: boolean;
  /** It counts as a turn only if a model did work for it. */
  needsTokens?: boolean;
  /** Set for a subagent's turn: the turn that it works for, and the threads above it, the nearest first. */
  parent?: { turnId?: string; threadIds: string[] };
  /** The paths that it patched. */
  files?: string[];
  /** A hash of the address of the repository's remote, which its worktrees share. */
  remote?: string;
}

/** A tool call that handed a turn to another agent. */
export interface SeenCall {
  row: Row;
  /** No result shows that it ran: it may be running, or waiting for permission. Only its turn can prove it. */
  isUnproven?: boolean;
}

/** A thread that a command's output names, with how its turn ended and what it took, where the output shows that. */
export interface PrintedThread extends Partial<Tokens>, Pick<Row, 'outcome' | 'errorKind'> {
  threadId: string;
}

/** A shell command whose words start no agent. A script or a function behind them still may have. */
export interface ShellRun extends Span, Pick<Row, 'tool' | 'cwd' | 'skill' | 'viaAgent' | 'subagent'> {
  toolUseId: string;
  /** Its words, as Bash. They are read from the history again, since few are ever needed. */
  readScript: () => string;
  printed?: PrintedThread[];
  /** Set when it was stopped, or went on in the background, so that a turn may have outlived it. */
  cutShort?: 'timeout' | 'user-cancelled' | 'unknown';
}

/** Where a reading stopped. `state` is the reader's own, holds no text, and survives being stored as JSON. */
export interface Position {
  offset: number;
  state: unknown;
}

export interface FileReading {
  turns: SeenTurn[];
  calls: SeenCall[];
  shellRuns: ShellRun[];
  /** Right only if the file was read from its start. */
  statements?: Statement[];
  position: Position;
  skippedLines: number;
  /** Why nothing could be made of the file. */
  problem?: string;
  /** Of the model, where the file names it. */
  provider?: string;
  /** The thread that it was forked from, where only that thread's file tells how much it copied. */
  forkedFrom?: string;
}

/** Reads up to the byte `end`, from a saved position or else from the start.  */
export type FileReader = (path: string, end: number, from?: Position) => FileReading;

/** Gives a keyed hash of the prompt that began a turn. */
export type FingerprintReader = (turn: HistoryRow) => string | undefined;

export interface History {
  /** Without `folder`, those in the agent's present one. */
  listFiles(onUnreadable: OnUnreadable, folder?: string): string[];
  /** The metadata file beside this one that its reader consults, if it can have one. */
  sidecarOf?(path: string): string | undefined;
  /** `paths` are all the files that were listed, among which the reader looks for a fork's relatives. */
  reader(paths: string[]): Promise<FileReader>;
  /** Absent for an agent that is not delegated to. */
  fingerprintReader?(paths: string[]): Promise<FingerprintReader>;
  /** The skills whose use no request shows, for the user and the projects in these folders. */
  skillsUsedBesideLog?(folders: string[]): string[];
}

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

/** Adds to a turn's row what the other rows of it and of its subagents know, apart from tokens. */
export function withFamily(row: HistoryRow, members: Pick<SeenTurn, 'row' | 'files'>[]): HistoryRow {
  // Only a review's worker records what the review ran with.
  const { model, effort, sandbox } = [row, ...members.map((member) => member.row)].find(({ model }) => model) ?? row;
  const patched = new Set(members.flatMap(({ files }) => files ?? []));
  // It is never 0, since a shell command's writes leave no record.
  const filesChanged = Math.max(patched.size, ...members.map((member) => member.row.filesChanged ?? 0)) || undefined;
  const quota = latestReadings(members.flatMap((member) => member.row.quota ?? []));
  return { ...row, model, effort, sandbox, filesChanged, quota };
}

/** A prompt, and what came of it. */
export interface Exchange {
  /** Absent in a history that has no turn ids. */
  turnId?: string;
  time: number;
  prompt: string;
  answer?: string;
  /** The paths that the agent's editing tools were given. */
  files: string[];
}

export interface ToolCall {
  /** As in its request. */
  contextId: string;
  time: number;
  tool: string;
  /** The shell script that it ran. */
  script?: string;
  /** The file that it read, and which part. */
  read?: { file: string; part: string };
  /** Of its output. */
  bytes: number;
  /** The id of the command that it left running. */
  started?: string;
  /** The id of the command that it checked on. Empty if the call does not show it. */
  polled?: string;
}

/** A thread whose history is gone has no title, no prompts and no exchanges. */
export interface ThreadTexts {
  /** The name that the agent's own picker shows. */
  title(threadId: string): string | undefined;
  /** Whether `test` accepts one of the prompts. They come oldest first, and the reading ends with the one accepted. */
  somePrompt(threadId: string, test: (prompt: string) => boolean): boolean;
  exchanges(threadId: string): Exchange[];
  /** Those of the given contexts of the thread, each context's in order. */
  calls(threadId: string, contextIds: string[]): ToolCall[];
  /** The ids of the tool calls that it and its subagents made. Absent where delegations are not logged by such ids. */
  toolUseIds?(threadId: string): Set<string>;
}
