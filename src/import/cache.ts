import type * as z from 'zod/mini';
import { readText, writeText } from '../system/files.ts';
import { tandemPath } from '../system/home.ts';
import { VERSION } from '../system/package.ts';
import { parseJsonAs } from '../system/validate.ts';

const cacheFile = (name: string): string => tandemPath('cache', 'import', `${name}.json`);
/** Another version of Tandem may have read the same files differently. */
const HEADER = `{"version":"${VERSION}","content":`;

export function readCache<T>(name: string, schema: z.ZodMiniType<T>): T | undefined {
  const text = readText(cacheFile(name));
  return text?.startsWith(HEADER) ? parseJsonAs(schema, text.slice(HEADER.length, -1)) : undefined;
}

export function writeCache(name: string, content: unknown): void {
  writeText(cacheFile(name), `${HEADER}${JSON.stringify(content)}}`);
}
