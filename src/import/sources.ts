// Reads the agents' files. What a file held is cached, so that only new and changed ones are opened.

import * as z from 'zod/mini';
import { readTranscript, type Transcript } from '../agents/claude/transcript.ts';
import { locatorAmong } from '../agents/codex/rollout/copies.ts';
import type { Span } from '../agents/codex/rollout/files.ts';
import { type Scan, type ScannedTurn, scanRollout } from '../agents/codex/rollout/scan.ts';
import type { Period } from '../config/store.ts';
import type { Row } from '../log/row.ts';
import { Cache } from '../system/cache.ts';
import { describeError } from '../system/errors.ts';
import type { SourceFile, SourceFiles, UnreadableFile } from './files.ts';

export interface Sources {
  rollouts: Map<string, Scan>;
  transcripts: Map<string, Transcript>;
  unreadable: UnreadableFile[];
}

interface Reader<Content> {
  cacheName: string;
  read: (path: string) => Content;
  /** Not even the cache may hold what happened while logging was off. Nor may it hold what another file can change. */
  mayKeep: (content: Content) => boolean;
}

export function readSources(files: SourceFiles, isOff: IsOff, onRead: (done: number, total: number) => void): Sources {
  const total = [...files.rollouts, ...files.transcripts].reduce((sum, { bytes }) => sum + bytes, 0);
  const unreadable = [...files.unreadable];
  let done = 0;

  function readAll<Content>(group: SourceFile[], { cacheName, read, mayKeep }: Reader<Content>): Map<string, Content> {
    const cache = new Cache(`import/${cacheName}`, z.array(z.tuple([z.string(), z.custom<Content>()])));
    const known = new Map(cache.read());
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
    if (kept.size !== known.size || [...kept.keys()].some((key) => !known.has(key))) cache.write([...kept]);
    return contents;
  }

  const locate = locatorAmong(files.rollouts.map(({ path }) => path));
  const rollouts = readAll<Scan>(files.rollouts, {
    cacheName: 'rollouts',
    read: (path) => scanRollout(path, { locate }),
    mayKeep: ({ turns, lacksParent }) => !lacksParent && !turns.some((turn) => isOff(spanOfTurn(turn))),
  });
  const transcripts = readAll<Transcript>(files.transcripts, {
    cacheName: 'transcripts',
    read: readTranscript,
    mayKeep: ({ calls }) => !calls.some(({ row }) => isOff(spanOfRow(row))),
  });
  for (const [path, { meta }] of rollouts) if (!meta) unreadable.push({ path, reason: 'it names no thread' });
  return { rollouts, transcripts, unreadable };
}

/** Whether logging was off at any moment of a span. */
export type IsOff = (span: Span) => boolean;

export function offDuring(periods: Period[]): IsOff {
  const spans = periods.map(({ from, to }) => ({ from: Date.parse(from), to: to ? Date.parse(to) : Infinity }));
  return ({ from, to }) => spans.some((off) => from < off.to && off.from <= to);
}

export function spanOfRow({ startedAt, ts }: Row): Span {
  return { from: Date.parse(startedAt ?? ts), to: Date.parse(ts) };
}

export function spanOfTurn({ startedAt, lastSeenAt }: ScannedTurn): Span {
  return { from: startedAt, to: lastSeenAt };
}
