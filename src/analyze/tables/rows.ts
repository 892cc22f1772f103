import { createReadStream } from 'node:fs';
import { repositoryOf } from '../../log/project.ts';
import { MAX_LINE_BYTES } from '../../log/store.ts';
import { COLUMN_NAMES, COLUMNS, type ColumnType } from './columns.ts';
import { type Database, sqlText } from './database.ts';

export interface SkippedLine {
  file: string;
  line: number;
}

/** The number of the first line that could not be stored. It follows every stored line, since a later line wins. */
export const AFTER_ALL_LINES = 2 ** 39;

const BATCH_CHARS = 2 ** 20;
/** Stands in for a line over the limit, so that it is counted and located like any other bad line. */
const TOO_LONG = '?';

const QUOTA = [
  { windowMinutes: 'BIGINT', usedPercent: 'DOUBLE', resetsAt: 'VARCHAR', readAt: 'VARCHAR', limit: 'VARCHAR' },
];
// Everything is read as text first: DuckDB would turn `true` into 1 and drop a time's offset.
const SHAPE = {
  observer: 'VARCHAR',
  withdrawn: 'VARCHAR',
  ...Object.fromEntries(COLUMN_NAMES.map((name) => [name, COLUMNS[name][0] === 'quota' ? QUOTA : 'VARCHAR'])),
};

const CASTS: Record<ColumnType, (field: string) => string> = {
  // codex-on-claude stores `true` for a flag that was given without a value.
  text: (field) => `CASE WHEN ${field} NOT IN ('', 'true') THEN ${field} END`,
  // No real count is this large, and arithmetic on one would overflow.
  count: (field) => `CASE WHEN try_cast(${field} AS UBIGINT) < 1e12 THEN try_cast(${field} AS BIGINT) END`,
  amount: (field) => `try_cast(${field} AS DOUBLE)`,
  flag: (field) => `try_cast(${field} AS BOOLEAN)`,
  time: (field) =>
    `CASE WHEN ${field} LIKE '2___-__-__%' THEN make_timestamp(epoch_us(try_cast(${field} AS TIMESTAMPTZ))) END`,
  quota: (field) => field,
};

const typed = (name: keyof typeof COLUMNS): string => CASTS[COLUMNS[name][0]](`r.${name}`);
// codex-on-claude's rows name no observer. They have zeros, and its hook has stand-ins, where we have nulls.
const unlessZero = (name: keyof typeof COLUMNS): string =>
  `CASE WHEN r.observer IS NOT NULL OR r.${name} <> '0' THEN ${typed(name)} END`;
const unlessAutoHook = (name: keyof typeof COLUMNS): string =>
  `CASE WHEN r.skill IS DISTINCT FROM 'auto-hook' THEN ${typed(name)} END`;

const SPECIAL: Partial<Record<keyof typeof COLUMNS, string>> = {
  agent: `coalesce(r.agent, 'codex')`,
  origin: `coalesce(r.origin, 'manual')`,
  outcome: `coalesce(${typed('outcome')}, 'unknown')`,
  // The agents take a UUID in either case.
  threadId: `CASE WHEN r.threadId LIKE '________-____-____-____-____________' THEN lower(r.threadId) ELSE ${typed('threadId')} END`,
  skill: unlessAutoHook('skill'),
  viaAgent: unlessAutoHook('viaAgent'),
  promptChars: unlessZero('promptChars'),
  responseChars: unlessZero('responseChars'),
  elapsedMs: unlessZero('elapsedMs'),
};

/** Types the text fields in the struct `r` of a query that also numbers them in `n`. */
function selectRows(records: string): string {
  const columns = COLUMN_NAMES.map((name) => `${SPECIAL[name] ?? typed(name)} AS ${name}`);
  return `
    SELECT n, coalesce(r.observer, CASE r.skill WHEN 'auto-hook' THEN 'auto-hook' ELSE 'manual' END) AS observer,
      r.withdrawn = 'true' AS withdrawn,
      ${columns.join(', ')}
    FROM (${records})`;
}

