// The use that savings are counted against. It is read once for a slice, whichever rule asks first.
import type { Recording } from '../rules/replay/recording.ts';
import { createReplayer, type Replayer } from '../rules/replay/replayer.ts';
import { CLAUDE_WINDOW, LARGEST_CLAUDE_WINDOW, mechanicsOf, type Setting } from '../rules/replay/settings.ts';
import type { RuleContext } from '../rules/rule.ts';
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

export interface Baseline {
  /** Undefined for an agent that used no tokens. */
  spendingOf: (agent: AgentName) => AgentSpending | undefined;
  /** One for each agent that made requests. */
  replayers: () => Promise<Replayer[]>;
  /** Empty days before and after the history do not count, and a shorter history is not scaled up to a week. */
  weeksIn: (coveredMs: number) => number;
  /** The time that the turns behind the rules on delegations cover. */
  turnsMs: number;
}

/** Sessions that ran past the default window may be from an older version, unless the user has chosen such a model. */
function defaultWindow({ columns, models }: Recording, setting: Setting): number {
  const chosen = String(setting(['model'])).match(/^(.+)\[1m\]$/)?.[1];
  const ranPast = (size: number, at: number): boolean =>
    size > CLAUDE_WINDOW && models[columns.model[at] ?? 0]?.model === chosen;
  return chosen && columns.input.some(ranPast) ? LARGEST_CLAUDE_WINDOW : CLAUDE_WINDOW;
}

export async function baselineOf(window: Window, agentSetting: RuleContext['agentSetting']): Promise<Baseline> {
  const spending = await window.sql<AgentSpending>(SELECT_SPENDING);
  const [turns] = await window.sql<{ coveredMs: number | null }>(
    `SELECT epoch_ms(max(ts)) - epoch_ms(min(ts)) AS coveredMs FROM turns WHERE agent = 'codex' OR origin <> 'direct'`,
  );
  const record = async (): Promise<Replayer[]> => {
    const made: Replayer[] = [];
    for (const { agent, requests, usd } of spending.filter(({ requests }) => requests > 0)) {
      const recording = await recordingOf(window, agent, requests);
      const setting: Setting = (path) => agentSetting(agent, path);
      made.push(createReplayer(recording, usd, mechanicsOf(agent, setting, defaultWindow(recording, setting))));
    }
    return made;
  };
  let recorded: Promise<Replayer[]> | undefined;
  return {
    spendingOf: (agent) => spending.find((own) => own.agent === agent),
    replayers() {
      recorded ??= record();
      return recorded;
    },
    weeksIn: (coveredMs) => Math.min(window.until - window.from, Math.max(coveredMs, WEEK_MS)) / WEEK_MS,
    turnsMs: turns?.coveredMs ?? 0,
  };
}
