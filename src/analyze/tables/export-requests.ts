// Reads the files that `tandem export --table=requests` wrote.

import { extname, resolve } from 'node:path';
import { NO_TOKENS } from '../../log/row.ts';
import { readTail } from '../../system/files.ts';
import { TOKEN_COLUMNS } from '../cost/kinds.ts';
import type { Database } from './database.ts';
import { sqlPaths, sqlText } from './database.ts';
import { REQUEST_COLUMN_NAMES, REQUEST_COLUMNS } from './request-rows.ts';

/** What a request's turn knows is exported with it, so that such a file can be analysed alone. */
export const TURN_FACTS = ['origin', 'skill', 'project', 'cwd'];

const HEAD_BYTES = 16_384;
const REQUIRED = ['ts', 'agent', 'turnId', ...TOKEN_COLUMNS];

const TYPES: Record<string, string> = {
  ...REQUEST_COLUMNS,
  ...Object.fromEntries(TURN_FACTS.map((name) => [name, 'VARCHAR'])),
};

export const CREATE_EXPORTED_REQUESTS = `CREATE TABLE exported_requests (${Object.entries(TYPES).map(([name, type]) => `${name} ${type}`)})`;

/** A file's records as JSON. */
function recordsIn(file: string): string {
  const path = `${sqlPaths([resolve(file)])}, hive_partitioning = false`;
  const extension = extname(file).toLowerCase();
  // A Parquet export's times are UTC, though their type does not say so.
  const zoned = `SELECT * REPLACE (ts::TIMESTAMPTZ AS ts) FROM read_parquet(${path})`;
  if (extension === '.parquet') return `SELECT to_json(request) AS json FROM (${zoned}) request`;
  if (extension !== '.csv' && extension !== '.tsv') return `FROM read_json_objects(${path})`;
  // The export puts an apostrophe before a cell that a spreadsheet would run.
  return `SELECT to_json(request) AS json FROM (
    SELECT nullif(regexp_replace(COLUMNS(*), '^''', ''), '') FROM read_csv(${path}, header = true, all_varchar = true, quote = '"', escape = '"')
  ) request`;
}

/** Only an export of requests has the column `requestId`. */
export async function holdsRequests({ sql }: Database, file: string): Promise<boolean> {
  if (extname(file).toLowerCase() === '.parquet') {
    return (await sql(`FROM parquet_schema(${sqlPaths([resolve(file)])}) WHERE name = 'requestId'`)).length > 0;
  }
  const start = readTail(file, HEAD_BYTES, HEAD_BYTES).toString();

  return /"requestId"\s*:|^[^\n{[]*\brequestId\b/.test(start);
}

function typed(name: string, type: string): string {
  const hasZone = `regexp_matches(r.${name}, ':.*(Z|[+-]\\d\\d(:?\\d\\d)?)$')`;
  if (type === 'TIMESTAMP') {
    return `CASE WHEN ${hasZone} THEN make_timestamp(epoch_us(r.${name}::TIMESTAMPTZ)) ELSE error('${name} has no time zone') END`;
  }
  if (type.endsWith('[]')) return `r.${name}::JSON::${type}`;
  // A cast would round the 13.501 that a spreadsheet makes of 13501.
  const isWhole = `regexp_full_match(r.${name}, '-?\\d+') IS NOT FALSE`;
  if (type === 'BIGINT')
    return `CASE WHEN ${isWhole} THEN r.${name}::BIGINT ELSE error('${name} is not a whole number') END`;
  return `r.${name}::${type}`;
}

/** Adds a file to `exported_requests`. A value of another type is an error. */
export async function loadExportedRequests({ sql }: Database, file: string): Promise<void> {
  const shape = JSON.stringify(Object.fromEntries(Object.keys(TYPES).map((name) => [name, 'VARCHAR'])));
  await sql(`INSERT INTO exported_requests SELECT ${Object.entries(TYPES).map(([name, type]) => typed(name, type))}
    FROM (SELECT json_transform(json, ${sqlText(shape)}) AS r FROM (${recordsIn(file)})) WHERE CASE
      WHEN r.requestId IS NULL THEN false
      ${REQUIRED.map((name) => `WHEN r.${name} IS NULL THEN error('a request lacks ${name}')`).join(' ')} ELSE true END`);
}

/** Creates `logged_requests`, with each request once, and adds to `logged_turns` the turns that only requests tell of. */
export async function mergeExportedRequests({ sql }: Database): Promise<void> {
  await sql(`CREATE TABLE merged_requests AS FROM exported_requests
      QUALIFY row_number() OVER (PARTITION BY requestId, ts ORDER BY inputTokens + outputTokens DESC, cwd IS NULL) = 1;
    DROP TABLE exported_requests;
    CREATE VIEW logged_requests AS SELECT ${REQUEST_COLUMN_NAMES} FROM merged_requests;
    INSERT INTO logged_turns BY NAME
    SELECT turnId, max(ts) AS ts, min(ts) AS startedAt, 'unknown' AS outcome, arg_min(model, ts) AS model,
      ${['agent', 'threadId', ...TURN_FACTS].map((name) => `min(${name}) AS ${name}`)},
      ${Object.keys(NO_TOKENS).map((name) => `sum(${name}) AS ${name}`)}
    FROM merged_requests ANTI JOIN logged_turns USING (turnId) GROUP BY turnId`);
}