/** The lines of one batch of `loadLines`. A text that is not materialised is split while planning, which is slow. */
export const BATCH_LINES = `
  WITH batch AS MATERIALIZED (SELECT $text::VARCHAR AS text)
  FROM (
    SELECT $first::BIGINT + generate_subscripts(lines, 1) - 1 AS n, unnest(lines) AS line
    FROM (SELECT string_split(text, chr(10)) AS lines FROM batch)
  )
  WHERE trim(line, chr(13) || chr(9) || ' ') <> ''`;

export const SELECT_ROWS = selectRows(`
  SELECT n, CASE WHEN json_valid(line) THEN json_transform(line, ${sqlText(JSON.stringify(SHAPE))}) END AS r
  FROM (${BATCH_LINES})`);

/** A file's lines, a chunk at a time. It never holds more of one line than the limit. */
async function* linesOf(path: string): AsyncGenerator<string[]> {
  const decoder = new TextDecoder();
  let partial = '';
  for await (const chunk of createReadStream(path, { highWaterMark: MAX_LINE_BYTES })) {
    const lines = (partial + decoder.decode(chunk, { stream: true })).split('\n');
    partial = lines.pop()?.slice(0, MAX_LINE_BYTES + 1) ?? '';
    yield lines;
  }
  yield [partial];
}

interface FileStart {
  file: string;
  /** The `n` of its first line. */
  first: number;
}

/** Fills a table with a query over `BATCH_LINES`, which numbers the lines of all the files from 0. */
export async function loadLines(
  { sql }: Database,
  table: string,
  paths: string[],
  select: string,
): Promise<FileStart[]> {
  const starts: FileStart[] = [];
  let batch: string[] = [];
  let batchChars = 0;
  let first = 0;
  const flush = async (): Promise<void> => {
    const statement = first === 0 ? `CREATE OR REPLACE TABLE ${table} AS` : `INSERT INTO ${table}`;
    await sql(`${statement} ${select}`, { text: batch.join('\n'), first });
    first += batch.length;
    batch = [];
    batchChars = 0;
  };
  for (const file of paths) {
    starts.push({ file, first: first + batch.length });
    for await (const lines of linesOf(file)) {
      for (const line of lines) {
        batch.push(line.length > MAX_LINE_BYTES ? TOO_LONG : line);
        batchChars += line.length;
      }
      if (batchChars > BATCH_CHARS) await flush();
    }
  }
  await flush();
  return starts;
}

/** Like `loadLines`, but takes out the lines that got no `ts`, and returns where they are. */
export async function loadDatedLines(
  database: Database,
  table: string,
  paths: string[],
  select: string,
): Promise<SkippedLine[]> {
  const starts = await loadLines(database, table, paths, select);
  const skipped = await database.sql<{ n: number }>(`DELETE FROM ${table} WHERE ts IS NULL RETURNING n`);
  return skipped
    .sort((a, b) => a.n - b.n)
    .map(({ n }) => {
      const start = starts.findLast(({ first }) => first <= n);
      return { file: start?.file ?? '', line: n - (start?.first ?? 0) + 1 };
    });
}

/** Older rows, and those written by hand, name only a folder. */
async function fillProjects({ sql }: Database): Promise<void> {
  const folders = await sql<{ cwd: string }>('SELECT DISTINCT cwd FROM rows WHERE project IS NULL AND cwd IS NOT NULL');
  const pairs = folders.map(({ cwd }) => [cwd, repositoryOf(cwd) ?? cwd]).filter(([cwd, project]) => project !== cwd);
  if (pairs.length === 0) return;
  await sql(
    `UPDATE rows SET project = pair[2] FROM unnest(from_json($pairs, '[["VARCHAR"]]')) AS found(pair) WHERE project IS NULL AND cwd = pair[1]`,
    { pairs: JSON.stringify(pairs) },
  );
}

/** Fills the table `rows` from log files, numbering the lines in `n`. Returns the lines that are not rows. */
export async function loadRows(database: Database, paths: string[]): Promise<SkippedLine[]> {
  const skipped = await loadDatedLines(database, 'rows', paths, SELECT_ROWS);
  await fillProjects(database);
  return skipped;
}
