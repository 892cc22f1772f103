// A query's result, kept as a Parquet file under cache/ until anything that feeds it changes.

import { createHash } from 'node:crypto';
import { chmodSync } from 'node:fs';
import { dirname } from 'node:path';
import * as z from 'zod/mini';
import { Cache } from '../../system/cache.ts';
import { describeError, WriteError } from '../../system/errors.ts';
import { stampOfFile } from '../../system/files.ts';
import { tandemPath } from '../../system/home.ts';
import { withLock } from '../../system/lock.ts';
import { flush, makePrivateFolder, PRIVATE_FILE, removePath, renameOver, tryWriting } from '../../system/write.ts';
import type { Database } from './database.ts';
import { sqlPaths, sqlText } from './database.ts';
import type { SkippedLine } from './rows.ts';

/** Compressed, every query would take an eighth longer. */
const PARQUET = 'FORMAT parquet, PARQUET_VERSION v2, COMPRESSION uncompressed';

const noteSchema = z.object({
  sources: z.string(),
  stamp: z.optional(z.string()),
  skipped: z.array(z.object({ file: z.string(), line: z.number() })),
});

export interface CachedTable {
  path: string;
  /** The lines of its sources that could not be read. */
  skipped: SkippedLine[];
}

export const fromTables = (tables: CachedTable[]): string =>
  `FROM read_parquet(${sqlPaths(tables.map(({ path }) => path))}, hive_partitioning = false)`;

async function copyTo(path: string, { sql }: Database, query: string): Promise<void> {
  const draft = `${path}.new`;
  try {
    makePrivateFolder(dirname(path));
    await sql(`COPY (${query}) TO ${sqlText(draft)} (${PARQUET})`);
    chmodSync(draft, PRIVATE_FILE);
    flush(draft);
    renameOver(draft, path);
  } catch (error) {
    tryWriting(() => removePath(draft));
    throw new WriteError(describeError(error), 'The log is read without this cache.');
  }
}

/** `inputs` is all that decides the content, and `prepare` loads it. Undefined when the cache cannot be written. */
export async function cachedTable(
  database: Database,
  name: string,
  inputs: unknown[],
  prepare: () => Promise<{ query: string; skipped: SkippedLine[] }>,
): Promise<CachedTable | undefined> {
  const sources = createHash('sha256').update(JSON.stringify(inputs)).digest('hex');
  const path = tandemPath('cache', `${name}.parquet`);
  const notes = new Cache(`${name}.parquet`, noteSchema);
  const current = (): CachedTable | undefined => {
    const note = notes.read();
    return note?.sources === sources && note.stamp === stampOfFile(path) ? { path, skipped: note.skipped } : undefined;
  };
  const rebuild = async (): Promise<CachedTable> => {
    const { query, skipped } = await prepare();
    await copyTo(path, database, query);
    notes.write({ sources, stamp: stampOfFile(path), skipped });
    return { path, skipped };
  };
  try {
    return current() ?? (await withLock(`cache-${name}`, () => current() ?? rebuild()));
  } catch (error) {
    if (error instanceof WriteError) return undefined;
    throw error;
  }
}
