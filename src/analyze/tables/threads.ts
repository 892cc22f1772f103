import { isoTime } from '../../system/time.ts';
import { isUuid } from '../../threads/id.ts';
import { strategyOf, type Thread } from '../../threads/thread.ts';
import { type Database, selectJson } from './database.ts';

const SHAPE = {
  threadId: 'VARCHAR',
  title: 'VARCHAR',
  tags: ['VARCHAR'],
  status: 'VARCHAR',
  fallbackStrategy: 'VARCHAR',
  turnCount: 'BIGINT',
  createdAt: 'TIMESTAMP',
  lastUsedAt: 'TIMESTAMP',
  agent: 'VARCHAR',
  model: 'VARCHAR',
  effort: 'VARCHAR',
  originatingSkill: 'VARCHAR',
  originatingCwd: 'VARCHAR',
  sandbox: 'VARCHAR',
  rating: 'VARCHAR',
  acted: 'BOOLEAN',
  continuedAs: 'VARCHAR',
  summaries: [{ ts: 'TIMESTAMP', kind: 'VARCHAR', text: 'VARCHAR' }],
  incidents: [{ ts: 'TIMESTAMP', issue: 'VARCHAR', resolution: 'VARCHAR', outcome: 'VARCHAR' }],
};

const TIMES = new Set(['ts', 'createdAt', 'lastUsedAt']);

/** DuckDB drops the offset of a time, and refuses half of a surrogate pair. */
function loadable(name: string, value: unknown): unknown {
  if (typeof value !== 'string') return value;
  if (isUuid(value)) return value.toLowerCase();
  return TIMES.has(name) && Date.parse(value) ? isoTime(Date.parse(value)) : value.toWellFormed();
}

/** Creates `all_threads`. One bound value is many times faster than letting DuckDB open each file. */
export async function loadThreads({ sql }: Database, threads: Thread[]): Promise<void> {
  const records = threads.map((thread) => ({
    ...thread,
    sandbox: thread.scope.sandbox,
    fallbackStrategy: strategyOf(thread),
  }));
  await sql(`CREATE OR REPLACE TABLE all_threads AS ${selectJson(SHAPE)}`, { json: JSON.stringify(records, loadable) });
}
