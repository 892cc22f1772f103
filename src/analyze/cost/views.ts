// Puts a price on the requests and turns that have been loaded.

import { COLUMN_NAMES } from '../tables/columns.ts';
import type { Database } from '../tables/database.ts';
import { COST_USD, KINDS, RATE_COLUMNS, sumOfUsd, TOKEN_COLUMNS, WEIGHT, weightOf } from './kinds.ts';
import type { Prices } from './prices.ts';
import { loadPrices } from './prices.ts';

/**
 * Adds the rates to rows that have `usdPerWeight`, which is set where the agent reported its turn's cost. The user's own
 * price comes first, then that cost, and then the list's.
 */
function withRates(rows: string, tier: string, size: string): string {
  const rates = KINDS.map((kind) => {
    const reported = `usdPerWeight * 1e6 * ${weightOf(kind)}`;
    return `CASE WHEN isOwn THEN coalesce(p.${kind}, ${reported}) ELSE coalesce(${reported}, p.${kind}) END AS ${kind}Rate`;
  });
  return `SELECT r.* EXCLUDE (usdPerWeight), ${rates.join(', ')}
    FROM (${rows}) r LEFT JOIN (SELECT * RENAME (agent AS pricedAgent) FROM prices) p
      ON agent = pricedAgent AND r.model = p.model AND ${tier} IS NOT DISTINCT FROM p.serviceTier
      AND epoch_ms(ts) >= fromMs AND epoch_ms(ts) < toMs AND ${size} >= fromTokens AND ${size} < toTokens`;
}

/** A reported cost is spread over the turn's requests by their weights. */
const CREATE_REPORTED = `
  CREATE TABLE reported_costs AS
  SELECT turnId, any_value(costUsd) / sum(${WEIGHT}) AS usdPerWeight
  FROM logged_requests JOIN (SELECT turnId, costUsd FROM logged_turns WHERE costUsd IS NOT NULL) USING (turnId) GROUP BY turnId`;

const CREATE_RATED = `CREATE VIEW rated_requests AS
  ${withRates('FROM logged_requests LEFT JOIN reported_costs USING (turnId)', 'r.serviceTier', 'inputTokens')}`;

const WITH_TURN = 'LEFT JOIN (SELECT turnId, origin, skill, project, cwd FROM logged_turns) USING (turnId)';

/** Every request with its cost and with what its turn knows. */
const CREATE_ALL_REQUESTS = `
  CREATE VIEW all_requests AS
  SELECT *, ${WEIGHT} AS weight, ${COST_USD} AS costUsd FROM rated_requests ${WITH_TURN}`;

/** Requests that are alike but for their tokens are summed once, so that a report need not go through them again. */
const createSums = (day: string): string => `
  CREATE TABLE request_sums AS
  SELECT turnId, agent, threadId, model, serviceTier, ${day} AS day, ${RATE_COLUMNS}, count(*) AS requests, max(ts) AS ts,
    ${TOKEN_COLUMNS.map((name) => `sum(${name})::BIGINT AS ${name}`)}
  FROM rated_requests GROUP BY ALL;
  CREATE TABLE turn_sums AS
  SELECT turnId, sum(inputTokens)::BIGINT AS itemizedInput, sum(cachedInputTokens)::BIGINT AS itemizedCached,
    sum(outputTokens)::BIGINT AS itemizedOutput, ${sumOfUsd(COST_USD)} AS itemizedUsd, count(${COST_USD}) < count(*) AS lacksPrice
  FROM request_sums GROUP BY turnId`;

const rest = (total: string, itemized: string): string =>
  `greatest(coalesce(${total}, 0) - coalesce(${itemized}, 0), 0)`;

/**
 * Each turn, with the tokens that no request accounts for in the token columns: all of them for a turn whose history is
 * gone. Their requests' sizes are unknown, so they get the rate of a small one.
 */
const CREATE_REMAINDERS = `CREATE VIEW remainders AS ${withRates(
  `SELECT *, CASE WHEN itemizedInput IS NULL THEN costUsd / nullif(${WEIGHT}, 0) ELSE costUsd * 0 END AS usdPerWeight FROM (
     SELECT * REPLACE (${rest('inputTokens', 'itemizedInput')} AS inputTokens,
         ${rest('cachedInputTokens', 'itemizedCached')} AS cachedInputTokens, ${rest('outputTokens', 'itemizedOutput')} AS outputTokens),
       0 AS cacheWriteTokens, 0 AS cacheWrite1hTokens,
       inputTokens AS turnInput, cachedInputTokens AS turnCached, outputTokens AS turnOutput
     FROM logged_turns LEFT JOIN turn_sums USING (turnId)
   )`,
  'NULL::VARCHAR',
  '0',
)}`;

const TURN_COLUMNS: Record<string, string> = {
  inputTokens: 'turnInput',
  cachedInputTokens: 'turnCached',
  outputTokens: 'turnOutput',
  costUsd:
    'CASE WHEN turnInput IS NULL THEN costUsd WHEN lacksPrice IS NOT TRUE THEN coalesce(itemizedUsd, 0) + restUsd END',
};

/** `costUsd` is null unless the whole turn has a price, and `knownUsd` is the part that has one. */
const CREATE_COSTED_TURNS = `
  CREATE VIEW costed_turns AS SELECT * EXCLUDE (itemizedUsd), coalesce(costUsd, itemizedUsd) AS knownUsd FROM (
    SELECT ${COLUMN_NAMES.map((name) => `${TURN_COLUMNS[name] ?? name} AS ${name}`)}, itemizedUsd
    FROM (SELECT *, ${COST_USD} AS restUsd FROM remainders)
  )`;

const USE_COLUMNS = [
  'ts',
  'agent',
  'threadId',
  'model',
  'origin',
  'skill',
  'project',
  'cwd',
  ...TOKEN_COLUMNS,
  ...RATE_COLUMNS,
];

/** Every token once, with its rates: in the sums of the requests, or else in what remains of its turn. */
const createAllUses = (day: string): string => `
  CREATE VIEW all_uses AS
  SELECT ${USE_COLUMNS}, day, requests, serviceTier FROM request_sums ${WITH_TURN}
  UNION ALL SELECT ${USE_COLUMNS}, ${day}, 0, NULL FROM remainders WHERE inputTokens + outputTokens > 0`;

/** Creates `rated_requests` and `all_requests`, from `logged_requests` and `logged_turns`. */
export async function priceRequests(database: Database, prices: Prices): Promise<void> {
  await loadPrices(database, prices);
  await database.sql([CREATE_REPORTED, CREATE_RATED, CREATE_ALL_REQUESTS].join(';'));
}

/**
 * After `priceRequests`, creates `all_uses` and `costed_turns`. `day` is the SQL by which the sums of
 * one turn are kept apart.
 */
export async function priceTurns({ sql }: Database, day = 'NULL'): Promise<void> {
  await sql([createSums(day), CREATE_REMAINDERS, createAllUses(day), CREATE_COSTED_TURNS].join(';'));
}
