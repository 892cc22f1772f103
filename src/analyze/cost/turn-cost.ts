// The cost of one turn from its totals, for code that runs without DuckDB.

import { WEIGHTS } from '../../log/weights.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import type { PriceBand } from './price-list.ts';
import type { Prices } from './prices.ts';
import { bandsOf } from './prices.ts';

export interface TurnTokens {
  agent?: string | null;
  model?: string | null;
  inputTokens?: number | null;
  cachedInputTokens?: number | null;
  outputTokens?: number | null;
}

type TurnRates = Partial<Record<'input' | 'cachedInput' | 'output', number>>;

const agentOf = ({ agent }: TurnTokens): AgentName => (agent === 'claude' ? 'claude' : 'codex');

function atRates(turn: TurnTokens, { input, cachedInput, output }: TurnRates): number | undefined {
  const { inputTokens, outputTokens } = turn;
  if (inputTokens == null || outputTokens == null) return undefined;
  if (input === undefined || cachedInput === undefined || output === undefined) return undefined;
  const cached = Math.min(turn.cachedInputTokens ?? 0, inputTokens);
  return (inputTokens - cached) * input + cached * cachedInput + outputTokens * output;
}

/** The turn's tokens, each counted by what its kind costs beside fresh input. */
export const weightOfTurn = (turn: TurnTokens): number | undefined => atRates(turn, WEIGHTS[agentOf(turn)]);

/**
 * Returns a function that gives a turn's cost in dollars, or undefined if its model has no price. Every turn gets today's
 * rate for a small request, so that a change in the price list is not taken for the effect of a setting.
 */
export async function turnPricer(prices: Prices): Promise<(turn: TurnTokens) => number | undefined> {
  const { listPrices } = await import('./price-list.ts');
  const isToday = ({ fromMs, toMs, fromTokens }: PriceBand): boolean =>
    fromTokens === 0 && fromMs <= Date.now() && Date.now() < toMs;
  const rates = new Map<string, TurnRates>();
  return (turn) => {
    const [agent, { model }] = [agentOf(turn), turn];
    if (!model) return undefined;
    const key = `${agent} ${model}`;
    const known =
      rates.get(key) ?? bandsOf(listPrices(agent, model, null), { agent, model }, prices).find(isToday) ?? {};
    rates.set(key, known);
    const millionths = atRates(turn, known);
    return millionths && millionths / 1e6;
  };
}
