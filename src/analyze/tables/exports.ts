import { statSync } from 'node:fs';
import { extname, resolve } from 'node:path';
import { describeError, UserError } from '../../system/errors.ts';
import { type Database, sqlPaths, sqlText } from './database.ts';
import { mergeRows } from './merge.ts';
import { BATCH_LINES, loadRows, type SkippedLine, selectRows } from './rows.ts';

const HINT = 'Give files that "tandem export" wrote, named .jsonl, .json, .csv or .parquet to match their format.';

/** Each gives a file's records as JSON, numbered. Any other extension is read as JSON lines. */
const READERS: Record<string, (path: string) => string> = {
  '.parquet': (path) => `
    SELECT row_number() OVER () AS n, to_json(turn) AS line FROM read_parquet(${path}, hive_partitioning = false) turn`,
  '.json': (path) => `
    SELECT row_number() OVER () AS n, json AS line FROM read_json_objects(${path}, hive_partitioning = false)`,
  // The export puts an apostrophe before a cell that a spreadsheet would run.
  '.csv': (path) => `
    SELECT row_number() OVER () + 1 AS n, to_json(turn) AS line FROM (
      SELECT regexp_replace(COLUMNS(*), '^''', '')
      FROM read_csv(${path}, header = true, all_varchar = true, quote = '"', escape = '"', hive_partitioning = false)
    ) turn`,
};

/** Each file is an observer of its own, so its turns can join another file's by time, but never each other. */
const observedBy = (index: number, lines: string): string =>
  selectRows(
    `SELECT n, CASE WHEN json_valid(line) THEN json_merge_patch(${sqlText(`{"observer":"export ${index}"}`)}, line) END AS line
     FROM (${lines})`,
    ['rowId'],
  );

async function loadFile(database: Database, file: string, index: number): Promise<SkippedLine[]> {
  const read = READERS[extname(file).toLowerCase()];
  if (!read) return loadRows(database, [file], observedBy(index, BATCH_LINES));
  // An absolute path, because DuckDB would take a name such as `s3://…` for an address.
  await database.sql(`CREATE OR REPLACE TABLE rows AS ${observedBy(index, read(sqlPaths([resolve(file)])))}`);
  const skipped = await database.sql<{ n: number }>('DELETE FROM rows WHERE ts IS NULL RETURNING n');
  return skipped.map(({ n }) => ({ file, line: n })).sort((a, b) => a.line - b.line);
}

async function loadChecked(database: Database, file: string, index: number): Promise<SkippedLine[]> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw new UserError(`${file} is not a file.`, HINT);
  const skipped = await loadFile(database, file, index).catch((error: unknown) => {
    throw new UserError(`${file} could not be read: ${describeError(error).split('\n')[0]}`, HINT);
  });
  const [kept] = await database.sql('SELECT n FROM rows LIMIT 1');
  if (!kept && skipped.length > 0) throw new UserError(`${file} holds no turn.`, HINT);
  return skipped;
}

/** Creates `logged_turns`, with each turn of the exports once. Returns the lines that are not turns. */
export async function loadExports(database: Database, files: string[]): Promise<SkippedLine[]> {
  const { sql } = database;
  let skipped: SkippedLine[] = [];
  for (const [index, file] of files.entries()) {
    skipped = skipped.concat(await loadChecked(database, file, index));
    // Several accounts' quota readings make no sense together.
    await sql(`${index === 0 ? 'CREATE TABLE exported AS' : 'INSERT INTO exported'}
      SELECT * REPLACE ((${index}::BIGINT << 30) + n AS n, CASE WHEN false THEN quota END AS quota) FROM rows`);
  }
  // A turn with no id of its own has the same `rowId` in every export.
  await sql(`DROP TABLE rows; ALTER TABLE exported RENAME TO rows;
    DELETE FROM rows WHERE n IN (
      SELECT n FROM rows WHERE rowId IS NOT NULL
      QUALIFY row_number() OVER (PARTITION BY rowId ORDER BY cwd IS NULL, fingerprint IS NULL, n) > 1
    )`);
  await sql(`CREATE TABLE logged_turns AS ${await mergeRows(database)}; DROP TABLE rows`);
  return skipped;
}
