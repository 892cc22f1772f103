// Reads the exports whose records name their own fields: JSON, JSON lines and Parquet.
import { resolve } from 'node:path';
import { type Database, sqlPaths, sqlText } from './database.ts';
import { cellsUnder, columnCalled, type Reader, removeOtherRows, type Source } from './export-cells.ts';
import { BATCH_LINES, loadLines } from './rows.ts';

// An absolute path, because DuckDB would take a name such as `s3://…` for an address.
const scan = (reader: string, file: string): string =>
  `${reader}(${sqlPaths([resolve(file)])}, hive_partitioning = false)`;

async function sourceOf(database: Database, file: string, unit: Source['unit']): Promise<Source> {
  return { file, unit, mayHaveDecimalCommas: false, skipped: await removeOtherRows(database) };
}

/** Turns the table `records`, which has the JSON of each in `record`, into `cells`. */
async function splitRecords({ sql }: Database, file: string): Promise<void> {
  const found = await sql<{ key: string }>(
    'SELECT DISTINCT unnest(keys) AS key FROM (SELECT DISTINCT json_keys(record) AS keys FROM records) ORDER BY key',
  );
  const keys = found.map(({ key }) => key).filter(columnCalled);
  const shape = JSON.stringify(Object.fromEntries(keys.map((key) => [key, 'VARCHAR'])));
  const cells = cellsUnder(file, keys, (index) => `r[${sqlText(keys[index] ?? '')}]`);
  await sql(`CREATE TABLE cells AS SELECT n, ${cells}
    FROM (SELECT n, ${keys.length > 0 ? `json_transform(record, ${sqlText(shape)})` : 'NULL'} AS r FROM records);
    DROP TABLE records`);
}

export const readJsonLines: Reader = async (database, file) => {
  const select = `SELECT n + 1 AS n, CASE WHEN json_valid(line) THEN line END AS record FROM (${BATCH_LINES})`;
  await loadLines(database, 'records', [file], select);
  await splitRecords(database, file);
  return sourceOf(database, file, 'line');
};

export const readJson: Reader = async (database, file) => {
  // After a byte-order mark, DuckDB gives the whole array as one value.
  await database.sql(`CREATE TABLE records AS SELECT row_number() OVER () AS n, record FROM (
    SELECT unnest(CASE WHEN json LIKE '[%' THEN json_extract(json, '$[*]') ELSE [json] END) AS record
    FROM ${scan('read_json_objects', file)})`);
  await splitRecords(database, file);
  return sourceOf(database, file, 'record');
};

export const readParquet: Reader = async (database, file) => {
  const table = scan('read_parquet', file);
  const columns = await database.sql<{ column_name: string; column_type: string }>(`DESCRIBE FROM ${table}`);
  // An export's timestamps are UTC, though their type does not say so.
  const cellAt = (index: number): string =>
    columns[index]?.column_type.startsWith('TIMESTAMP')
      ? `#${index + 1}::TIMESTAMP::VARCHAR || 'Z'`
      : `#${index + 1}::VARCHAR`;
  const headings = columns.map((column) => column.column_name);
  await database.sql(
    `CREATE TABLE cells AS SELECT row_number() OVER () AS n, ${cellsUnder(file, headings, cellAt)} FROM ${table}`,
  );
  return sourceOf(database, file, 'row');
};
