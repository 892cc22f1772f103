import { type Database, sqlPaths } from './database.ts';
import { filesNeededFor, filesTouching, indexLog, type Span } from './log-index.ts';
import { mergeRows } from './merge.ts';
import { cachedPeriods } from './period-cache.ts';
import { loadRows, type SkippedLine } from './rows.ts';

/** Up to this size, reading the log costs little more than reading a cache would. */
const UNCACHED_BYTES = 8 * 2 ** 20;

export interface TurnsOptions {
  /** Every turn that ended in this span is loaded, and some around it may be. */
  span: Span;
  /** Where bad lines are worth reporting. */
  window?: Span;
  uncachedBytes?: number;
}

export interface LoadedTurns {
  /** The lines that are not rows. */
  skipped: SkippedLine[];
  /** Set if the turns come from the cache. It changes whenever they do. */
  version?: string;
}

/** Creates `logged_turns`, with each turn of the log once. */
export async function loadTurns(database: Database, options: TurnsOptions): Promise<LoadedTurns> {
  const { span, window = span, uncachedBytes = UNCACHED_BYTES } = options;
  const files = await indexLog();
  const needed = filesNeededFor(files, span);
  const isLarge = needed.reduce((sum, { bytes }) => sum + bytes, 0) > uncachedBytes;
  const periods = isLarge ? await cachedPeriods(database, files, span) : [];

  let skipped = periods.flatMap((period) => period.skipped);
  if (periods.length > 0) {
    const paths = sqlPaths(periods.map(({ path }) => path));
    await database.sql(`SET parquet_metadata_cache = true;
      CREATE VIEW logged_turns AS FROM read_parquet(${paths}, hive_partitioning = false)`);
  } else {
    skipped = await loadRows(
      database,
      needed.map(({ path }) => path),
    );
    await database.sql(`CREATE TABLE logged_turns AS ${await mergeRows(database)}`);
  }
  await database.sql(
    ['rows', 'keys', 'unmatched', 'earlier'].map((table) => `DROP TABLE IF EXISTS ${table};`).join(''),
  );

  // Neighbouring periods read some of the same files.
  const reported = new Set(filesTouching(files, window).map(({ path }) => path));
  const inWindow = skipped.filter(({ file }) => reported.has(file));
  return {
    skipped: [...new Map(inWindow.map((line) => [`${line.file}:${line.line}`, line])).values()],
    version: periods.map(({ path, sources }) => `${path} ${sources}`).join() || undefined,
  };
}
