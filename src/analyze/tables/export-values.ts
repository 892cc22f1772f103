// What each cell of an export must look like. The log's casts would turn anything else into null without a word.
import { COLUMN_NAMES, COLUMNS, type ColumnType } from './columns.ts';
import { type Database, sqlText } from './database.ts';
import { CELL_NAMES, type Fault, refusal, type Source, USE_ORIGINAL } from './export-cells.ts';
import { checkedNumbers } from './export-numbers.ts';

interface Check {
  columns: string[];
  /** The SQL for the cell in the log's own spelling. */
  value?: (cell: string) => string;
  isBad?: (cell: string) => string;
  problem?: (cell: string) => string;
  /** What to do, other than going back to the original. */
  remedy?: string;
}

/** Spreadsheets write a flag in their own language. */
const TRUE = 'TRUE 1 YES WAHR VRAI VERDADERO VERDADEIRO VERO WAAR SANT SAND SANN TOSI PRAWDA PRAVDA IGAZ DOĞRU ИСТИНА';
const FALSE = 'FALSE 0 NO FALSCH FAUX FALSO ONWAAR FALSKT FALSK USANN EPÄTOSI FAŁSZ NEPRAVDA HAMIS YANLIŞ ЛОЖЬ';
const ZONED_TIME = String.raw`2\d{3}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z| UTC|[+-]\d\d(:?\d\d)?)`;
const ID_AS_NUMBER = String.raw`\d([.,]\d+)?E\+\d+|\d\.\d+e\+?\d+|\d+([.,]\d+)+`;
const FORMULA_ERROR = String.raw`#(N/A|NV|[\p{Lu}/0]+[!?]|#+)`;

const IDS = ['threadId', 'turnId', 'toolUseId', 'rowId', 'fingerprint'];
const KEYWORDS = [
  'outcome',
  'effort',
  'sandbox',
  'approvalPolicy',
  'usageMode',
  'arm',
  'verdict',
  'reviewEnd',
  'edits',
];

const ofType = (type: ColumnType): string[] => COLUMN_NAMES.filter((name) => COLUMNS[name][0] === type);
const matches = (cell: string, pattern: string): string => `regexp_full_match(${cell}, ${sqlText(pattern)})`;
const isAmong = (cell: string, words: string): string => `upper(${cell}) IN (${words.split(' ').map(sqlText)})`;
const flag = (cell: string): string =>
  `CASE WHEN ${isAmong(cell, TRUE)} THEN 'true' WHEN ${isAmong(cell, FALSE)} THEN 'false' END`;
const lower = (cell: string): string => `nullif(lower(${cell}), '')`;

function whyNoTime(cell: string): string {
  if (/^\d{5}([.,]\d+)?$/.test(cell)) return "is a spreadsheet's serial date, which has no time zone";
  if (/^\d\d?[./-] ?\d\d?[./-] ?\d{2,4}\b/.test(cell)) {
    return 'is a local date, which says neither its time zone nor whether the day or the month comes first';
  }
  if (/^\d{4}[./-]\d\d?[./-]\d\d?([T ][\d:.,]+( ?[AP]M)?)?$/.test(cell)) return 'is a date that has lost its time zone';
  return 'is not a date and time with a time zone';
}

const CHECKS: Check[] = [
  {
    columns: ofType('time'),
    value: (cell) => cell,
    isBad: (cell) =>
      `${cell} <> '' AND NOT (${matches(cell, ZONED_TIME)} AND try_cast(${cell} AS TIMESTAMPTZ) IS NOT NULL)`,
    problem: whyNoTime,
    remedy: 'import the column as text, so that it keeps times such as 2026-05-19T12:00:00Z',
  },
  {
    columns: ['ts'],
    isBad: (cell) => `coalesce(${cell}, '') = ''`,
    problem: () => 'is empty, and a turn needs its time',
    remedy: 'remove the row',
  },
  {
    columns: ofType('flag'),
    value: flag,
    isBad: (cell) => `${cell} <> '' AND ${flag(cell)} IS NULL`,
    problem: () => 'is neither true nor false',
    remedy: 'write true or false',
  },
  {
    columns: IDS,
    value: (cell) => `nullif(${cell}, '')`,
    isBad: (cell) => matches(cell, ID_AS_NUMBER),
    problem: () => 'is an id that was turned into a number',
    remedy: 'import the column as text',
  },
  {
    columns: [...ofType('text').filter((name) => name !== 'notes'), 'rowId'],
    isBad: (cell) => matches(cell, FORMULA_ERROR),
    problem: () => "is a spreadsheet's error",
    remedy: 'correct the cell',
  },
  // Older logs have free text in the other keyword columns, so a clean export can too.
  {
    columns: ['agent', 'origin'],
    value: lower,
    isBad: (cell) => `NOT ${matches(cell, '[A-Za-z-]*')}`,
    problem: () => 'is not a word that an export has there',
    remedy: 'correct the cell',
  },
  { columns: KEYWORDS, value: lower },
];

async function firstFault(
  { sql }: Database,
  { isBad, problem, remedy }: Check,
  column: string,
): Promise<Fault | undefined> {
  if (!isBad || !problem) return undefined;
  const [bad] = await sql<Pick<Fault, 'n' | 'cell'>>(`
    SELECT n, trim(cell) AS cell FROM (SELECT min(n) AS n, ${column} AS cell FROM cells GROUP BY cell)
    WHERE ${isBad('trim(cell)')} ORDER BY n LIMIT 1`);
  return bad && { column, ...bad, problem: problem(bad.cell ?? ''), hint: `${USE_ORIGINAL}, or ${remedy}.` };
}

/** For each column of `cells`, the SQL that gives it as the log would have it. Refuses a cell that does not parse. */
export async function checkedValues(database: Database, source: Source): Promise<Record<string, string>> {
  const values = Object.fromEntries(CELL_NAMES.map((name) => [name, name]));
  for (const check of CHECKS) {
    for (const column of check.columns) {
      const fault = await firstFault(database, check, column);
      if (fault) throw refusal(source, fault);
      if (check.value) values[column] = check.value(`trim(${column})`);
    }
  }
  return { ...values, ...(await checkedNumbers(database, source)) };
}
