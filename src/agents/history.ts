// What Tandem needs of an agent's own record of its work.
import type { ModelRequest } from '../log/request.ts';
import type { Row, Tokens } from '../log/row.ts';
import type { OnUnreadable } from '../system/files.ts';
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
  threadId?: string;
  /** The thread that it was forked from, where only that thread's file tells how much it copied. */
  forkedFrom?: string;
}

/** Reads up to the byte `end`, from a saved position or else from the start.  */
export type FileReader = (path: string, end: number, from?: Position) => FileReading;

/** Gives a keyed hash of the prompt that began each turn of a thread, by turn id. */
export type FingerprintReader = (threadId: string) => Map<string, string>;

export interface History {
  /** Without `folder`, those in the agent's present one. */
  listFiles(onUnreadable: OnUnreadable, folder?: string): string[];
  /** The file beside this one that its reader consults, if it can have one. */
  sidecarOf?(path: string): string | undefined;
  /** `paths` are all the files that were listed, among which the reader looks for a fork's relatives. */
  reader(paths: string[]): Promise<FileReader>;
  /** Absent for an agent that is not delegated to. */
  fingerprintReader?(): Promise<FingerprintReader>;
}
