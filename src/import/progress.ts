// How far each history file has been imported. It is only a cache: without it, the files are read again, and the log
// and the record of requests say what is known already.

import { hash } from 'node:crypto';
import { statSync } from 'node:fs';
import { basename } from 'node:path';
import * as z from 'zod/mini';
import type { FileReading, Position } from '../agents/history.ts';
import type { Period } from '../config/store.ts';
import { billFile } from '../log/bills.ts';
import { listLogFiles, listRequestFiles } from '../log/store.ts';
import { Cache } from '../system/cache.ts';
import { readTail } from '../system/files.ts';
import type { Span } from '../system/time.ts';
import type { SourceFile } from './files.ts';
import type { Billed } from './statements.ts';

export interface FileProgress extends Pick<FileReading, 'problem'> {
  stamp: string;
  /** Absent when the file must be read from its start next time. */
  position?: SavedPosition;
  skippedLines?: number;
  /** Set when something was left out because logging was off: how many turns. */
  whileOff?: number;
  /** The keys of its own thread, and then of its parents: the threads that started it or that it was forked from. */
  threads: string[];
  /** When its latest turn was last seen. */
  until: number;
  /** When its calls ran. A turn of that time that turns up later may be one of theirs. */
  calls?: Span;
  billed?: Billed;
}

export interface Progress {
  /** By the file's key. */
  files: Record<string, FileProgress>;
  /** The periods that were left out. */
  periods: Period[];
  totals: Record<'turns' | 'delegations' | 'tokens' | 'unjoined', number>;
  /** The repository on this machine that has each remote. */
  repositories: Record<string, string>;
  /** Of the files of turns, requests and bills, by name. */
  recordSizes?: Record<string, number>;
}

export const NO_PROGRESS: Progress = {
  files: {},
  periods: [],
  totals: { turns: 0, delegations: 0, tokens: 0, unjoined: 0 },
  repositories: {},
};

interface SavedPosition extends Position {
  /** A hash of the bytes before the offset, which tells a file that has grown from one that was rewritten. */
  check: string;
}

const CHECKED_BYTES = 512;

/** Raise it when a reader learns something new. The next import then reads every file again, and corrects the record. */
const READERS_VERSION = 6;

const progressCache = new Cache('import/files', z.custom<Progress & { readers: number }>());

const sizesOf = (paths: string[]): Record<string, number> =>
  Object.fromEntries(paths.map((path) => [basename(path), statSync(path, { throwIfNoEntry: false })?.size ?? 0]));

const allSizes = (): Record<string, number> =>
  sizesOf([...[...listLogFiles(), ...listRequestFiles()].map(({ path }) => path), billFile()]);

/** Undefined when there is none, or when some of what was imported has been deleted since. */
export function readProgress(): Progress | undefined {
  const saved = progressCache.read();
  if (saved?.readers !== READERS_VERSION) return undefined;
  const recordSizes = allSizes();
  const isWhole = Object.entries(saved.recordSizes ?? {}).every(([name, size]) => (recordSizes[name] ?? 0) >= size);
  return isWhole ? { ...saved, recordSizes } : undefined;
}

/** `written` are the files of the record that have grown since `readProgress`. */
export function writeProgress(progress: Progress, written: string[]): void {
  const recordSizes = progress.recordSizes ? Object.assign(progress.recordSizes, sizesOf(written)) : allSizes();
  progressCache.write({ readers: READERS_VERSION, ...progress, recordSizes });
}

const checkOf = (path: string, offset: number): string =>
  hash('md5', readTail(path, CHECKED_BYTES, offset)).slice(0, 12);

export const toSaved = ({ path }: SourceFile, position: Position): SavedPosition => ({
  ...position,
  check: checkOf(path, position.offset),
});

/** Whether the file has only grown since it was read up to there. */
export const canResume = ({ path, bytes }: SourceFile, { offset, check }: SavedPosition): boolean =>
  bytes > offset && check === checkOf(path, offset);
