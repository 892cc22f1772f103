import { statSync } from 'node:fs';
import { extname } from 'node:path';
import { describeError, UserError } from '../../system/errors.ts';
import { type Database, sqlText } from './database.ts';
import type { Reader } from './export-cells.ts';
import { readCsv } from './export-csv.ts';
import { readJson, readJsonLines, readParquet } from './export-records.ts';
import {
  CREATE_EXPORTED_REQUESTS,
  holdsRequests,
  loadExportedRequests,
  mergeExportedRequests,
} from './export-requests.ts';
import { checkedValues } from './export-values.ts';
import { mergeRows } from './merge.ts';
import { loadRows, NO_QUOTA, type SkippedLine, selectRows } from './rows.ts';

const HINT =
  'Give files that "tandem export" wrote, named .jsonl, .json, .csv or .parquet to match their format. Text must be UTF-8.';

/** Any other extension is read as JSON lines. */
const READERS: Record<string, Reader> = {
  '.parquet': readParquet,
  '.json': readJson,
  '.csv': readCsv,
  '.tsv': readCsv,
};

/** Fills the table `rows`. Returns the lines that are not turns. */
async function loadFile(database: Database, file: string, index: number): Promise<SkippedLine[]> {
  const { sql } = database;
  const read = READERS[extname(file).toLowerCase()] ?? readJsonLines;
  const source = await read(database, file);
  const values = await checkedValues(database, source);
  // Each file is an observer of its own, so its turns can join another file's by time, but never each other.
  const observer = `coalesce(observer, ${sqlText(`export ${index}`)})`;
  // Several accounts' quota readings make no sense together.
  const fields = Object.entries({ ...values, observer, withdrawn: 'NULL::VARCHAR', quota: NO_QUOTA }).map(
    ([name, value]) => `${name}: ${value}`,
  );
  await sql(`CREATE OR REPLACE TABLE rows AS ${selectRows(`SELECT n, {${fields.join(', ')}} AS r FROM cells`, ['rowId'])};
    DROP TABLE cells`);
  return source.skipped.map((line) => ({ file, line }));
}

/** Adds a file to `exported` or to `exported_requests`. Returns the lines that are not turns. */
async function addFile(database: Database, file: string, index: number): Promise<SkippedLine[]> {
  if (await holdsRequests(database, file)) {
    await loadExportedRequests(database, file);
    return [];
  }
  const skipped = await loadFile(database, file, index);
  const [added] = await database.sql<{ Count: number }>(
    `INSERT INTO exported SELECT * REPLACE ((${index}::BIGINT << 30) + n AS n) FROM rows`,
  );
  if (!added?.Count && skipped.length > 0) throw new UserError(`${file} holds no turn.`, HINT);
  return skipped;
}

async function addChecked(database: Database, file: string, index: number): Promise<SkippedLine[]> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw new UserError(`${file} is not a file.`, HINT);
  return addFile(database, file, index).catch((error: unknown) => {
    if (error instanceof UserError) throw error;
    throw new UserError(`${file} could not be read: ${describeError(error).split('\n')[0]}`, HINT);
  });
}

/** Creates `logged_turns` and `logged_requests`, with each of the exports' once. Returns the lines that are not turns. */
export async function loadExports(database: Database, files: string[]): Promise<SkippedLine[]> {
  const { sql } = database;
  await loadRows(database, []);
  await sql(`CREATE TABLE exported AS SELECT *, NULL::VARCHAR AS rowId FROM rows; ${CREATE_EXPORTED_REQUESTS}`);
  let skipped: SkippedLine[] = [];
  for (const [index, file] of files.entries()) skipped = skipped.concat(await addChecked(database, file, index));
  // A turn with no id of its own has the same `rowId` in every export.
  await sql(`DROP TABLE rows; ALTER TABLE exported RENAME TO rows;
    DELETE FROM rows WHERE n IN (
      SELECT n FROM rows WHERE rowId IS NOT NULL
      QUALIFY row_number() OVER (PARTITION BY rowId ORDER BY cwd IS NULL, fingerprint IS NULL, n) > 1
    )`);
  await sql(`CREATE TABLE logged_turns AS ${await mergeRows(database)}; DROP TABLE rows`);
  await mergeExportedRequests(database);
  return skipped;
}
