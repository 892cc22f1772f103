// What all the rules share of one stretch of history. It is read once, whichever of them asks first.
import { createReplayer, type Replayer } from '../rules/replay/replayer.ts';
import { WEEK_MS } from '../system/time.ts';
import { AGENTS, type AgentName } from '../system/vocabulary.ts';
import { sumOfUsd, WEIGHT } from './cost/kinds.ts';
import { recordingOf } from './recording.ts';
import { sqlText } from './tables/database.ts';
import type { Window } from './window.ts';

/** What an agent's use came to, which is the whole that a share or a saving is of. */
export interface AgentSpending {
  agent: AgentName;
  requests: number;
  tokens: number;
  /** At the prices of the window's end. */
  usd: number;
  usdPerWeight: number;
}

const SELECT_SPENDING = `
  SELECT agent, sum(requests) AS requests, sum(inputTokens + outputTokens) AS tokens, ${sumOfUsd('steadyUsd')} AS usd,
    usd / sum(${WEIGHT}) AS usdPerWeight
  FROM uses WHERE agent IN (${AGENTS.map(sqlText)}) GROUP BY agent ORDER BY agent`;

export interface Evidence {
  /** Undefined for an agent that used no tokens. */
  spendingOf: (agent: AgentName) => AgentSpending | undefined;
  /** One for each agent that made requests. */
  replayers: () => Promise<Replayer[]>;
  /** The time that the turns behind the rules on delegations cover. */
  weeksOfTurns: number;
  weeksOfRequests: (agent: AgentName) => Promise<number>;
}

/** Empty days before and after the history do not count. A history of three days is not scaled up to a week. */
function weeksCovered({ from, until }: Window, coveredMs: number): number {
  return Math.min(until - from, Math.max(coveredMs, WEEK_MS)) / WEEK_MS;
}

export async function evidenceIn(window: Window): Promise<Evidence> {
  const spending = await window.sql<AgentSpending>(SELECT_SPENDING);
  const [turns] = await window.sql<{ coveredMs: number | null }>(
    `SELECT epoch_ms(max(ts)) - epoch_ms(min(ts)) AS coveredMs FROM turns WHERE agent = 'codex' OR origin <> 'direct'`,
  );
  const record = async (): Promise<Replayer[]> => {
    const made: Replayer[] = [];
    for (const own of spending.filter(({ requests }) => requests > 0))
      made.push(createReplayer(await recordingOf(window, own), own.usd));
    return made;
  };
  let recorded: Promise<Replayer[]> | undefined;
  const replayers = (): Promise<Replayer[]> => {
    recorded ??= record();
    return recorded;
  };
  return {
    spendingOf: (agent) => spending.find((own) => own.agent === agent),
    replayers,
    weeksOfTurns: weeksCovered(window, turns?.coveredMs ?? 0),
    async weeksOfRequests(agent) {
      const { from = 0, to = 0 } =
        (await replayers()).find(({ recording }) => recording.agent === agent)?.recording ?? {};
      return weeksCovered(window, to - from);
    },
  };
}
