// The table of uses: a priced row for each request, and one for a turn's tokens that no request accounts for.

import { sumOver } from '../../system/groups.ts';
import { DAY_MS, startOfUtcDay } from '../../system/time.ts';
import { COLUMN_NAMES } from '../tables/columns.ts';
import { type Database, selectJson } from '../tables/database.ts';
import { COUNT_COLUMNS, ESTIMATED_USD, KINDS, type Rates, sqlCostAt, sumOfUsd, WEIGHT } from './kinds.ts';
import type { Pricing } from './pricing.ts';
import type { Product } from './sheet.ts';

const PRODUCT = ['agent', 'model', 'serviceTier', 'region'];
const RANGES = ['Ms', 'MsOfDay', 'Tokens'];

const columnsOf = (names: string[], type: string): object => Object.fromEntries(names.map((name) => [name, type]));
const PRICE_SHAPE = {
  ...columnsOf([...PRODUCT, 'source'], 'VARCHAR'),
  ...columnsOf(
    RANGES.flatMap((unit) => [`from${unit}`, `to${unit}`]),
    'BIGINT',
  ),
  ...columnsOf(
    KINDS.flatMap((kind) => [`${kind}Rate`, `${kind}Steady`]),
    'DOUBLE',
  ),
};

const named = (rates: Rates, suffix: string): object =>
  Object.fromEntries(KINDS.map((kind) => [`${kind}${suffix}`, rates[kind]]));

/** Each range includes only its start. */
const rangesFrom = (starts: number[]): [from: number, to: number][] =>
  starts.map((from, index) => [from, starts[index + 1] ?? Number.MAX_SAFE_INTEGER]);

/** One row for each range of times and sizes in which the product has one price. */
function priceRows(product: Product, pricing: Pricing, steadyTime: number): object[] {
  const { breaks, at } = pricing.tariffOf(product);
  return rangesFrom(breaks.dates).flatMap(([fromMs, toMs]) =>
    rangesFrom(breaks.timesOfDay).flatMap(([fromMsOfDay, toMsOfDay]) =>
      rangesFrom(breaks.sizes).map(([fromTokens, toTokens]) => {
        const { rates, source } = at(fromMs + fromMsOfDay, fromTokens);
        const steady = at(startOfUtcDay(steadyTime) + fromMsOfDay, fromTokens).rates;
        const ranges = { fromMs, toMs, fromMsOfDay, toMsOfDay, fromTokens, toTokens };
        return { ...product, ...ranges, source, ...named(rates, 'Rate'), ...named(steady, 'Steady') };
      }),
    ),
  );
}

const TURN_TOKENS = ['inputTokens', 'cachedInputTokens', 'outputTokens'];
const TURN_FACTS = 'origin, skill, project, cwd, account';

/** Each turn that has requests: what they add up to, and what they take from it. */
const CREATE_ITEMISED = `
  CREATE OR REPLACE TABLE itemised AS
  SELECT sums.*, ${TURN_FACTS}, serviceTier AS turnTier, model AS turnModel, costUsd AS reportedUsd, NULL::DOUBLE AS scale
  FROM logged_turns RIGHT JOIN (
    SELECT turnId, ${TURN_TOKENS.map((name) => `sum(${name})::BIGINT AS ${name}Itemised`)} FROM logged_requests GROUP BY turnId
  ) sums USING (turnId)`;

/**
 * Some versions of Codex record no tier for a thread's first turn, which the runner knows all the same. A side request
 * stands for several, whose sizes are unknown.
 */
const CREATE_REQUESTS = `
  CREATE OR REPLACE VIEW all_requests AS
  SELECT request.* REPLACE (coalesce(serviceTier, CASE WHEN model = turnModel AND region IS NULL THEN turnTier END) AS serviceTier),
    ${TURN_FACTS}, reportedUsd, scale, CASE WHEN role <> 'side' THEN contextTokens ELSE 0 END AS pricedSize
  FROM logged_requests request LEFT JOIN itemised USING (turnId)`;

const withListPrices = (rows: string): string => `
  SELECT used.*, source, ${KINDS.map((kind) => `${kind}Rate`)}, ${sqlCostAt('Rate')} AS listedUsd, ${sqlCostAt('Steady')} AS steadyUsd
  FROM ${rows} used LEFT JOIN prices ON ${PRODUCT.map((name) => `used.${name} IS NOT DISTINCT FROM prices.${name}`).join(' AND ')}
    AND epoch_ms(ts) >= fromMs AND epoch_ms(ts) < toMs AND pricedSize >= fromTokens AND pricedSize < toTokens
    AND epoch_ms(ts) % ${DAY_MS} >= fromMsOfDay AND epoch_ms(ts) % ${DAY_MS} < toMsOfDay`;

/** Where the agent reported what a turn cost, that sum is spread over the turn's requests. */
const SCALE_TO_REPORTED = `
  UPDATE itemised SET scale = reportedUsd / nullif(usd, 0) FROM (
    SELECT turnId AS id, sum(listedUsd) AS usd FROM (${withListPrices('all_requests')}) WHERE reportedUsd IS NOT NULL GROUP BY id
  ) WHERE turnId = id`;

/**
 * Adds rates and costs to a table of requests or remainders. `costUsd` is at the row's own date. `steadyUsd` is at one
 * date for all rows, so that a change of list prices cannot pass for a change in use.
 */
