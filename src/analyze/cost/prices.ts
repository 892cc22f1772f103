// The table `prices`: the rates of each model in the log, by date and by the size of the request.

import type { Settings } from '../../config/settings.ts';
import { WEIGHTS } from '../../log/weights.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import { AGENTS } from '../../system/vocabulary.ts';
import type { Database } from '../tables/database.ts';
import { sqlText } from '../tables/database.ts';
import { KINDS } from './kinds.ts';
import type { PriceBand } from './price-list.ts';

export type Prices = Settings['prices'];

interface Used {
  agent: AgentName;
  model: string;
  serviceTier: string | null;
}

const ALWAYS: PriceBand = {
  fromMs: 0,
  toMs: Number.MAX_SAFE_INTEGER,
  fromTokens: 0,
  toTokens: Number.MAX_SAFE_INTEGER,
};

const SHAPE = {
  agent: 'VARCHAR',
  model: 'VARCHAR',
  serviceTier: 'VARCHAR',
  isOwn: 'BOOLEAN',
  ...Object.fromEntries(Object.keys(ALWAYS).map((name) => [name, 'BIGINT'])),
  ...Object.fromEntries(KINDS.map((kind) => [kind, 'DOUBLE'])),
};

/** The user's rates win, kind by kind. Their rate for input also sets those for writing to the cache, by weight. */
function withOwnRates(band: PriceBand, own: Prices[string], agent: AgentName): PriceBand {
  const { input = band.input, cachedInput = band.cachedInput, output = band.output } = own;
  const write = (kind: 'cacheWrite' | 'cacheWrite1h'): number | undefined =>
    own.input === undefined ? band[kind] : own.input * WEIGHTS[agent][kind];
  return { ...band, input, cachedInput, output, cacheWrite: write('cacheWrite'), cacheWrite1h: write('cacheWrite1h') };
}

function ownPrice(prices: Prices, model: string, serviceTier?: string | null): Prices[string] | undefined {
  const name = [`${model}:${serviceTier}`, model].find((key) => Object.hasOwn(prices, key));
  return name === undefined ? undefined : prices[name];
}

/** The rates of one model: the user's own, or else those of the list. */
export function bandsOf(
  listed: PriceBand[],
  { agent, model, serviceTier }: Pick<Used, 'agent' | 'model'> & Partial<Used>,
  prices: Prices,
): PriceBand[] {
  const own = ownPrice(prices, model, serviceTier);
  if (!own) return listed;
  // The list can begin late, or have nothing.
  const toMs = listed[0]?.fromMs ?? ALWAYS.toMs;
  return [...(toMs > 0 ? [{ ...ALWAYS, toMs }] : []), ...listed].map((band) => withOwnRates(band, own, agent));
}

export async function loadPrices({ sql }: Database, prices: Prices): Promise<void> {
  const used = await sql<Used>(`
    FROM (SELECT DISTINCT agent, model, serviceTier FROM logged_requests UNION SELECT DISTINCT agent, model, NULL FROM logged_turns)
    WHERE model IS NOT NULL AND agent IN (${AGENTS.map(sqlText)})`);
  const list = used.length > 0 ? await import('./price-list.ts') : undefined;
  const rows = used.flatMap(({ agent, model, serviceTier }) => {
    const listed = list?.listPrices(agent, model, serviceTier) ?? [];
    const isOwn = ownPrice(prices, model, serviceTier) !== undefined;
    return bandsOf(listed, { agent, model, serviceTier }, prices).map((band) => ({
      agent,
      model,
      serviceTier,
      isOwn,
      ...band,
    }));
  });
  await sql(
    `CREATE TABLE prices AS SELECT price.* FROM unnest(json_transform($json, ${sqlText(JSON.stringify([SHAPE]))})) AS listed(price)`,
    { json: JSON.stringify(rows) },
  );
}
