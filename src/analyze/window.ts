import type { Unstored } from '../import/summary.ts';
import { SUBAGENT_REACH_MS } from '../log/request.ts';
import { COMPARE_SKILL, IS_EVERYDAY } from '../log/row.ts';
import { DAY_MS, WEEK_MS } from '../system/time.ts';
import { threadStore } from '../threads/catalog.ts';
import { COST_USD, RATE_COLUMNS, TOKEN_COLUMNS } from './cost/kinds.ts';
import type { Prices } from './cost/prices.ts';
import { priceRequests, priceTurns } from './cost/views.ts';
import { type Filter, isNarrowed, matching } from './filter.ts';
import { type Database, openDatabase, sqlDuring, sqlLocalDay, sqlText, sqlTime } from './tables/database.ts';
import { loadExports } from './tables/exports.ts';
import type { OnProgress } from './tables/log-index.ts';
import { onAccount, readingsOf } from './tables/readings.ts';
import { loadRequests } from './tables/requests.ts';
import type { SkippedLine } from './tables/rows.ts';
import { loadThreads } from './tables/threads.ts';
import { loadTurns } from './tables/turns.ts';

export const DEFAULT_DAYS = 14;

export interface WindowOptions extends Filter {
  days?: number;
  /** The end of the window, and "now" for every rule. */
  until?: number;
  /** Also load the turns from this time on into `logged_turns`, if it is before the window. */
  loadFrom?: number;
  /** The same for `all_requests`. */
  loadRequestsFrom?: number;
  /** Files from `tandem export`, to read in place of the log and the catalog. */
  exports?: string[];
  unstored?: Unstored;
  /** The user's own, which win over the list prices. */
  prices?: Prices;
  /** Codex's current account, whose quota is meant. Without it, every account's readings count. */
  account?: string;
  /** How much of the log is read without the cache. */
  uncachedBytes?: number;
  onProgress?: OnProgress;
}

/** The log and the catalog in DuckDB, with views of the days that are being analysed. */
export interface Window {
  sql: Database['sql'];
  scan: Database['scan'];
  from: number;
  until: number;
  days: number;
  /** The window before this one runs from here to `from`. */
  previousFrom: number;
  account?: string;
  filter: Filter;
  /** The SQL for the user's own date at `ts`. */
  localDay: string;
  /** Whether the log has any in the loaded days. Most people have none, and planning a query takes longer than running it. */
  hasDelegations: boolean;
  skipped: SkippedLine[];
  /** Thread files that could not be read. */
  problems: string[];
  /** Runs `work` while the views hold only the turns that began after `time`. */
  since: <T>(time: number, work: () => Promise<T>) => Promise<T>;
  /** Runs `work` while the views leave out the reviews that `tandem compare` ran. */
  everyday: <T>(work: () => Promise<T>) => Promise<T>;
}

/** What the views leave out for a while. */
interface Cut {
  beganAfter?: number;
  isEveryday?: boolean;
}

const keptBy = ({ isEveryday }: Cut): string => (isEveryday ? IS_EVERYDAY : 'true');

const threadsUsedBy = (time: number): string =>
  `SELECT DISTINCT threadId FROM logged_requests WHERE ts <= ${sqlTime(time)} AND threadId IS NOT NULL`;

/** The filter does not narrow `last_week` and the quota's views, since a quota is not a skill's or a project's. */
export function defineViews(
  from: number,
  until: number,
  { beganAfter, isEveryday }: Cut = {},
  filter: Pick<WindowOptions, keyof Filter | 'account'> = {},
): string {
  const cut = beganAfter === undefined ? '' : `AND coalesce(startedAt, ts) > ${sqlTime(beganAfter)}`;
  const turnsFrom = (time: number): string =>
    `FROM logged_turns WHERE ts BETWEEN ${sqlTime(time)} AND ${sqlTime(until)} AND ${keptBy({ isEveryday })} ${cut}`;
  return `CREATE OR REPLACE VIEW turns AS ${turnsFrom(from)} AND ${matching(filter)};
    CREATE OR REPLACE VIEW delegations AS ${turnsFrom(from)} AND ${matching(filter)} AND origin <> 'direct';
    CREATE OR REPLACE VIEW last_week AS ${turnsFrom(until - WEEK_MS)};
    CREATE OR REPLACE VIEW quota_turns AS FROM last_week WHERE agent = 'codex' AND ${onAccount(filter.account)};
    CREATE OR REPLACE VIEW quota_readings AS ${readingsOf('quota_turns')}`;
}

/**
 * Rows that differ only in their tokens are summed, so that the report's breakdowns need not go through them all. The
 * last two columns keep apart the rows whose sum would not cost what they do.
 */
const sumUses = (condition: string): string => `
  SELECT agent, origin <> 'direct' AS isDelegated, ${IS_EVERYDAY} AS isEveryday, project, model, serviceTier, day, ${RATE_COLUMNS},
    ${['requests', ...TOKEN_COLUMNS].map((name) => `sum(${name})::BIGINT AS ${name}`)},
    ${COST_USD} IS NULL AS lacksPrice, cachedInputTokens + cacheWriteTokens > inputTokens AS isOverCached
  FROM uses WHERE ${condition} GROUP BY ALL`;

