// The table of uses: a priced row for each request, and one for a turn's tokens that no request accounts for.

import { DAY_MS, startOfUtcDay } from '../../system/time.ts';
import { COLUMN_NAMES } from '../tables/columns.ts';
import { type Database, sqlText } from '../tables/database.ts';
import { KINDS, type Rates, sqlCostAt, sumOfUsd, WEIGHT } from './kinds.ts';
import type { Pricing, Product } from './pricing.ts';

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

/** A side request stands for several, whose sizes are unknown. */
const SIZE = `CASE WHEN role <> 'side' THEN contextTokens ELSE 0 END`;

const withPrices = (rows: string, size: string): string => `
  SELECT used.*, prices.* EXCLUDE (${PRODUCT}, ${RANGES.flatMap((unit) => [`from${unit}`, `to${unit}`])})
  FROM (${rows}) used LEFT JOIN prices ON ${PRODUCT.map((name) => `used.${name} IS NOT DISTINCT FROM prices.${name}`).join(' AND ')}
    AND epoch_ms(ts) >= fromMs AND epoch_ms(ts) < toMs AND ${size} >= fromTokens AND ${size} < toTokens
    AND epoch_ms(ts) % ${DAY_MS} >= fromMsOfDay AND epoch_ms(ts) % ${DAY_MS} < toMsOfDay`;

/** Some versions of Codex record no tier for a thread's first turn, which the runner knows all the same. */
const REQUESTS_WITH_TURN = `
  SELECT * EXCLUDE (turnTier, turnModel)
    REPLACE (coalesce(serviceTier, CASE WHEN model = turnModel AND region IS NULL THEN turnTier END) AS serviceTier)
  FROM logged_requests LEFT JOIN (
    SELECT turnId, origin, skill, project, cwd, serviceTier AS turnTier, model AS turnModel FROM logged_turns
  ) USING (turnId)`;

/** Where the agent reported what a turn cost, that sum is spread over the turn's requests. */
const CREATE_REPORTED = `
  CREATE OR REPLACE TABLE reported AS
  SELECT turnId, any_value(reportedUsd) / nullif(sum(${sqlCostAt('Rate')}), 0) AS scale
  FROM (${withPrices(REQUESTS_WITH_TURN, SIZE)})
  JOIN (SELECT turnId, costUsd AS reportedUsd FROM logged_turns WHERE costUsd IS NOT NULL) USING (turnId) GROUP BY turnId`;

/**
 * Adds the costs to rows that have rates, `isEstimate` and a `scale` to the reported cost. `costUsd` is at the row's own
 * date. `steadyUsd` is at one date for all rows, so that a change of list prices cannot pass for a change in use.
 */
const withCosts = (rows: string): string => `
  SELECT * EXCLUDE (source, scale, ${KINDS.map((kind) => `${kind}Steady`)}) REPLACE (${KINDS.map((kind) => `${kind}Rate * factor AS ${kind}Rate`)}),
    CASE WHEN source = 'user' THEN source WHEN scale IS NOT NULL THEN 'agent' WHEN isEstimate THEN 'estimate' ELSE source END AS priceSource,
    source = 'estimate' AND scale IS NULL AS isUnpriced,
    ${sqlCostAt('Rate')} * factor AS costUsd, ${sqlCostAt('Steady')} AS steadyUsd
  FROM (SELECT *, CASE WHEN source = 'user' THEN 1 ELSE coalesce(scale, 1) END AS factor FROM (${rows}))`;

const CREATE_REQUESTS = `CREATE OR REPLACE VIEW all_requests AS
  ${withCosts(`FROM (${withPrices(REQUESTS_WITH_TURN, SIZE)}) LEFT JOIN reported USING (turnId)`)}`;

const TURN_TOKENS = ['inputTokens', 'cachedInputTokens', 'outputTokens'];
const ESTIMATED_USD = `CASE priceSource WHEN 'estimate' THEN costUsd ELSE 0 END`;

const CREATE_ITEMISED = `
  CREATE OR REPLACE TABLE itemised AS
  SELECT turnId, true AS hasRequests, ${TURN_TOKENS.map((name) => `sum(${name})::BIGINT AS ${name}Itemised`)}
  FROM logged_requests GROUP BY turnId`;

