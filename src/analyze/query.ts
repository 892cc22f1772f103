import { describeError, UserError } from '../system/errors.ts';
import { threadStore } from '../threads/catalog.ts';
import { openDatabase } from './tables/database.ts';
import type { SkippedLine } from './tables/rows.ts';
import { loadThreads } from './tables/threads.ts';
import { loadTurns } from './tables/turns.ts';

export interface QueryResult {
  rows: Record<string, unknown>[];
  skipped: SkippedLine[];
  /** Thread files that could not be read. */
  problems: string[];
}

/** Runs the user's SQL over `turns` and `threads`, for all time. */
export async function queryTables(query: string): Promise<QueryResult> {
  const database = await openDatabase();
  try {
    const { skipped } = await loadTurns(database, { span: { from: -Infinity, to: Infinity } });
    const { items, problems } = threadStore.list();
    await loadThreads(database, items);
    await database.sql('CREATE VIEW turns AS FROM logged_turns ORDER BY ts, turnId, toolUseId, threadId');
    const rows = await database.sql(query).catch((error: unknown) => {
      throw new UserError(
        describeError(error),
        'The tables are turns and threads; "describe turns" lists the columns.',
      );
    });
    return { rows, skipped, problems };
  } finally {
    database.close();
  }
}
