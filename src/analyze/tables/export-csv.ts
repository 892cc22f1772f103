// Reads a CSV export, which a spreadsheet may have saved again with another separator and rows of its own.
import { createReadStream } from 'node:fs';
import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { UserError } from '../../system/errors.ts';
import { type Database, sqlPaths, sqlText } from './database.ts';
import {
  cellsUnder,
  columnCalled,
  NUMBER_COLUMNS,
  type Reader,
  removeOtherRows,
  USE_ORIGINAL,
} from './export-cells.ts';

interface Header {
  /** How many lines are above it. */
  skip: number;
  separator: string;
  headings: string[];
}

const SEPARATORS = [',', ';', '\t', '|'];
const HEAD_BYTES = 2 ** 16;

/** A separator between quotes is part of its heading. */
const split = (line: string, separator: string): string[] =>
  line.split(new RegExp(`[${separator}](?=(?:[^"]*"[^"]*")*[^"]*$)`)).map((cell) => cell.replaceAll('"', '').trim());

/** The header is the line that names most of our columns. DuckDB's guess would go by the rows' shape alone. */
async function findHeader(file: string): Promise<Header> {
  const lines = (await text(createReadStream(file, { end: HEAD_BYTES }))).split(/\r\n|\r|\n/);
  let best = { skip: 0, separator: ',', known: 0 };
  for (const [skip, line] of lines.entries()) {
    for (const separator of SEPARATORS) {
      const known = line.split(separator).filter(columnCalled).length;
      if (known > best.known) best = { skip, separator, known };
    }
  }
  const headings = split(lines[best.skip] ?? '', best.separator);
  if (headings.map(columnCalled).includes('ts')) return { ...best, headings };
  throw new UserError(
    `${file} holds no turn: it has no header with the column ts.`,
    `${USE_ORIGINAL}, or keep its header when you save it as CSV.`,
  );
}

/** Columns may be added or removed. With both at once, figures could be lost under a new name. */
function refuseRenamed(file: string, headings: string[]): void {
  const missing = NUMBER_COLUMNS.filter((name) => !headings.map(columnCalled).includes(name));
  const unknown = headings.filter((heading) => !/^(quota)?$/i.test(heading) && !columnCalled(heading));
  if (missing.length === 0 || unknown.length === 0) return;
  throw new UserError(
    `${file} lacks the column ${missing.join(', ')}, and has the unknown column "${unknown.join('", "')}".`,
    'Give a renamed column its name back, or remove the unknown one.',
  );
}

/** An extra cell shifts all those after it. Spreadsheets do leave out empty cells, but not in one row alone. */
async function refuseRagged({ sql }: Database, file: string): Promise<void> {
  const [{ long, cut } = {}] = await sql<{ long?: number; cut?: number }>(`
    SELECT min(n) FILTER (isLong) AS long, CASE WHEN count_if(isShort) = 1 THEN min(n) FILTER (isShort) END AS cut FROM cells`);
  if (long) {
    const hint = `${USE_ORIGINAL}, or put quotes around the values that hold a separator.`;
    throw new UserError(`${file}, row ${long}: there are more cells than the header has columns.`, hint);
  }
  if (cut) throw new UserError(`${file}, row ${cut}: the row ends before its last column.`, `${USE_ORIGINAL}.`);
}

/** The export puts an apostrophe before a cell that a spreadsheet would run. */
const unescaped = (cell: string): string =>
  `CASE WHEN ${cell} LIKE '''%' THEN substr(${cell}, 2) ELSE nullif(${cell}, '') END`;

export const readCsv: Reader = async (database, file) => {
  const { skip, separator, headings } = await findHeader(file);
  refuseRenamed(file, headings);
  // One column more than the header has. No cell equals `nullstr`, so a null shows where the row ended.
  const fields = [...headings, 'beyond'].map((_, index) => `c${index}`);
  // An absolute path, because DuckDB would take a name such as `s3://…` for an address.
  const table = `read_csv(${sqlPaths([resolve(file)])}, auto_detect = false, header = false, skip = ${skip + 1},
    delim = ${sqlText(separator)}, quote = '"', escape = '"', columns = {${fields.map((field) => `${field}: 'VARCHAR'`)}},
    nullstr = chr(1), null_padding = true, strict_mode = false, parallel = false, hive_partitioning = false)`;
  await database.sql(`CREATE TABLE cells AS
    SELECT n, ${cellsUnder(file, headings, (index) => unescaped(`c${index}`))},
      ${fields.at(-1)} IS NOT NULL AS isLong, ${fields.at(-2)} IS NULL AS isShort
    FROM (SELECT row_number() OVER () + ${skip + 1} AS n, trim(COLUMNS(*)) FROM ${table})
    WHERE ${fields.map((field) => `${field} <> ''`).join(' OR ')}`);
  const skipped = await removeOtherRows(database);
  await refuseRagged(database, file);
  return { file, unit: 'row', mayHaveDecimalCommas: true, skipped };
};
