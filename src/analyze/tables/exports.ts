// Makes of several people's exports, which may overlap, the tables that a log would give.
import { NO_TOKENS } from '../../log/row.ts';
import type { Database } from './database.ts';
import { TURN_FACTS } from './export-columns.ts';
import { readExports } from './export-reader.ts';
import { mergeRows } from './merge.ts';
import { REQUEST_COLUMN_NAMES, REQUEST_COLUMNS } from './request-rows.ts';
import { loadRows } from './rows.ts';

/**
 * Each file is an observer of its own, so its turns can join another file's by time, but never each other. A turn with
 * no id of its own has the same `rowId` in every export.
 */
const INSERT_ROWS = `
  INSERT INTO rows BY NAME
  SELECT (fileIndex << 30) + n AS n, 'export ' || fileIndex AS observer, * EXCLUDE (fileIndex, n, rowId) FROM exported_turns
  QUALIFY rowId IS NULL OR row_number() OVER (PARTITION BY rowId ORDER BY cwd IS NULL, fingerprint IS NULL, fileIndex) = 1`;

const FOR_OLDER_EXPORTS: Record<string, string> = {
  contextTokens: 'coalesce(contextTokens, inputTokens)',
  webSearches: 'coalesce(webSearches, 0)',
  isEstimate: 'coalesce(isEstimate, false)',
  startParts: `NULL::${REQUEST_COLUMNS.startParts}`,
};

const CREATE_REQUESTS = `
  CREATE TABLE merged_requests AS
  SELECT * REPLACE (coalesce(toolErrors, 0) AS toolErrors, coalesce(isRefetch, false) AS isRefetch) FROM exported_requests
  QUALIFY row_number() OVER (PARTITION BY requestId, ts ORDER BY inputTokens + outputTokens DESC, cwd IS NULL) = 1;
  CREATE VIEW logged_requests AS SELECT ${REQUEST_COLUMN_NAMES.map((name) => `${FOR_OLDER_EXPORTS[name] ?? name} AS ${name}`)} FROM merged_requests`;

const INSERT_TURNS_OF_REQUESTS = `
  INSERT INTO logged_turns BY NAME
  SELECT turnId, max(ts) AS ts, min(ts) AS startedAt, min(ts) AS beganAt, 'unknown' AS outcome, arg_min(model, ts) AS model,
    ${['agent', 'threadId', ...TURN_FACTS].map((name) => `min(${name}) AS ${name}`)},
    ${Object.keys(NO_TOKENS).map((name) => `sum(${name}) AS ${name}`)}
  FROM merged_requests ANTI JOIN logged_turns USING (turnId) GROUP BY turnId`;

/** Creates `logged_turns` and `logged_requests`, with each turn and request of the files once. */
export async function loadExports(database: Database, files: string[]): Promise<void> {
  const { sql } = database;
  await readExports(database, files);
  await loadRows(database, []);
  await sql(`${INSERT_ROWS}; DROP TABLE exported_turns; ${CREATE_REQUESTS}; DROP TABLE exported_requests`);
  await sql(`CREATE TABLE logged_turns AS ${await mergeRows(database)}; DROP TABLE rows; ${INSERT_TURNS_OF_REQUESTS}`);
}
