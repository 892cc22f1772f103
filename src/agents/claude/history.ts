import { basename, join } from 'node:path';
import { listFilesUnder } from '../../system/files.ts';
import { claudePath } from '../../system/home.ts';
import type { History } from '../history.ts';

export const claudeHistory: History = {
  listFiles: (onUnreadable, folder = claudePath()) =>
    listFilesUnder(join(folder, 'projects'), onUnreadable).filter((path) =>
      /(?<![\\/]tool-results[\\/][^\\/]*)\.jsonl$/.test(path),
    ),
  sidecarOf: (path) => (basename(path).startsWith('agent-') ? path.replace(/\.jsonl$/, '.meta.json') : undefined),
  // Most imports find nothing new, and need not load the reader.
  reader: async () => (await import('./transcript/reader.ts')).readTranscript,
};
