// Reads the agents' files. What a file held is cached, so that only new and changed ones are opened.
import { statSync } from 'node:fs';
import * as z from 'zod/mini';
import { listTranscripts, readTranscript, type Transcript } from '../agents/claude/transcript.ts';
import { listRollouts } from '../agents/codex/rollout/files.ts';
import { locatorAmong } from '../agents/codex/rollout/locate.ts';
import { type Scan, scanRollout } from '../agents/codex/rollout/scan.ts';
import { describeError } from '../system/errors.ts';
import { readCache, writeCache } from './cache.ts';
import { type IsOff, spanOfRow, spanOfTurn } from './periods.ts';

interface SourceFile {
  path: string;
  bytes: number;
  /** Changes whenever the file does. */
  stamp: string;
}

export interface SourceFiles {
  rollouts: SourceFile[];
  transcripts: SourceFile[];
}

export interface UnreadableFile {
  path: string;
  reason: string;
}

export interface Sources {
  rollouts: Map<string, Scan>;
  transcripts: Map<string, Transcript>;
  unreadable: UnreadableFile[];
}

function describeFiles(paths: string[]): SourceFile[] {
  return paths.flatMap((path) => {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size > 0
      ? { path, bytes: stats.size, stamp: `${stats.size} ${stats.ctimeMs}` }
      : [];
  });
}

export function listSourceFiles(): SourceFiles {
  return { rollouts: describeFiles(listRollouts()), transcripts: describeFiles(listTranscripts()) };
}

interface Reader<Content> {
  cacheName: string;
  read: (path: string) => Content;
  /** Not even the cache may hold what happened while logging was off. */
  mayKeep: (content: Content) => boolean;
}

export function readSources(files: SourceFiles, isOff: IsOff, onRead: (done: number, total: number) => void): Sources {
  const total = [...files.rollouts, ...files.transcripts].reduce((sum, { bytes }) => sum + bytes, 0);
  const unreadable: UnreadableFile[] = [];
  let done = 0;

  function readAll<Content>(group: SourceFile[], { cacheName, read, mayKeep }: Reader<Content>): Map<string, Content> {
    const known = new Map(readCache(cacheName, z.array(z.tuple([z.string(), z.custom<Content>()]))));
    const kept = new Map<string, Content>();
    const contents = new Map<string, Content>();
    for (const { path, stamp, bytes } of group) {
      const key = `${path} ${stamp}`;
      try {
        const content = known.get(key) ?? read(path);
        contents.set(path, content);
        if (mayKeep(content)) kept.set(key, content);
      } catch (error) {
        unreadable.push({ path, reason: describeError(error) });
      }
      done += bytes;
      onRead(done, total);
    }
    if (kept.size !== known.size || [...kept.keys()].some((key) => !known.has(key))) writeCache(cacheName, [...kept]);
    return contents;
  }

  const locate = locatorAmong(files.rollouts.map(({ path }) => path));
  const rollouts = readAll<Scan>(files.rollouts, {
    cacheName: 'rollouts',
    read: (path) => scanRollout(path, { locate }),
    mayKeep: ({ turns }) => !turns.some((turn) => isOff(spanOfTurn(turn))),
  });
  const transcripts = readAll<Transcript>(files.transcripts, {
    cacheName: 'transcripts',
    read: readTranscript,
    mayKeep: ({ calls }) => !calls.some(({ row }) => isOff(spanOfRow(row))),
  });
  for (const [path, { meta }] of rollouts) if (!meta) unreadable.push({ path, reason: 'it names no thread' });
  return { rollouts, transcripts, unreadable };
}
