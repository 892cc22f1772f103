import { COST_USD, RATE_COLUMNS, TOKEN_COLUMNS, WEIGHT } from '../../src/analyze/cost/kinds.ts';
import type { Database } from '../../src/analyze/tables/database.ts';
import { SELECT_REQUESTS, SELECT_RUNS } from '../../src/analyze/tables/request-rows.ts';
import { SELECT_ROWS } from '../../src/analyze/tables/rows.ts';
import { loadThreads } from '../../src/analyze/tables/threads.ts';
import { ALL_THREADS } from '../../src/analyze/window.ts';
import type { RecordedRequest } from '../../src/log/request.ts';
import { requestLines } from '../../src/log/request-lines.ts';
import type { Row } from '../../src/log/row.ts';
import type { Thread } from '../../src/threads/thread.ts';

/** Replaces the tables of a database that many seeds share. Each turn has one row here, so there is nothing to merge. */
export async function fillTables(database: Database, rows: Row[], catalog: Thread[]): Promise<void> {
  const text = rows.map((row) => JSON.stringify(row)).join('\n');
  await database.sql(`CREATE OR REPLACE TABLE logged_turns AS ${SELECT_ROWS}`, { text, first: 0 });
  await database.sql('DROP TABLE IF EXISTS threads');
  await loadThreads(database, catalog);
  await database.sql(ALL_THREADS);
}

const NO_RATES = RATE_COLUMNS.map((name) => `NULL::DOUBLE AS ${name}`);

/** After the window's views. No model has a price here, and no simulated turn has requests of its own. */
export async function fillRequests({ sql }: Database, requests: RecordedRequest[]): Promise<void> {
  const text = [...requestLines(requests).values()].flat().join('\n');
  await sql(`CREATE OR REPLACE TABLE runs AS ${SELECT_RUNS}`, { text, first: 0 });
  await sql(`CREATE OR REPLACE TABLE requests AS
      SELECT *, ${WEIGHT} AS weight, ${COST_USD} AS costUsd FROM (SELECT *, ${NO_RATES} FROM (${SELECT_REQUESTS}));
    CREATE OR REPLACE VIEW use_sums AS SELECT *, ${NO_RATES} FROM (
      SELECT agent, 1 AS requests, ${TOKEN_COLUMNS} FROM requests
      UNION ALL SELECT agent, 0, inputTokens, coalesce(cachedInputTokens, 0), 0, 0, outputTokens FROM turns WHERE inputTokens + outputTokens > 0
    );
    CREATE TABLE IF NOT EXISTS prices (agent TEXT, model TEXT, serviceTier TEXT, input DOUBLE, fromTokens BIGINT, fromMs BIGINT, toMs BIGINT)`);
}