export const priced = (rows: string): string => `(
  SELECT * EXCLUDE (source, scale, pricedSize, listedUsd, billedScale, factor) REPLACE (${KINDS.map((kind) => `${kind}Rate * factor AS ${kind}Rate`)}),
    CASE WHEN source = 'user' THEN source WHEN billedScale IS NOT NULL THEN 'agent' WHEN isEstimate THEN 'estimate' ELSE source END AS priceSource,
    source = 'estimate' AND billedScale IS NULL AS isUnpriced, listedUsd * factor AS costUsd
  FROM (
    SELECT *, coalesce(scale, reportedUsd / nullif(listedUsd, 0)) AS billedScale,
      CASE WHEN source = 'user' THEN 1 ELSE coalesce(billedScale, 1) END AS factor
    FROM (${withListPrices(rows)})
  ))`;

/**
 * Each turn, with only the tokens that no request accounts for: all of them for a turn whose history is gone. Where there
 * are requests, they bear all of a reported cost.
 */
const remainders = (columns: string): string => `(
  SELECT ${columns}, ${TURN_TOKENS.map((name) => `greatest(${name} - coalesce(${name}Itemised, 0), 0) AS ${name}`)},
    0::BIGINT AS cacheWriteTokens, 0::BIGINT AS cacheWrite1hTokens, 0::BIGINT AS webSearches, NULL::VARCHAR AS region,
    false AS isEstimate, 0::BIGINT AS pricedSize, costUsd AS reportedUsd, CASE WHEN hasRequests THEN costUsd * 0 END AS scale
  FROM logged_turns LEFT JOIN (
    SELECT turnId, true AS hasRequests, ${TURN_TOKENS.map((name) => `${name}Itemised`)} FROM itemised
  ) USING (turnId))`;

const USE_FACTS = `ts, agent, model, serviceTier, threadId, turnId, person, effort, ${TURN_FACTS}`;

const SELECT_USES = `SELECT * EXCLUDE (isEstimate, reportedUsd) FROM ${priced(`(
  SELECT ${USE_FACTS}, ${COUNT_COLUMNS}, region, isEstimate, pricedSize, reportedUsd, scale, role, branch, 1 AS requests FROM all_requests
  UNION ALL BY NAME SELECT *, 0 AS requests FROM ${remainders(USE_FACTS)} WHERE inputTokens + outputTokens > 0)`)}`;

const ofWholeTurn = (usd: string, itemised: string, otherwise = 'NULL'): string =>
  `CASE WHEN inputTokensOfTurn IS NULL AND itemisedUsd IS NULL THEN ${otherwise} ELSE coalesce(${itemised}, 0) + ${usd} END`;
const TURN_COLUMNS: Record<string, string> = {
  ...Object.fromEntries(TURN_TOKENS.map((name) => [name, `${name}OfTurn`])),
  costUsd: ofWholeTurn('costUsd', 'itemisedUsd', 'reportedUsd'),
};
const WHOLE_TURN = `logged_turns.* EXCLUDE (costUsd) RENAME (${TURN_TOKENS.map((name) => `${name} AS ${name}OfTurn`)})`;

/** The turns that meet a condition on `USE_FACTS` other than the time. A turn costs what its requests and its remainder do. */
export const costedTurns = (condition = 'true'): string => `(
  SELECT ${COLUMN_NAMES.map((name) => `${TURN_COLUMNS[name] ?? name} AS ${name}`)}, beganAt, person,
    ${ofWholeTurn('r.steadyUsd', 'itemisedSteadyUsd')} AS steadyUsd,
    ${ofWholeTurn(ESTIMATED_USD.replace('costUsd', 'r.costUsd'), 'itemisedEstimatedUsd')} AS estimatedUsd
  FROM ${priced(remainders(WHOLE_TURN))} r LEFT JOIN (
    SELECT turnId, ${sumOfUsd('costUsd')} AS itemisedUsd, ${sumOfUsd('steadyUsd')} AS itemisedSteadyUsd,
      ${sumOfUsd(ESTIMATED_USD)} AS itemisedEstimatedUsd
    FROM all_uses WHERE requests = 1 AND ${condition} GROUP BY turnId
  ) USING (turnId) WHERE ${condition})`;

/** The columns of `requests` that users see, beside those that are stored. */
export const PRICED_COLUMNS = `origin, skill, project, cwd, ${WEIGHT} AS weight, costUsd, priceSource`;

/** Up to this many, the uses are kept in a table. Beyond it, storing them takes longer than pricing them for each query. */
const STORED_USES = 50_000;

const SELECT_PRODUCTS = `
  SELECT {agent: agent, model: model, serviceTier: serviceTier, region: region} AS product, sum(uses) AS uses, sum(reported) AS reported
  FROM (
    SELECT ${PRODUCT}, count(*) AS uses, 0 AS reported FROM logged_requests GROUP BY ${PRODUCT}
    UNION ALL SELECT agent, model, serviceTier, NULL, count(*), count(costUsd) FROM logged_turns GROUP BY agent, model, serviceTier
  ) GROUP BY ${PRODUCT}`;

/** Creates `all_requests` and `all_uses` from `logged_requests` and `logged_turns`, and what `priced` needs. */
export async function priceUses({ sql }: Database, pricing: Pricing, steadyTime: number): Promise<void> {
  const found = await sql<{ product: Product; uses: number; reported: number }>(SELECT_PRODUCTS);
  const json = JSON.stringify(found.flatMap(({ product }) => priceRows(product, pricing, steadyTime)));
  const isSmall = sumOver(found, ({ uses }) => uses) <= STORED_USES;
  await sql(`CREATE OR REPLACE TABLE prices AS ${selectJson(PRICE_SHAPE)}`, { json });
  await sql(`${CREATE_ITEMISED}; ${CREATE_REQUESTS};
    ${found.some(({ reported }) => reported > 0) ? SCALE_TO_REPORTED : ''};
    CREATE OR REPLACE ${isSmall ? 'TABLE' : 'VIEW'} all_uses AS ${SELECT_USES}`);
}
