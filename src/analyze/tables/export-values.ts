// Gives a cell of an export its type, or refuses it. A plain cast would round 13.501, and guess a time's zone.
import { describeError, UserError } from '../../system/errors.ts';
import { sqlText } from './database.ts';

interface Kind {
  /** The SQL for the value of a trimmed cell, which is null if the cell holds none. */
  value: (cell: string) => string;
  problem: string;
  remedy: string;
}

export const USE_ORIGINAL = 'Use the file as "tandem export" wrote it';

const SHOWN_CHARS = 60;
const ZONED_TIME = String.raw`2\d{3}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z| UTC|[+-]\d\d(:?\d\d)?)`;
const FORMULA_ERROR = String.raw`#(N/A|NV|[\p{Lu}/0]+[!?]|#+)`;
const ID_AS_NUMBER = String.raw`\d([.,]\d+)?E\+\d+|\d\.\d+e\+?\d+|\d+([.,]\d+)+`;
const PLAIN_NUMBERS = 'save the column as plain numbers, with no thousands separator, unit or exponent';

const matches = (cell: string, pattern: string): string => `regexp_full_match(${cell}, ${sqlText(pattern)})`;

/** 1.23E+04 has lost its last digits, and 1.2345E+04 has not. */
const EXACT_EXPONENT = Array.from({ length: 12 }, (_, power) => String.raw`\d\.\d{${power}}0*[eE]\+?0?${power}`).join(
  '|',
);

/** A data frame writes 12.0 for 12, but 12.000 may be twelve thousand. The log takes no larger count either. */
const whole = (sign: string): Kind => ({
  value: (cell) =>
    `CASE WHEN ${matches(cell, String.raw`${sign}(\d{1,12}(\.00?)?|${EXACT_EXPONENT})`)} THEN ${cell}::BIGINT END`,
  problem: 'is not a whole number in plain digits',
  remedy: PLAIN_NUMBERS,
});

const BY_TYPE: Record<string, Kind> = {
  VARCHAR: {
    value: (cell) => `CASE WHEN ${cell} NOT LIKE '#%' OR NOT ${matches(cell, FORMULA_ERROR)} THEN ${cell} END`,
    problem: "is a spreadsheet's error",
    remedy: 'correct the cell',
  },
  BIGINT: whole(''),
  DOUBLE: {
    // A decimal comma is read, except where it could separate thousands.
    value: (cell) => `CASE WHEN ${matches(cell, String.raw`\d+([.,]\d+)?([eE][+-]?\d\d?)?`)}
      AND NOT ${matches(cell, String.raw`[1-9]\d{0,2},\d{3}`)} THEN replace(${cell}, ',', '.')::DOUBLE END`,
    problem: 'is not a plain amount',
    remedy: 'save the column with a decimal point, and no thousands separator or currency',
  },
  BOOLEAN: {
    value: (cell) => `try_cast(${cell} AS BOOLEAN)`,
    problem: 'is neither true nor false',
    remedy: 'write true or false',
  },
  TIMESTAMP: {
    value: (cell) =>
      `CASE WHEN ${matches(cell, ZONED_TIME)} THEN make_timestamp(epoch_us(try_cast(${cell} AS TIMESTAMPTZ))) END`,
    problem: 'is not a date and time with a time zone',
    remedy: 'import the column as text, so that it keeps times such as 2026-05-19T12:00:00Z. Remove rows of totals',
  },
};

const ID: Kind = {
  value: (cell) => `CASE WHEN NOT ${matches(cell, `${ID_AS_NUMBER}|${FORMULA_ERROR}`)} THEN ${cell} END`,
  problem: 'is an id that a spreadsheet has changed',
  remedy: 'import the column as text',
};
const KEYWORD: Kind = {
  value: (cell) => `CASE WHEN ${matches(cell, '[A-Za-z-]+')} THEN lower(${cell}) END`,
  problem: 'is not a word that an export has there',
  remedy: 'correct the cell',
};
/** Older logs have free text in these columns, so a clean export can too. */
const LOOSE_KEYWORD: Kind = { ...KEYWORD, value: (cell) => `lower(${BY_TYPE.VARCHAR?.value(cell)})` };

const BY_NAME: Record<string, Kind> = {
  agent: KEYWORD,
  origin: KEYWORD,
  role: KEYWORD,
  polled: KEYWORD,
  outcome: LOOSE_KEYWORD,
  effort: LOOSE_KEYWORD,
  sandbox: LOOSE_KEYWORD,
  verdict: LOOSE_KEYWORD,
  fingerprint: ID,
  agentSettings: {
    value: (cell) => `CASE WHEN ${cell} LIKE '{%' AND json_valid(${cell}) THEN json(${cell})::VARCHAR END`,
    problem: 'is not the JSON object that an export has there',
    remedy: 'import the column as text',
  },
  notes: { ...KEYWORD, value: (cell) => cell },
  // A clock can be set back between two requests.
  idleMs: whole('-?'),
};

const list = (type: string): Kind => ({
  value: (cell) => `try(${cell}::JSON::${type})`,
  problem: 'is not the JSON list that an export has there',
  remedy: 'import the column as text',
});

/** An export of 0.2.0 has only `tool` and `bytes`. */
const outputs = (type: string): Kind => ({
  ...list(type),
  value: (
    cell,
  ) => `coalesce(${list(type).value(cell)}, [{tool: old.tool, bytes: old.bytes, fullBytes: old.bytes, isError: false}
    FOR old IN ${list('STRUCT(tool VARCHAR, bytes BIGINT)[]').value(cell)}])`,
});

const FAULT = /^Invalid Input Error: refused (\{.*\})/s;

/** The SQL that stops a query at row `n`. One pass both checks and loads a file, and `asRefusal` reports the fault. */
export function refuse(problem: string, remedy: string, column?: string): string {
  const place = column ? `, 'column', ${sqlText(column)}, 'cell', left(${column}, ${SHOWN_CHARS})` : '';
  return `error('refused ' || json_object('n', n, 'problem', ${sqlText(problem)}, 'remedy', ${sqlText(remedy)}${place}))`;
}

/** The SQL for the value of the text column `name`. */
export function typedCell(name: string, type: string, mustBeFilled: boolean): string {
  const { value, problem, remedy } =
    BY_NAME[name] ?? (name.endsWith('Id') ? ID : BY_TYPE[type]) ?? (name === 'largeOutputs' ? outputs : list)(type);
  const whenEmpty = mustBeFilled ? refuse('is empty', 'fill the cell or remove the row', name) : 'NULL';
  return `CASE WHEN ${name} <> '' THEN coalesce(${value(name)}, ${refuse(problem, remedy, name)}) ELSE ${whenEmpty} END`;
}

/** Puts a failure to read `file` into words. */
export function asRefusal(error: unknown, file: string): UserError {
  if (error instanceof UserError) return error;
  const [reason = ''] = describeError(error).split('\n');
  const fault = FAULT.exec(reason)?.[1];
  if (!fault) {
    return new UserError(
      `${file} could not be read: ${reason}`,
      `${USE_ORIGINAL}, named .jsonl, .json, .csv or .parquet to match its format. Text must be UTF-8.`,
    );
  }
  const { n, column, cell, problem, remedy } = JSON.parse(fault) as Record<string, string | undefined>;
  const subject = column ? `, column ${column}: ${cell ? JSON.stringify(cell) : 'the cell'}` : '';
  return new UserError(`${file}, row ${n}${subject} ${problem}.`, `${USE_ORIGINAL}, or ${remedy}.`);
}
