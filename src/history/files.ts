import { statSync } from 'node:fs';
import { listTranscripts } from '../agents/claude/transcript-files.ts';
import { listRollouts } from '../agents/codex/rollout/files.ts';

export interface SourceFile {
  path: string;
  bytes: number;
  /** Changes whenever the file does. */
  stamp: string;
}

export interface SourceFiles {
  rollouts: SourceFile[];
  transcripts: SourceFile[];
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
