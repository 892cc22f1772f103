import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import * as z from 'zod/mini';
import { readConfig } from '../config/store.ts';
import { listLogFiles } from '../log/store.ts';
import { Cache } from '../system/cache.ts';
import { WriteError } from '../system/errors.ts';
import { withLock } from '../system/lock.ts';
import { listSourceFiles } from './files.ts';
import type { Unstored } from './summary.ts';
import { type ImportSummary, summarySchema } from './summary.ts';
import type { ImportInputs, News, OnProgress } from './update.ts';

export interface ImportOptions {
  /** Also import the periods when logging was off. */
  includeOff?: boolean;
  onProgress?: OnProgress;
}

export interface Imported {
  summary: ImportSummary;
  /** Set when the home is full or read-only. */
  failure?: { error: WriteError; unstored: Unstored };
}

/** Adds to the log what Codex's rollouts and Claude Code's transcripts know and it does not. */
export async function importHistory({ includeOff, onProgress }: ImportOptions = {}): Promise<Imported> {
  const { choices, loggingOff } = readConfig();
  const inputs: ImportInputs = {
    files: listSourceFiles(),
    periods: includeOff ? [] : loggingOff,
    fillsCatalog: choices.threads !== 'off',
  };
  const unchanged = lastSummaryFor(inputs);
  if (unchanged) return { summary: unchanged };
  // Most imports find nothing new, and need not load the readers.
  const { findNews, storeNews, unstoredOf } = await import('./update.ts');
  let news: News | undefined;
  try {
    return await withLock('import', async () => {
      news = findNews(inputs, onProgress);
      return { summary: rememberSummary(inputs, await storeNews(news, onProgress)) };
    });
  } catch (error) {
    if (!(error instanceof WriteError)) throw error;
    news ??= findNews(inputs, onProgress);
    return { summary: news.summary, failure: news.rows.length > 0 ? { error, unstored: unstoredOf(news) } : undefined };
  }
}

/** Lets an import that has nothing to do stop after listing the files. */
const lastImport = new Cache(
  'import/last',
  z.object({ digest: z.string(), logSizes: z.record(z.string(), z.number()), summary: summarySchema }),
);

const digestOf = (inputs: ImportInputs): string => createHash('sha256').update(JSON.stringify(inputs)).digest('hex');
const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** Undefined unless the last import had the same inputs and the log has only grown since. */
function lastSummaryFor(inputs: ImportInputs): ImportSummary | undefined {
  const last = lastImport.read();
  if (last?.digest !== digestOf(inputs)) return undefined;
  const sizes = new Map(listLogFiles().map(({ day, path }) => [day, sizeOf(path)]));
  if (Object.entries(last.logSizes).some(([day, size]) => (sizes.get(day) ?? 0) < size)) return undefined;
  return { ...last.summary, added: { turns: 0, delegations: 0, threads: 0 }, updated: 0 };
}

function rememberSummary(inputs: ImportInputs, summary: ImportSummary): ImportSummary {
  const logSizes = Object.fromEntries(listLogFiles().map(({ day, path }) => [day, sizeOf(path)]));
  lastImport.write({ digest: digestOf(inputs), logSizes, summary });
  return summary;
}
