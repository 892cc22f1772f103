// The cost of one turn from its totals, for code that runs without DuckDB.

import type { Settings } from '../../config/settings.ts';
import type { AgentName } from '../../system/vocabulary.ts';
import { WEIGHTS } from './kinds.ts';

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

/** Returns a function that gives a turn's cost in dollars, or undefined if its model has no price. */
export async function turnPricer(prices: Settings['prices']): Promise<(turn: TurnTokens) => number | undefined> {
  return (turn) => {
    const millionths = atRates(turn, prices[turn.model ?? ''] ?? {});
    return millionths && millionths / 1e6;
  };
}