const SELECT_CONTENTS = `
  SELECT EXISTS (FROM logged_turns WHERE origin <> 'direct') AS hasDelegations,
    EXISTS (FROM logged_turns WHERE skill = ${sqlText(COMPARE_SKILL)}) AS hasComparisons`;

export const ALL_THREADS = 'CREATE OR REPLACE VIEW all_threads AS FROM threads';

const keepThreadsOf = (filter: Filter): string => `
  DELETE FROM threads WHERE (${matching(filter, { folders: ['originatingCwd'], skill: 'originatingSkill' })}) IS NOT TRUE
    AND lower(threadId) NOT IN (SELECT lower(threadId) FROM turns WHERE threadId IS NOT NULL)`;

type Bounds = Pick<Window, 'previousFrom' | 'from' | 'until'>;

async function loadTables(
  database: Database,
  bounds: Bounds,
  options: WindowOptions,
): Promise<Pick<Window, 'skipped' | 'problems'>> {
  const { previousFrom, from, until } = bounds;
  const { loadFrom = until, loadRequestsFrom = until, exports, unstored, uncachedBytes, onProgress } = options;
  if (exports) {
    await loadThreads(database, []);
    await loadExports(database, exports);
    return { skipped: [], problems: [] };
  }
  // A turn and its requests can lie on either side of the window's end.
  const span = { from: Math.min(previousFrom, until - WEEK_MS, loadFrom), to: until + SUBAGENT_REACH_MS };
  const turns = await loadTurns(database, {
    span,
    window: { from, to: until },
    unstored: unstored?.rows,
    uncachedBytes,
    onProgress,
  });
  // A turn's cost needs all its requests, also those from before the windows.
  const [first] = await database.sql<{ at: number | null }>(
    `SELECT epoch_ms(min(startedAt)) AS "at" FROM logged_turns WHERE ts >= ${sqlTime(previousFrom)}`,
  );
  const skippedRequests = await loadRequests(database, {
    span: { from: Math.min(previousFrom, first?.at ?? previousFrom, loadRequestsFrom), to: span.to },
    unstored: unstored?.requests,
    uncachedBytes,
    onProgress,
  });
  const { items, problems } = threadStore.list();
  const newer = unstored?.threads ?? [];
  const replaced = new Set(newer.map(({ threadId }) => threadId));
  await loadThreads(database, [...items.filter(({ threadId }) => !replaced.has(threadId)), ...newer]);
  return { skipped: [...turns.skipped, ...skippedRequests], problems };
}

export async function withWindow<T>(options: WindowOptions, work: (window: Window) => Promise<T>): Promise<T> {
  const { days = DEFAULT_DAYS, until = Date.now() } = options;
  const from = Math.max(0, until - days * DAY_MS);
  const bounds = { previousFrom: Math.max(0, from - days * DAY_MS), from, until };
  const database = await openDatabase();
  const { sql, scan } = database;
  try {
    const { skipped, problems } = await loadTables(database, bounds, options);
    const localDay = sqlLocalDay({ from, to: until });
    await priceRequests(database, options.prices ?? {});
    await priceTurns(database, `CASE WHEN ${sqlDuring({ from, to: until })} THEN ${localDay} END`);
    await sql(
      `CREATE VIEW uses AS FROM all_uses WHERE day IS NOT NULL AND ${matching(options)}; CREATE TABLE window_sums AS ${sumUses('true')}`,
    );
    const [{ hasDelegations = false, hasComparisons = false } = {}] =
      await sql<Record<string, boolean>>(SELECT_CONTENTS);
    let current: Cut = {};
    const cutTo = (cut: Cut): Promise<unknown> => {
      current = cut;
      const span = { from: Math.max(from, (cut.beganAfter ?? 0) + 1), to: until };
      const isShown = `${sqlDuring(span)} AND ${matching(options)} AND ${keptBy(cut)}`;
      // A session keeps the settings that it began with, so one that was open at the cut says nothing of a change.
      const isNew = cut.beganAfter === undefined ? 'true' : `threadId NOT IN (${threadsUsedBy(cut.beganAfter)})`;
      const sums =
        cut.beganAfter === undefined
          ? 'FROM window_sums'
          : sumUses(`${sqlDuring(span)} AND (requests = 0 OR ${isNew})`);
      return sql(`${defineViews(from, until, cut, options)};
        CREATE OR REPLACE VIEW requests AS FROM all_requests WHERE ${isShown} AND ${isNew};
        CREATE OR REPLACE VIEW use_sums AS FROM (${sums}) WHERE ${cut.isEveryday ? 'isEveryday' : 'true'}`);
    };
    await cutTo({});
    // A verdict is about the whole of a change, so it reads the catalog as it was before any filter.
    await sql(
      isNarrowed(options) ? `CREATE TABLE all_threads AS FROM threads; ${keepThreadsOf(options)}` : ALL_THREADS,
    );

    const within = async <Result>(cut: Cut, task: () => Promise<Result>): Promise<Result> => {
      const outer = current;
      await cutTo({ ...outer, ...cut });
      return task().finally(() => cutTo(outer));
    };
    return await work({
      sql,
      scan,
      ...bounds,
      days,
      account: options.account,
      filter: options,
      localDay,
      hasDelegations,
      skipped,
      problems,
      since: (beganAfter, work) => within({ beganAfter }, work),
      everyday: (work) => (hasComparisons ? within({ isEveryday: true }, work) : work()),
    });
  } finally {
    database.close();
  }
}
