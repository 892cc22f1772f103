import { readConfig } from '../config/store.ts';
import { withLock } from '../system/lock.ts';
import { listSourceFiles } from './files.ts';
import { lastSummaryFor, rememberSummary } from './last-import.ts';
import type { ImportSummary } from './summary.ts';
import type { ImportInputs, OnProgress } from './update.ts';

export interface ImportOptions {
  /** Also import the periods when logging was off. */
  includeOff?: boolean;
  onProgress?: OnProgress;
}

/** Adds to the log what Codex's rollouts and Claude Code's transcripts know and it does not. */
export async function importHistory({ includeOff, onProgress }: ImportOptions = {}): Promise<ImportSummary> {
  const { choices, loggingOff } = readConfig();
  const inputs: ImportInputs = {
    files: listSourceFiles(),
    periods: includeOff ? [] : loggingOff,
    fillsCatalog: choices.threads !== 'off',
  };
  const unchanged = lastSummaryFor(inputs);
  if (unchanged) return unchanged;
  // Most imports find nothing new, and need not load the readers.
  const { updateLog } = await import('./update.ts');
  return withLock('import', async () => rememberSummary(inputs, await updateLog(inputs, onProgress)));
}
