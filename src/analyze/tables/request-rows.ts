// Unpacks the lines of the record of requests into one row a request.
import { FLAGS } from '../../log/request-lines.ts';
import { selectFields } from './lines.ts';

/** The stored columns of `requests`, with their types. */
export const REQUEST_COLUMNS = {
  requestId: 'VARCHAR',
  ts: 'TIMESTAMP',
  agent: 'VARCHAR',
  threadId: 'VARCHAR',
  turnId: 'VARCHAR',
  contextId: 'VARCHAR',
  seq: 'BIGINT',
  role: 'VARCHAR',
  subagent: 'VARCHAR',
  model: 'VARCHAR',
  effort: 'VARCHAR',
  serviceTier: 'VARCHAR',
  region: 'VARCHAR',
  branch: 'VARCHAR',
  contextWindow: 'BIGINT',
  contextTokens: 'BIGINT',
  inputTokens: 'BIGINT',
  cachedInputTokens: 'BIGINT',
  cacheWriteTokens: 'BIGINT',
  cacheWrite1hTokens: 'BIGINT',
  outputTokens: 'BIGINT',
  reasoningTokens: 'BIGINT',
  webSearches: 'BIGINT',
  isEstimate: 'BOOLEAN',
  idleMs: 'BIGINT',
  startsContext: 'BOOLEAN',
  afterCompaction: 'BOOLEAN',
  polled: 'VARCHAR',
  waitMs: 'BIGINT',
  tools: 'VARCHAR[]',
  toolOutputBytes: 'BIGINT',
  largeOutputs: 'STRUCT(tool VARCHAR, bytes BIGINT, fullBytes BIGINT, isError BOOLEAN)[]',
  toolErrors: 'BIGINT',
  isRefetch: 'BOOLEAN',
  loadedMcpServers: 'VARCHAR[]',
  loadedSkills: 'VARCHAR[]',
  startParts: 'STRUCT(kind VARCHAR, name VARCHAR, bytes BIGINT)[]',
};
export type RequestColumn = keyof typeof REQUEST_COLUMNS;
export const REQUEST_COLUMN_NAMES = Object.keys(REQUEST_COLUMNS) as RequestColumn[];

const TEXTS = [
  'agent',
  'threadId',
  'turnId',
  'contextId',
  'role',
  'subagent',
  'model',
  'effort',
  'serviceTier',
  'region',
  'branch',
];
const FIGURES = [
  'at',
  'uncached',
  'cached',
  'written',
  'written1h',
  'output',
  'reasoning',
  'context',
  'searches',
  'flags',
  'waitMs',
  'outputBytes',
  'errors',
];

const shapeOf = (names: string[], type: unknown): object => Object.fromEntries(names.map((name) => [name, type]));
const SHAPE = {
  ts: 'TIMESTAMP',
  ...shapeOf(TEXTS, 'VARCHAR'),
  ...shapeOf(['contextWindow', 'seq', 'idleMs'], 'BIGINT'),
  ...shapeOf(['ids', 'names', 'mcpServers', 'skills'], ['VARCHAR']),
  start: 'MAP(VARCHAR, MAP(VARCHAR, BIGINT))',
  ...shapeOf(FIGURES, ['BIGINT']),
  ...shapeOf(['tools', 'large', 'full', 'failed'], [['BIGINT']]),
};

/** A line that is no run of requests gets no `ts`. */
export const SELECT_RUNS = `
  SELECT * REPLACE (CASE WHEN ids IS NOT NULL AND turnId IS NOT NULL THEN ts END AS ts) FROM (${selectFields(SHAPE)})`;

const hasFlag = (flag: number): string => `flags & ${flag} > 0`;

const VALUES: Partial<Record<RequestColumn, string>> = {
  ts: 'epoch_ms(epoch_ms(ts) + "at")',
  contextId: 'coalesce(contextId, threadId)',
  seq: 'seq + place - 1',
  role: `coalesce(role, 'main')`,
  inputTokens: 'uncached + cached + written + written1h',
  contextTokens: 'CASE context WHEN 0 THEN uncached + cached + written + written1h ELSE context END',
  cachedInputTokens: 'cached',
  cacheWriteTokens: 'written + written1h',
  cacheWrite1hTokens: 'written1h',
  outputTokens: 'output',
  reasoningTokens: 'reasoning',
  webSearches: 'searches',
  isEstimate: hasFlag(FLAGS.isEstimate),
  idleMs: 'CASE place WHEN 1 THEN idleMs ELSE "at" - coalesce(atBefore, 0) END',
  startsContext: hasFlag(FLAGS.startsContext),
  afterCompaction: hasFlag(FLAGS.afterCompaction),
  polled: `CASE WHEN ${hasFlag(FLAGS.polledCommand)} THEN 'command' WHEN ${hasFlag(FLAGS.polledSubagent)} THEN 'subagent' END`,
  waitMs: 'nullif(waitMs, 0)',
  tools: 'coalesce(tools, [])',
  toolOutputBytes: 'outputBytes',
  largeOutputs: `coalesce([{
    tool: pair.tool, bytes: pair.bytes, fullBytes: coalesce(nullif("full"[i], 0), pair.bytes), isError: coalesce(failed[i], 0) = 1
  } FOR pair, i IN large], [])`,
  toolErrors: 'errors',
  isRefetch: hasFlag(FLAGS.isRefetch),
};

const PARTS = `flatten([[{kind: sizes.key, name: part.key, bytes: part.value} FOR part IN map_entries(sizes.value)] FOR sizes IN map_entries(start)])`;
const namesOf = (kinds: string): string =>
  `nullif([part.name FOR part IN parts IF part.kind IN (${kinds}) AND part.name <> ''], [])`;

/** The requests of the table `runs`. Of several entries for one request the last counts, and one with no tokens withdraws it. */
export const SELECT_REQUESTS = `
  WITH replaced AS (
    SELECT unnest(list(n ORDER BY n)[:-2]) AS n, id AS requestId FROM (SELECT n, ts::DATE AS day, unnest(ids) AS id FROM runs) entry
    SEMI JOIN (SELECT id FROM (SELECT unnest(ids) AS id FROM runs) GROUP BY id HAVING count(*) > 1) USING (id)
    GROUP BY id, day
  )
  SELECT ${REQUEST_COLUMN_NAMES.map((name) => `${VALUES[name] ?? name} AS ${name}`)}
  FROM (
    SELECT n, ts, ${TEXTS}, contextWindow, seq, idleMs, unnest(ids) AS requestId, generate_subscripts(ids, 1) AS place,
      ${FIGURES.map((name) => `coalesce(unnest("${name}"), 0) AS "${name}"`)},
      unnest(list_prepend(0, runs."at")) AS atBefore,
      unnest([coalesce(mcpServers, ${namesOf("'server'")})]) AS loadedMcpServers,
      unnest([coalesce(skills, ${namesOf("'skill', 'cutSkill'")})]) AS loadedSkills, unnest([parts]) AS startParts,
      unnest("full") AS "full", unnest(failed) AS failed,
      unnest([[names[i + 1] FOR i IN called] FOR called IN tools]) AS tools,
      unnest([[{tool: names[pairs[i] + 1], bytes: pairs[i + 1]} FOR i IN range(1, len(pairs), 2)] FOR pairs IN large]) AS large
    FROM (SELECT *, ${PARTS} AS parts FROM runs) runs
  ) ANTI JOIN replaced USING (n, requestId)
  WHERE requestId IS NOT NULL AND uncached + cached + written + written1h + output > 0`;
