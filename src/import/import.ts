import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import * as z from 'zod/mini';
import { readConfig } from '../config/store.ts';
import { listLogFiles } from '../log/store.ts';
import { withLock } from '../system/lock.ts';
import { readCache, writeCache } from './cache.ts';
import { listSourceFiles } from './files.ts';
import { type ImportSummary, summarySchema } from './summary.ts';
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

// Lets an import that has nothing to do stop after listing the files.

const lastSchema = z.object({ digest: z.string(), logSizes: z.record(z.string(), z.number()), summary: summarySchema });

const digestOf = (inputs: ImportInputs): string => createHash('sha256').update(JSON.stringify(inputs)).digest('hex');
const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** Undefined unless the last import had the same inputs and the log has only grown since. */
export function lastSummaryFor(inputs: ImportInputs): ImportSummary | undefined {
  const last = readCache('last', lastSchema);
  if (last?.digest !== digestOf(inputs)) return undefined;
  const sizes = new Map(listLogFiles().map(({ day, path }) => [day, sizeOf(path)]));
  if (Object.entries(last.logSizes).some(([day, size]) => (sizes.get(day) ?? 0) < size)) return undefined;
  return { ...last.summary, added: { turns: 0, delegations: 0, threads: 0 }, updated: 0 };
}

export function rememberSummary(inputs: ImportInputs, summary: ImportSummary): ImportSummary {
  const logSizes = Object.fromEntries(listLogFiles().map(({ day, path }) => [day, sizeOf(path)]));
  writeCache('last', { digest: digestOf(inputs), logSizes, summary });
  return summary;
}