/** Each turn, with only the tokens that no request accounts for: all of them for a turn whose history is gone. */
const REMAINDERS = `
  SELECT * EXCLUDE (costUsd)
    REPLACE (${TURN_TOKENS.map((name) => `greatest(coalesce(${name}, 0) - coalesce(${name}Itemised, 0), 0) AS ${name}`)}),
    ${TURN_TOKENS.map((name) => `${name} AS ${name}OfTurn`)}, costUsd AS reportedUsd, NULL::VARCHAR AS region,
    0::BIGINT AS cacheWriteTokens, 0::BIGINT AS cacheWrite1hTokens, 0::BIGINT AS webSearches, false AS isEstimate
  FROM logged_turns LEFT JOIN itemised USING (turnId)`;

const CREATE_REMAINDERS = `CREATE OR REPLACE VIEW remainders AS ${withCosts(
  `SELECT *, CASE WHEN hasRequests IS NULL THEN reportedUsd / nullif(${sqlCostAt('Rate')}, 0) ELSE reportedUsd * 0 END AS scale
   FROM (${withPrices(REMAINDERS, '0')})`,
)}`;

const USE_COLUMNS = `ts, ${PRODUCT}, threadId, turnId, person, effort, origin, skill, project, cwd, ${TURN_TOKENS}, cacheWriteTokens,
  cacheWrite1hTokens, webSearches, ${KINDS.map((kind) => `${kind}Rate`)}, priceSource, isUnpriced, costUsd, steadyUsd`;

const SELECT_USES = `
  SELECT ${USE_COLUMNS}, role, branch, 1 AS requests FROM all_requests
  UNION ALL SELECT ${USE_COLUMNS}, NULL, NULL, 0 FROM remainders WHERE inputTokens + outputTokens > 0`;

const ofWholeTurn = (usd: string, itemised: string, otherwise = 'NULL'): string =>
  `CASE WHEN inputTokensOfTurn IS NULL AND hasRequests IS NULL THEN ${otherwise} ELSE coalesce(${itemised}, 0) + ${usd} END`;
const TURN_COLUMNS: Record<string, string> = {
  ...Object.fromEntries(TURN_TOKENS.map((name) => [name, `${name}OfTurn`])),
  costUsd: ofWholeTurn('costUsd', 'itemisedUsd', 'reportedUsd'),
};

/** A turn's cost is that of its requests and its remainder. Few reports ask for it, so the requests are summed on demand. */
const createCostedTurns = (name: string, condition: string): string => `
  CREATE OR REPLACE VIEW ${name} AS
  SELECT ${COLUMN_NAMES.map((name) => `${TURN_COLUMNS[name] ?? name} AS ${name}`)}, beganAt, person,
    ${ofWholeTurn('r.steadyUsd', 'itemisedSteadyUsd')} AS steadyUsd,
    ${ofWholeTurn(ESTIMATED_USD.replace('costUsd', 'r.costUsd'), 'itemisedEstimatedUsd')} AS estimatedUsd
  FROM remainders r LEFT JOIN (
    SELECT turnId, ${sumOfUsd('costUsd')} AS itemisedUsd, ${sumOfUsd('steadyUsd')} AS itemisedSteadyUsd,
      ${sumOfUsd(ESTIMATED_USD)} AS itemisedEstimatedUsd
    FROM all_uses WHERE requests = 1 AND ${condition} GROUP BY turnId
  ) USING (turnId) WHERE ${condition}`;

/** The columns of `requests` that users see, beside those that are stored. */
export const PRICED_COLUMNS = `origin, skill, project, cwd, ${WEIGHT} AS weight, costUsd, priceSource`;

/** Creates `all_requests`, `all_uses`, `costed_turns` and `all_delegations` from `logged_requests` and `logged_turns`. */
export async function priceUses(
  { sql }: Database,
  pricing: Pricing,
  steadyTime: number,
  storesUses = false,
): Promise<void> {
  const products = await sql<Product>(`SELECT DISTINCT ${PRODUCT} FROM logged_requests
    UNION SELECT DISTINCT agent, model, serviceTier, NULL FROM logged_turns`);
  await sql(
    `CREATE OR REPLACE TABLE prices AS SELECT price.* FROM unnest(json_transform($json, ${sqlText(JSON.stringify([PRICE_SHAPE]))})) AS listed(price)`,
    { json: JSON.stringify(products.flatMap((product) => priceRows(product, pricing, steadyTime))) },
  );
  const statements = [
    CREATE_REPORTED,
    CREATE_REQUESTS,
    CREATE_ITEMISED,
    CREATE_REMAINDERS,
    `CREATE OR REPLACE ${storesUses ? 'TABLE' : 'VIEW'} all_uses AS ${SELECT_USES}`,
    createCostedTurns('costed_turns', 'true'),
    createCostedTurns('all_delegations', `origin <> 'direct'`),
  ];
  await sql(statements.join(';'));
}
