// How far each history file has been imported. It is only a cache: without it, the files are read again, and the log
// and the record of requests say what is known already.

import { hash } from 'node:crypto';
import { statSync } from 'node:fs';
import { basename } from 'node:path';
import * as z from 'zod/mini';
import type { FileReading, Position } from '../agents/history.ts';
import type { Period } from '../config/store.ts';
import { listLogFiles, listRequestFiles } from '../log/store.ts';
import { Cache } from '../system/cache.ts';
import { readTail } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import type { Span } from '../system/time.ts';
import { removePath, tryWriting } from '../system/write.ts';
import type { SourceFile } from './files.ts';
import type { Billed } from './statements.ts';

export interface FileProgress extends Pick<FileReading, 'problem'> {
  stamp: string;
  /** Absent when the file must be read from its start next time. */
  offset?: number;
  skippedLines?: number;
  /** Set when something was left out because logging was off: how many turns. */
  whileOff?: number;
  /** The keys of its own thread, and then of its parents: the threads that started it or that it was forked from. */
  threads?: string[];
  /** When its latest turn was last seen. */
  until?: number;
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
const CACHES_OF_FIRST_RELEASE = ['last.json', 'rollouts.json', 'transcripts.json'];

/** Raise it when a reader learns something new. The next import then reads every file again, and corrects the record. */
const READERS_VERSION = 5;

const progressCache = new Cache(
  'import/files',
  z.object({
    readers: z.literal(READERS_VERSION),
    recordSizes: z.record(z.string(), z.number()),
    progress: z.custom<Progress>(),
  }),
);

function recordSizes(): Record<string, number> {
  const files = [...listLogFiles(), ...listRequestFiles()];
  return Object.fromEntries(
    files.map(({ path }) => [basename(path), statSync(path, { throwIfNoEntry: false })?.size ?? 0]),
  );
}

/** Undefined when there is none, or when some of what was imported has been deleted since. */
export function readProgress(): Progress | undefined {
  const saved = progressCache.read();
  const sizes = recordSizes();
  return saved && Object.entries(saved.recordSizes).every(([name, size]) => (sizes[name] ?? 0) >= size)
    ? saved.progress
    : undefined;
}

export function writeProgress(progress: Progress): void {
  progressCache.write({ readers: READERS_VERSION, recordSizes: recordSizes(), progress });
  tryWriting(() => {
    for (const name of CACHES_OF_FIRST_RELEASE) removePath(tandemPath('cache', 'import', name));
  });
}

const checkOf = (path: string, offset: number): string =>
  hash('md5', readTail(path, CHECKED_BYTES, offset)).slice(0, 12);

/** Each file's reader state, for resuming. It is sharded over 16 files, so that one new turn loads only a few. */
export class Positions {
  private readonly shards = new Map<string, Record<string, SavedPosition>>();

  private cacheOf(name: string): Cache<Record<string, SavedPosition>> {
    return new Cache(`import/positions-${name}`, z.custom<Record<string, SavedPosition>>());
  }

  private shardOf({ key }: SourceFile): Record<string, SavedPosition> {
    const name = key.charAt(0);
    const shard = this.shards.get(name) ?? this.cacheOf(name).read() ?? {};
    this.shards.set(name, shard);
    return shard;
  }

  /** Undefined unless the file has only grown since it was read up to `offset`. */
  get(file: SourceFile, offset: number | undefined): Position | undefined {
    const saved = this.shardOf(file)[file.key];
    if (!saved || saved.offset !== offset || file.bytes <= offset) return undefined;
    return saved.check === checkOf(file.path, offset) ? saved : undefined;
  }

  set(file: SourceFile, position: Position | undefined): void {
    const shard = this.shardOf(file);
    if (position) shard[file.key] = { ...position, check: checkOf(file.path, position.offset) };
    else delete shard[file.key];
  }

  /** Drops the positions of files that are gone. */
  write({ files }: Progress): void {
    for (const [name, shard] of this.shards) {
      this.cacheOf(name).write(Object.fromEntries(Object.entries(shard).filter(([key]) => key in files)));
    }
  }
}
