import { createPricing } from '../../src/analyze/cost/pricing.ts';
import { priceUses } from '../../src/analyze/cost/uses.ts';
import type { Database } from '../../src/analyze/tables/database.ts';
import { mergeRows } from '../../src/analyze/tables/merge.ts';
import { ownRows } from '../../src/analyze/tables/monthly.ts';
import { SELECT_REQUESTS, SELECT_RUNS } from '../../src/analyze/tables/request-rows.ts';
import { SELECT_ROWS } from '../../src/analyze/tables/rows.ts';
import { loadThreads } from '../../src/analyze/tables/threads.ts';
import type { RecordedRequest } from '../../src/log/request.ts';
import { requestLines } from '../../src/log/request-lines.ts';
import type { Row } from '../../src/log/row.ts';
import type { Thread } from '../../src/threads/thread.ts';
import { NOW } from './work.ts';

export const pricing = createPricing();

/** Replaces the tables of a database that many seeds share. The product's own SQL merges and prices them. */
export async function fillTables(
  database: Database,
  rows: Row[],
  catalog: Thread[],
  requests: RecordedRequest[] = [],
): Promise<void> {
  const load = (table: string, select: string, lines: string[]) =>
    database.sql(`CREATE OR REPLACE TABLE ${table} AS ${select}`, { text: lines.join('\n'), first: 0 });
  await load(
    'rows',
    SELECT_ROWS,
    rows.map((row) => JSON.stringify(row)),
  );
  await load('runs', SELECT_RUNS, [...requestLines(requests).values()].flat());
  await database.sql(`CREATE OR REPLACE TABLE logged_turns AS ${ownRows(await mergeRows(database))};
    CREATE OR REPLACE TABLE logged_requests AS ${ownRows(SELECT_REQUESTS)}`);
  await loadThreads(database, catalog);
  await priceUses(database, pricing, NOW);
}
