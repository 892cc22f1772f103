// Puts the lines of files into a table as text, so that one statement can parse them all.
import { createReadStream } from 'node:fs';
import { MAX_LINE_BYTES } from '../../log/store.ts';
import { type Database, sqlText } from './database.ts';

export interface SkippedLine {
  file: string;
  line: number;
}

/** Stands in for a line over the limit, so that it is counted and located like any other bad line. */
const TOO_LONG = '?';

/** A file's lines, a chunk at a time. It never holds more of one line than the limit. */
async function* linesOf(path: string): AsyncGenerator<string[]> {
  const decoder = new TextDecoder();
  let partial = '';
  for await (const chunk of createReadStream(path)) {
    const lines = (partial + decoder.decode(chunk, { stream: true })).split('\n');
    partial = lines.pop()?.slice(0, MAX_LINE_BYTES + 1) ?? '';
    yield lines;
  }
  yield [partial];
}

/**
 * Fills `table` with each line that is not blank, as `record`, and numbers the lines in `n` from 1. `more` come after those
 * of the files. Returns a function that says where a line is.
 */
export async function loadLines(
  { sql, appenderTo }: Database,
  table: string,
  paths: string[],
  more: string[] = [],
): Promise<(n: number) => SkippedLine> {
  await sql(`CREATE OR REPLACE TABLE ${table} (n BIGINT, record VARCHAR)`);
  const appender = await appenderTo(table);
  const starts: { file: string; before: number }[] = [];
  let count = 0;
  const add = (line: string): void => {
    const record = line.length > MAX_LINE_BYTES ? TOO_LONG : line.trim();
    count++;
    if (!record) return;
    appender.appendBigInt(BigInt(count));
    appender.appendVarchar(record);
    appender.endRow();
  };
  for (const file of paths) {
    starts.push({ file, before: count });
    for await (const lines of linesOf(file)) lines.forEach(add);
  }
  more.forEach(add);
  appender.closeSync();
  return (n) => {
    const { file = '', before = 0 } = starts.findLast((start) => start.before < n) ?? {};
    return { file, line: n - before };
  };
}

/** The fields of each JSON line that `loadDatedLines` has read. All of them are null for a line that is no JSON. */
export const selectFields = (shape: object): string => `
  SELECT n, fields.* FROM (
    SELECT n, CASE WHEN json_valid(record) THEN json_transform(record, ${sqlText(JSON.stringify(shape))}) END AS fields FROM lines
  )`;

/** Fills `table` with a query over `selectFields`. Takes out the lines that got no `ts`, and returns where they are. */
export async function loadDatedLines(
  database: Database,
  { table, select }: { table: string; select: string },
  paths: string[],
  more?: string[],
): Promise<SkippedLine[]> {
  const placeOf = await loadLines(database, 'lines', paths, more);
  const skipped = await database.sql<{ n: number }>(`CREATE OR REPLACE TABLE ${table} AS ${select}; DROP TABLE lines;
    DELETE FROM ${table} WHERE ts IS NULL RETURNING n`);
  return skipped.sort((a, b) => a.n - b.n).map(({ n }) => placeOf(n));
}
