import type { DuckDBAppender, DuckDBValue } from '@duckdb/node-api';
import { DAY_MS, MINUTE_MS, type Span } from '../../system/time.ts';

export type Parameters = Record<string, DuckDBValue>;

export interface Column<Value> {
  getItem: (row: number) => Value;
}

/** Some rows of a result. A value that is not read costs nothing to convert. */
export interface Chunk {
  rows: number;
  names: string[];
  column: <Value>(name: string) => Column<Value>;
}

export interface Database {
  /** Counts come back as numbers and times as dates. A query with parameters is planned twice. */
  sql: <Result = Record<string, unknown>>(query: string, parameters?: Parameters) => Promise<Result[]>;
  /** Visits the rows without keeping them, for a result that is too large to hold as objects. */
  scan: (query: string, visit: (chunk: Chunk) => void) => Promise<void>;
  appenderTo: (table: string) => Promise<DuckDBAppender>;
  close: () => void;
}

/** Turns each bigint into a number, in place. */
function plain(value: unknown): unknown {
  if (typeof value === 'bigint') return Number(value);
  if (typeof value !== 'object' || value === null) return value;
  const fields = value as Record<string, unknown>;
  for (const name of Object.keys(fields)) fields[name] = plain(fields[name]);
  return fields;
}

/** DuckDB 2.0 misjudges the range of a sum over an outer join with an empty table, and then fails the query. */
const FAULTY_OPTIMIZER = 'statistics_propagation';
/**
 * These make our own queries slower. The first two can take a million requests for the smaller side of a join, and hold
 * them all, so write the smaller side on the right.
 */
const UNHELPFUL_OPTIMIZERS = 'build_side_probe_side,join_order,grouping_sets';
/** For SQL that was not written with that in mind. */
export const OPTIMIZE_JOINS = `SET disabled_optimizers = '${FAULTY_OPTIMIZER}'`;

/** An in-memory DuckDB that fetches no extension and spills nothing into the working directory. */
export async function openDatabase(): Promise<Database> {
  const { DuckDBInstance } = await import('@duckdb/node-api');
  const instance = await DuckDBInstance.create(':memory:', {
    autoinstall_known_extensions: 'false',
    autoload_known_extensions: 'false',
    temp_directory: '',
    // Ties and sums of fractions follow the order of the rows, which only one thread keeps.
    threads: '1',
    disabled_optimizers: `${FAULTY_OPTIMIZER},${UNHELPFUL_OPTIMIZERS}`,
  });
  const connection = await instance.connect();
  await connection.run(`SET TimeZone = 'UTC'`);
  return {
    async sql<Result>(query: string, parameters?: Parameters) {
      return plain((await connection.runAndReadAll(query, parameters)).getRowObjectsJS()) as Result[];
    },
    async scan(query, visit) {
      const result = await connection.stream(query);
      const names = result.columnNames();
      for (let chunk = await result.fetchChunk(); chunk?.rowCount; chunk = await result.fetchChunk()) {
        const column = (name: string): unknown => chunk?.getColumnVector(names.indexOf(name));
        visit({ rows: chunk.rowCount, names, column: column as Chunk['column'] });
        // The garbage collector cannot see a chunk's memory, and would free it far too late.
        chunk.reset();
      }
    },
    appenderTo: (table) => connection.createAppender(table),
    close() {
      connection.closeSync();
      instance.closeSync();
    },
  };
}

/** For the statements that take no parameters, such as views and COPY. */
export function sqlText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** The objects of the JSON array in the parameter `json`, as rows with the columns of `shape`. */
export const selectJson = (shape: object): string =>
  `SELECT item.* FROM unnest(json_transform($json, ${sqlText(JSON.stringify([shape]))})) AS items(item)`;

/** DuckDB reads every path as a pattern, so `a[1]` would find `a1`. */
export function sqlPaths(paths: string[]): string {
  return `[${paths.map((path) => sqlText(path.replace(/[[*?]/g, '[$&]'))).join(', ')}]`;
}

export function sqlTime(time: number): string {
  return `epoch_ms(${Math.round(time)}::BIGINT)`;
}

/** That `ts` is in the span, to its last millisecond's end. Either end can be infinite. */
export function sqlDuring({ from, to }: Span): string {
  const bounds = [from > -Infinity && `ts >= ${sqlTime(from)}`, to < Infinity && `ts < ${sqlTime(to + 1)}`];
  return bounds.filter(Boolean).join(' AND ') || 'true';
}

/** The user's own date at `ts`, for times in the span. DuckDB's time zones are far slower than these few offsets. */
export function sqlLocalDay({ from, to }: Span): string {
  const offsetAt = (time: number): number => -new Date(time).getTimezoneOffset();
  const cases: string[] = [];
  for (let day = Math.floor(from / DAY_MS) * DAY_MS; day < to; day += DAY_MS) {
    if (offsetAt(day) === offsetAt(day + DAY_MS)) continue;
    let change = day;
    while (offsetAt(change) === offsetAt(day)) change += 15 * MINUTE_MS;
    cases.push(`WHEN ts < ${sqlTime(change)} THEN ${offsetAt(day)}`);
  }
  const last = offsetAt(Math.ceil(to / DAY_MS) * DAY_MS);
  return `(ts + to_minutes(${cases.length > 0 ? `CASE ${cases.join(' ')} ELSE ${last} END` : last}))::DATE`;
}
