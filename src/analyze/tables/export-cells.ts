// Opens an export of any format as cells of text under headings, whichever table it holds.
import { createReadStream } from 'node:fs';
import { extname, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { UserError } from '../../system/errors.ts';
import { type Database, sqlPaths, sqlText } from './database.ts';
import { refuse, USE_ORIGINAL } from './export-values.ts';
import { loadLines } from './lines.ts';

export interface Cells {
  /** A relation that numbers its rows in `n`: lines in JSON lines, and objects in JSON. It may use the table `cells`. */
  from: string;
  /** Each heading, with the SQL for the text under it. */
  columns: { heading: string; cell: string }[];
}

type Opener = (database: Database, file: string) => Promise<Cells>;

const SEPARATORS = [',', ';', '\t', '|'];
const HEAD_BYTES = 2 ** 16;

// An absolute path, because DuckDB would take a name such as `s3://…` for an address.
const pathOf = (file: string): string => `${sqlPaths([resolve(file)])}, hive_partitioning = false`;

/** The header alone tells the separator. DuckDB's guess goes by the shape of the rows, which one stray line spoils. */
async function findSeparator(file: string): Promise<{ separator: string; width: number }> {
  const head = await text(createReadStream(file, { end: HEAD_BYTES }));
  const header = head.split(/[\r\n]/).find((line) => /[a-z]/i.test(line) && !/^"?sep=/.test(line)) ?? '';
  return SEPARATORS.map((separator) => ({ separator, width: header.split(separator).length })).reduce((best, next) =>
    next.width > best.width ? next : best,
  );
}

const openCsv: Opener = async ({ sql }, file) => {
  const { separator, width } = await findSeparator(file);
  // One column more than the header has. No cell equals `nullstr`, so a null shows where a row ended.
  const fields = Array.from({ length: width + 1 }, (_, index) => `c${index}`);
  await sql(`CREATE OR REPLACE TABLE cells AS FROM (
      SELECT row_number() OVER () AS n, * FROM read_csv(${pathOf(file)}, auto_detect = false, header = false,
        delim = ${sqlText(separator)}, quote = '"', escape = '"', columns = {${fields.map((field) => `${field}: 'VARCHAR'`)}},
        nullstr = chr(1), null_padding = true, strict_mode = false, parallel = false)
    ) WHERE (${fields.map((field) => `regexp_matches(${field}, '\\S')`).join(' OR ')}) AND NOT (n = 1 AND c0 LIKE 'sep=%')`);
  const [header] = await sql<{ n: number; headings: string[] }>(
    `SELECT n, list_filter([${fields}], lambda heading: heading IS NOT NULL) AS headings FROM cells LIMIT 1`,
  );
  if (!header) throw new UserError(`${file} is empty.`, `${USE_ORIGINAL}.`);
  const { n, headings } = header;
  const [last, beyond] = [`c${headings.length - 1}`, `c${headings.length}`];
  return {
    // A cell too many or too few shifts all those after it.
    from: `(FROM cells WHERE CASE WHEN n = ${n} THEN false
      WHEN ${beyond} IS NOT NULL THEN ${refuse('has more cells than the header', 'put quotes around each value that holds a separator')}
      WHEN ${last} IS NULL THEN ${refuse('has fewer cells than the header', 'complete or remove the row')} ELSE true END)`,
    // The export puts an apostrophe before a cell that a spreadsheet would run.
    columns: headings.map((heading, index) => ({
      heading,
      cell: `CASE WHEN ltrim(c${index}) LIKE '''%' THEN substr(ltrim(c${index}), 2) ELSE c${index} END`,
    })),
  };
};

/** The cells of a table `cells` that has each record's JSON in `record`. */
async function splitRecords({ sql }: Database): Promise<Cells> {
  const found = await sql<{ key: string }>(`SELECT DISTINCT unnest(keys) AS key FROM (
    SELECT DISTINCT CASE WHEN record LIKE '{%' AND json_valid(record) THEN json_keys(record)
      ELSE ${refuse('is not a JSON object', 'put each object on one line, and remove anything else')} END AS keys FROM cells
  ) ORDER BY key`);
  const paths = found.map(({ key }) => sqlText(`/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`));
  return {
    from: `(SELECT n, json_extract_string(record, [${paths}]) AS texts FROM cells)`,
    columns: found.map(({ key }, index) => ({ heading: key, cell: `texts[${index + 1}]` })),
  };
}

const openJsonLines: Opener = async (database, file) => {
  await loadLines(database, 'cells', [file]);
  return splitRecords(database);
};

const openJson: Opener = async (database, file) => {
  // After a byte-order mark, DuckDB gives the whole array as one value.
  await database.sql(`CREATE OR REPLACE TABLE cells AS SELECT row_number() OVER () AS n, record FROM (
    SELECT unnest(CASE WHEN json LIKE '[%' THEN json_extract(json, '$[*]') ELSE [json] END) AS record
    FROM read_json_objects(${pathOf(file)}))`);
  return splitRecords(database);
};

function parquetText(column: string, type: string): string {
  if (type.endsWith('[]')) return `to_json(${column})::VARCHAR`;
  // An export's timestamps are UTC, though their type does not say so.
  return type.startsWith('TIMESTAMP') ? `${column}::TIMESTAMP::VARCHAR || 'Z'` : `${column}::VARCHAR`;
}

const openParquet: Opener = async ({ sql }, file) => {
  const table = `read_parquet(${pathOf(file)})`;
  const columns = await sql<{ column_name: string; column_type: string }>(`DESCRIBE FROM ${table}`);
  return {
    from: `(SELECT row_number() OVER () AS n, * FROM ${table} AS file(${columns.map((_, index) => `c${index}`)}))`,
    columns: columns.map(({ column_name, column_type }, index) => ({
      heading: column_name,
      cell: parquetText(`c${index}`, column_type),
    })),
  };
};

const OPENERS: Record<string, Opener> = {
  '.parquet': openParquet,
  '.json': openJson,
  '.csv': openCsv,
  '.tsv': openCsv,
};

/** The extension tells the format, and any other is read as JSON lines. */
export const openCells: Opener = (database, file) =>
  (OPENERS[extname(file).toLowerCase()] ?? openJsonLines)(database, file);
