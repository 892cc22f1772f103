import { statSync } from 'node:fs';
import { listTranscripts } from '../agents/claude/transcript.ts';
import { listRollouts } from '../agents/codex/rollout/files.ts';
import { describeError } from '../system/errors.ts';
import type { OnUnreadable } from '../system/files.ts';
import { stampOf } from '../system/files.ts';

export interface SourceFile {
  path: string;
  bytes: number;
  /** Changes whenever the file does. */
  stamp: string;
}

export interface UnreadableFile {
  path: string;
  reason: string;
}

export interface SourceFiles {
  rollouts: SourceFile[];
  transcripts: SourceFile[];
  unreadable: UnreadableFile[];
}

function describeFiles(paths: string[], onUnreadable: OnUnreadable): SourceFile[] {
  return paths.flatMap((path) => {
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (stats?.isFile() && stats.size > 0) return { path, bytes: stats.size, stamp: stampOf(stats) };
    } catch (error) {
      onUnreadable(path, error);
    }
    return [];
  });
}

export function listSourceFiles(): SourceFiles {
  const unreadable: UnreadableFile[] = [];
  const onUnreadable: OnUnreadable = (path, error) => unreadable.push({ path, reason: describeError(error) });
  return {
    rollouts: describeFiles(listRollouts(onUnreadable), onUnreadable),
    transcripts: describeFiles(listTranscripts(onUnreadable), onUnreadable),
    unreadable,
  };
}
