import type { Row } from '../log/row.ts';
import { describeError, WriteError } from '../system/errors.ts';
import { DAY_MS } from '../system/time.ts';
import { COLUMN_NAMES, COLUMNS } from './tables/columns.ts';
import { openDatabase, sqlText, sqlTime } from './tables/database.ts';
import type { SkippedLine } from './tables/rows.ts';
import { loadTurns } from './tables/turns.ts';

type ColumnName = keyof typeof COLUMNS;

const COPY_OPTIONS = {
  jsonl: 'FORMAT json',
  json: 'FORMAT json, ARRAY true',
  // Quotes keep a cell whole in a spreadsheet that splits at semicolons too.
  csv: 'FORMAT csv, HEADER true, FORCE_QUOTE *',
  parquet: 'FORMAT parquet, COMPRESSION zstd',
};
export type ExportFormat = keyof typeof COPY_OPTIONS;
export const EXPORT_FORMATS = Object.keys(COPY_OPTIONS) as ExportFormat[];

/** What an export leaves out unless asked. */
const PRIVATE = { paths: ['cwd', 'project'], notes: ['notes'], fingerprints: ['fingerprint'] } satisfies Record<
  string,
  ColumnName[]
>;
export type PrivatePart = keyof typeof PRIVATE;
export const PRIVATE_PARTS = Object.keys(PRIVATE) as PrivatePart[];

export interface ExportOptions {
  format: ExportFormat;
  include?: PrivatePart[];
  days?: number;
  until?: number;
  unstored?: Row[];
}

function columnsWith(include: PrivatePart[]): ColumnName[] {
  const hidden: ColumnName[] = PRIVATE_PARTS.filter((part) => !include.includes(part)).flatMap((part) => PRIVATE[part]);
  return COLUMN_NAMES.filter((name) => name !== 'account' && !hidden.includes(name));
}

/** A turn with no id of its own gets one that every export of it shares. Equal turns are numbered apart. */
const IDENTITY = 'ts, threadId, skill, tool';
const ROW_ID = `CASE WHEN turnId IS NULL AND toolUseId IS NULL
  THEN 'row-' || md5(json_array(${IDENTITY}, row_number() OVER (PARTITION BY ${IDENTITY}, turnId, toolUseId
    ORDER BY outcome, elapsedMs, promptChars, responseChars))) END`;

function cell(name: ColumnName, format: ExportFormat): string {
  const [type] = COLUMNS[name];
  if (type === 'time' && format !== 'parquet') return `strftime(${name}, '%Y-%m-%dT%H:%M:%S.%gZ')`;
  if (format !== 'csv') return name;
  // A spreadsheet runs a cell that begins like a formula. An apostrophe gets one too, so that it can be undone.
  if (type === 'text') return `regexp_replace(${name}, ${sqlText("^([\\s=+@'-])")}, ${sqlText("'\\1")})`;
  return type === 'quota' ? `to_json(${name})` : name;
}

/** Writes each turn once, oldest first, to a new file. */
export async function exportTurns(
  path: string,
  { format, include = [], days, until, unstored }: ExportOptions,
): Promise<{ turns: number; skipped: SkippedLine[] }> {
  const from = days === undefined ? 0 : Math.max(0, (until ?? Date.now()) - days * DAY_MS);
  const cells = columnsWith(include).map((name) => `${cell(name, format)} AS ${name}`);
  const database = await openDatabase();
  try {
    const { skipped } = await loadTurns(database, { span: { from, to: until ?? Infinity }, unstored });
    const [copied] = await database
      .sql<{ Count: number }>(
        `COPY (
         SELECT ${cells.join(', ')}, ${ROW_ID} AS rowId FROM logged_turns
         WHERE ts >= ${sqlTime(from)} ${until === undefined ? '' : `AND ts <= ${sqlTime(until)}`}
         ORDER BY logged_turns.ts, logged_turns.turnId, logged_turns.toolUseId, rowId
       ) TO ${sqlText(path)} (${COPY_OPTIONS[format]})`,
      )
      .catch((error: unknown) => {
        if (!describeError(error).startsWith('IO Error')) throw error;
        throw new WriteError(
          `The export could not be written: ${describeError(error)}.`,
          'Make room there, or set TMPDIR to another folder.',
        );
      });
    return { turns: copied?.Count ?? 0, skipped };
  } finally {
    database.close();
  }
}
