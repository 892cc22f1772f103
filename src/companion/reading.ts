// How full a session's context was when its status line last ran. Numbers only.
import * as z from 'zod/mini';
import { readText, removeOlderThan, writeJson } from '../system/files.ts';
import { tandemPath } from '../system/paths.ts';
import { WEEK_MS } from '../system/time.ts';
import { parseJsonAs } from '../system/validate.ts';

const readingSchema = z.object({ usedPercent: z.number(), tokens: z.number() });
export type ContextReading = z.infer<typeof readingSchema>;

const readingFile = (sessionId: string): string => tandemPath('run', 'context', `${sessionId}.json`);

export function lastReading(sessionId: string): ContextReading | undefined {
  return parseJsonAs(readingSchema, readText(readingFile(sessionId)) ?? '');
}

export function keepReading(sessionId: string, reading: ContextReading): void {
  const last = lastReading(sessionId);
  if (!last) removeOlderThan(tandemPath('run', 'context'), WEEK_MS);
  if (last?.tokens !== reading.tokens || last.usedPercent !== reading.usedPercent) {
    writeJson(readingFile(sessionId), reading);
  }
}
