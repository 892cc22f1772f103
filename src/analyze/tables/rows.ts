// Types the lines of the log of turns, whoever wrote them.
import { repositoryOf } from '../../log/project.ts';
import { COLUMN_NAMES, COLUMNS, type ColumnType } from './columns.ts';
import type { Database } from './database.ts';
import { loadDatedLines, type SkippedLine, selectFields } from './lines.ts';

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

export const SELECT_ROWS = `
  SELECT n, coalesce(r.observer, CASE r.skill WHEN 'auto-hook' THEN 'auto-hook' ELSE 'manual' END) AS observer,
    r.withdrawn = 'true' AS withdrawn, ${COLUMN_NAMES.map((name) => `${SPECIAL[name] ?? typed(name)} AS ${name}`)}
  FROM (${selectFields(SHAPE)}) r`;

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

/** Fills the table `rows` from log files and further lines, numbering the lines in `n`. Returns the lines that are not rows. */
export async function loadRows(database: Database, paths: string[], more?: string[]): Promise<SkippedLine[]> {
  const skipped = await loadDatedLines(database, { table: 'rows', select: SELECT_ROWS }, paths, more);
  await fillProjects(database);
  return skipped;
}
