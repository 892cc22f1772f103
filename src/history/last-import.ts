// Lets an import that has nothing to do stop after listing the files.
import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import * as z from 'zod/mini';
import { listLogFiles } from '../log/store.ts';
import { readCache, writeCache } from './cache.ts';
import { type ImportSummary, summarySchema } from './summary.ts';
import type { ImportInputs } from './update.ts';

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
