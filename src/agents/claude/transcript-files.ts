import { listFilesUnder, type OnUnreadable } from '../../system/files.ts';
import { claudePath } from '../../system/paths.ts';

/** Sessions and their subagents. */
export function listTranscripts(onUnreadable: OnUnreadable): string[] {
  return listFilesUnder(claudePath('projects'), onUnreadable).filter((path) =>
    /(?<!\/tool-results\/[^/]*)\.jsonl$/.test(path),
  );
}
