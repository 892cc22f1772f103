// Makes of several people's exports, which may overlap, the tables that a log would give.
import { NO_TOKENS } from '../../log/row.ts';
import type { Database } from './database.ts';
import { TURN_FACTS } from './export-columns.ts';
import { exportFiles } from './export-files.ts';
import { readExports } from './export-reader.ts';
import { CREATE_SETTINGS } from './export-settings.ts';
import { mergeRows } from './merge.ts';
import { REQUEST_COLUMN_NAMES, REQUEST_COLUMNS } from './request-rows.ts';
import { loadRows } from './rows.ts';

/**
 * Each file is an observer of its own, so its turns can join another file's by time, but never each other. A turn with
 * no id of its own has the same `rowId` in every export.
 */
const INSERT_ROWS = `
  INSERT INTO rows BY NAME
  SELECT (fileIndex << 30) + n AS n, 'export ' || fileIndex AS observer, * EXCLUDE (fileIndex, fileOwner, n, rowId, person) FROM exported_turns
  QUALIFY rowId IS NULL OR row_number() OVER (PARTITION BY rowId ORDER BY cwd IS NULL, fingerprint IS NULL, fileIndex) = 1`;

/** Of several exports of a row, one that names its person is believed before a file's name. */
const PERSON = 'arg_min(coalesce(person, fileOwner), (person IS NULL, fileIndex))';
/** A merged turn has the key of one of its rows. */
const TURN_KEY = 'coalesce(turnId, toolUseId, concat(threadId, ts))';
const withPerson = (turns: string): string => `
  SELECT turns.*, person FROM (${turns}) turns
  LEFT JOIN (SELECT ${TURN_KEY} AS key, ${PERSON} AS person FROM exported_turns GROUP BY key) ON key = ${TURN_KEY}
  ORDER BY origin = 'direct', ts, turnId`;

const FOR_OLDER_EXPORTS: Record<string, string> = {
  contextTokens: 'coalesce(contextTokens, inputTokens)',
  webSearches: 'coalesce(webSearches, 0)',
  isEstimate: 'coalesce(isEstimate, false)',
  startParts: `NULL::${REQUEST_COLUMNS.startParts}`,
};

/** Release 0.2.0 wrote turns and requests to files of any two names, which are one person's all the same. */
const ADOPT_REQUESTS = `
  UPDATE exported_requests SET fileOwner = turn.person FROM logged_turns turn
  WHERE exported_requests.person IS NULL AND turn.turnId = exported_requests.turnId AND turn.threadId = exported_requests.threadId`;

const CREATE_REQUESTS = `
  CREATE TABLE merged_requests AS
  SELECT * REPLACE (coalesce(toolErrors, 0) AS toolErrors, coalesce(isRefetch, false) AS isRefetch,
    ${PERSON} OVER (PARTITION BY requestId, ts) AS person) FROM exported_requests
  QUALIFY row_number() OVER (PARTITION BY requestId, ts ORDER BY inputTokens + outputTokens DESC, cwd IS NULL) = 1;
  CREATE VIEW logged_requests AS SELECT ${REQUEST_COLUMN_NAMES.map((name) => `${FOR_OLDER_EXPORTS[name] ?? name} AS ${name}`)}, person FROM merged_requests`;

const INSERT_TURNS_OF_REQUESTS = `
  INSERT INTO logged_turns BY NAME
  SELECT turnId, max(ts) AS ts, min(ts) AS startedAt, min(ts) AS beganAt, 'unknown' AS outcome, arg_min(model, ts) AS model,
    ${['agent', 'threadId', 'person', ...TURN_FACTS].map((name) => `min(${name}) AS ${name}`)},
    ${Object.keys(NO_TOKENS).map((name) => `sum(${name}) AS ${name}`)}
  FROM merged_requests ANTI JOIN logged_turns USING (turnId) GROUP BY turnId`;

/** Creates `logged_turns` and `logged_requests`, with each turn and request of the files and folders once. */
export async function loadExports(database: Database, paths: string[]): Promise<void> {
  const { sql } = database;
  await readExports(database, exportFiles(paths));
  await loadRows(database, []);
  await sql(INSERT_ROWS);
  await sql(`CREATE TABLE logged_turns AS ${withPerson(await mergeRows(database))}; DROP TABLE rows; DROP TABLE exported_turns;
    ${ADOPT_REQUESTS}; ${CREATE_SETTINGS}; ${CREATE_REQUESTS}; DROP TABLE exported_requests; ${INSERT_TURNS_OF_REQUESTS}`);
}
