// Reads the numbers of an export in any locale. Each cell is read with either decimal mark, and its column picks one.
import { COLUMNS } from './columns.ts';
import { type Database, sqlText } from './database.ts';
import { type Fault, NUMBER_COLUMNS, refusal, type Source, USE_ORIGINAL } from './export-cells.ts';

type Mark = '.' | ',';
type Kind = 'count' | 'amount';
type Cell = Pick<Fault, 'n' | 'cell'>;

/** The first cell of each sort among a column's cells that are not plain digits. */
interface Survey {
  column: string;
  kind: Kind;
  unreadable: Cell | null;
  needsPoint: Cell | null;
  needsComma: Cell | null;
  ambiguous: Cell | null;
}

const SPACES_AND_APOSTROPHES = " \u00a0\u202f\u2009'\u2019";
/** The log takes no larger count either. */
const TOO_LARGE = 1e12;
const PLAIN = String.raw`'\d{1,12}'`;
const HINT = `${USE_ORIGINAL}, or save the column as plain numbers, with no thousands separator or exponent.`;

/** In threes, or in twos before the last three, as in India. */
const groupedBy = (separator: string): string =>
  String.raw`[1-9]\d{0,2}(${separator}\d{3})+|[1-9]\d?(${separator}\d{2})+${separator}\d{3}`;

const groupMarkOf = (mark: Mark): Mark => (mark === '.' ? ',' : '.');
const digitsWith = (mark: Mark, cell: string): string =>
  `translate(${cell}, ${sqlText(mark + groupMarkOf(mark) + SPACES_AND_APOSTROPHES)}, '.')`;

/** The cell's value if `mark` is its decimal mark, and null if it is then no number of this kind. */
function numberWith(mark: Mark, kind: Kind, cell: string): string {
  const whole = String.raw`\d+|${groupedBy(`[${groupMarkOf(mark)}]`)}|${groupedBy(`[${SPACES_AND_APOSTROPHES}]`)}`;
  const pattern = String.raw`\+?((${whole})([${mark}]\d+)?|[${mark}]\d+|\d([${mark}]\d+)?[eE][+-]?\d{1,2})`;
  const value = `try_cast(${digitsWith(mark, cell)} AS DOUBLE)`;
  // 1.23E+04 has lost its last digits, and 1.2345E+04 has not.
  const hasEveryDigit = String.raw`length(regexp_extract(${cell}, '[.,](\d+)[eE]', 1))
    >= coalesce(try_cast(regexp_extract(${cell}, '[eE](.+)', 1) AS INTEGER), 0)`;
  const fits =
    kind === 'count'
      ? `${value} = floor(${value}) AND ${value} < ${TOO_LARGE} AND ${hasEveryDigit}`
      : // The export itself writes a cost as 1.125, so that is never 1125.
        `NOT (${sqlText(mark)} = ',' AND regexp_full_match(${cell}, '\\d+\\.\\d+'))`;
  return `CASE WHEN regexp_full_match(${cell}, ${sqlText(pattern)}) AND ${fits} THEN ${value} END`;
}

async function survey({ sql }: Database, column: string, kind: Kind): Promise<Survey> {
  const first = (condition: string): string => `min({n: n, cell: cell}) FILTER (${condition})`;
  const [found] = await sql<Omit<Survey, 'column' | 'kind'>>(`
    WITH readings AS MATERIALIZED (
      SELECT n, cell, ${numberWith('.', kind, 'cell')} AS byPoint, ${numberWith(',', kind, 'cell')} AS byComma
      FROM (SELECT min(n) AS n, trim(${column}) AS cell FROM cells WHERE NOT regexp_full_match(${column}, ${PLAIN}) GROUP BY cell)
    )
    SELECT ${first(`byPoint IS NULL AND byComma IS NULL AND cell <> ''`)} AS unreadable,
      ${first('byPoint IS NOT NULL AND byComma IS NULL')} AS needsPoint,
      ${first('byPoint IS NULL AND byComma IS NOT NULL')} AS needsComma,
      ${first('byPoint <> byComma')} AS ambiguous
    FROM readings`);
  return { column, kind, ...(found as Omit<Survey, 'column' | 'kind'>) };
}

function whyUnreadable(kind: Kind, { cell }: Cell): string {
  if (kind === 'amount') return 'is not an amount';
  return /^\d([.,]\d+)?e\+?\d+$/i.test(cell ?? '')
    ? 'is in scientific notation, and may have been rounded'
    : 'is not a whole number from 0 to 999999999999';
}

/** The mark that these columns call for, unless they call for both or neither. */
function markOf(surveys: Survey[]): Mark | undefined {
  const hasPoint = surveys.some(({ needsPoint }) => needsPoint);
  const hasComma = surveys.some(({ needsComma }) => needsComma);
  return hasPoint === hasComma ? undefined : hasPoint ? '.' : ',';
}

function settleMark(source: Source, found: Survey, markOfFile: Mark | undefined): Mark {
  const { column, kind, unreadable, needsPoint, needsComma, ambiguous } = found;
  const refuse = (at: Cell, problem: string): Error => refusal(source, { column, ...at, problem, hint: HINT });
  if (unreadable) throw refuse(unreadable, whyUnreadable(kind, unreadable));
  if (needsComma && !source.mayHaveDecimalCommas) throw refuse(needsComma, whyUnreadable(kind, needsComma));
  if (needsPoint && needsComma) {
    throw refuse(
      needsComma,
      `does not have the decimal mark of "${needsPoint.cell}" in ${source.unit} ${needsPoint.n}`,
    );
  }
  const mark = markOf([found]) ?? markOfFile;
  if (!mark && ambiguous) throw refuse(ambiguous, 'is ambiguous: the mark may separate thousands or decimals');
  return mark ?? '.';
}

/** For each number column of `cells` that is not plain, the SQL that makes it so. Refuses a cell with no one value. */
export async function checkedNumbers(database: Database, source: Source): Promise<Record<string, string>> {
  const [isPlain = {}] = await database.sql<Record<string, boolean | null>>(
    `SELECT ${NUMBER_COLUMNS.map((name) => `bool_and(regexp_full_match(${name}, ${PLAIN})) AS ${name}`)} FROM cells`,
  );
  const surveys: Survey[] = [];
  for (const column of NUMBER_COLUMNS.filter((name) => isPlain[name] === false)) {
    surveys.push(await survey(database, column, COLUMNS[column][0] === 'count' ? 'count' : 'amount'));
  }
  // A spreadsheet with decimal commas keeps a cost of 0.25 as text, so a point there says nothing about the counts.
  const markOfFile = markOf(surveys.filter(({ kind, needsComma }) => kind === 'count' || needsComma));
  return Object.fromEntries(
    surveys.map((found) => {
      const { column, kind } = found;
      const value = `try_cast(${digitsWith(settleMark(source, found, markOfFile), `trim(${column})`)} AS DOUBLE)`;
      return [column, `${value}${kind === 'count' ? '::BIGINT' : ''}::VARCHAR`];
    }),
  );
}
