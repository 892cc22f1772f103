import { listFilesUnder } from '../../system/files.ts';
import { claudePath } from '../../system/paths.ts';

/** Sessions and their subagents. */
export function listTranscripts(): string[] {
  return listFilesUnder(claudePath('projects')).filter((path) => /(?<!\/tool-results\/[^/]*)\.jsonl$/.test(path));
}
