import type { Database } from '../../src/analyze/tables/database.ts';
import { SELECT_ROWS } from '../../src/analyze/tables/rows.ts';
import { loadThreads } from '../../src/analyze/tables/threads.ts';
import { ALL_THREADS } from '../../src/analyze/window.ts';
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
