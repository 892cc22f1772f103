// Every format of export is first read into the table `cells`: each value as text, and its row's number in `n`.
import { UserError } from '../../system/errors.ts';
import { COLUMN_NAMES, COLUMNS } from './columns.ts';
import type { Database } from './database.ts';

/** The file that `cells` holds. */
export interface Source {
  file: string;
  /** What `n` counts. */
  unit: 'row' | 'line' | 'record';
  /** In the other formats, `13.501` is a fraction whatever the locale. */
  mayHaveDecimalCommas: boolean;
  /** The rows that are not turns. */
  skipped: number[];
}

export type Reader = (database: Database, file: string) => Promise<Source>;

/** Why a cell is refused. */
export interface Fault {
  column: string;
  n: number;
  cell: string | null;
  problem: string;
  hint: string;
}

export const USE_ORIGINAL = 'Use the file as "tandem export" wrote it';

export const CELL_NAMES = [...COLUMN_NAMES.filter((name) => name !== 'quota'), 'rowId', 'observer'];
export const NUMBER_COLUMNS = COLUMN_NAMES.filter((name) => ['count', 'amount'].includes(COLUMNS[name][0]));

const SHOWN_CHARS = 60;
const letters = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
const BY_LETTERS = new Map(CELL_NAMES.map((name) => [letters(name), name]));

/** `Input tokens` and `input_tokens` both mean `inputTokens`. */
export const columnCalled = (heading: string): string | undefined => BY_LETTERS.get(letters(heading));

export function refusal({ file, unit }: Pick<Source, 'file' | 'unit'>, fault: Fault): UserError {
  const shown = JSON.stringify((fault.cell ?? '').slice(0, SHOWN_CHARS));
  return new UserError(`${file}, ${unit} ${fault.n}, column ${fault.column}: ${shown} ${fault.problem}.`, fault.hint);
}

/** The select list of `cells`. `cellAt` gives the value under a heading, and a column that has none is unknown. */
export function cellsUnder(file: string, headings: string[], cellAt: (index: number) => string): string {
  const columns = headings.map(columnCalled);
  return CELL_NAMES.map((name) => {
    const [first, last] = [columns.indexOf(name), columns.lastIndexOf(name)];
    if (first === last) return `${first < 0 ? 'NULL::VARCHAR' : cellAt(first)} AS ${name}`;
    throw new UserError(
      `${file} has the column ${name} twice, as "${headings[first]}" and "${headings[last]}".`,
      'Remove or rename one of them.',
    );
  }).join(', ');
}

/**
 * Takes out the rows that are not turns, such as a total or a repeated header, and returns their numbers. A row that
 * names its agent is a turn, so it stays, to be refused for its time.
 */
export async function removeOtherRows({ sql }: Database): Promise<number[]> {
  const removed = await sql<{ n: number }>(`DELETE FROM cells
    WHERE NOT regexp_matches(coalesce(ts, ''), '\\d') AND lower(coalesce(agent, '')) NOT IN ('codex', 'claude') RETURNING n`);
  return removed.map(({ n }) => n).sort((a, b) => a - b);
}
