import type { Agent, TurnFacts } from '../agent.ts';
import { toAgentEvents } from './events.ts';
import { execInvocation } from './exec.ts';
import { classifyFailure, resetTime } from './failure.ts';
import { codexHistory } from './history.ts';
import { latestQuota } from './latest-quota.ts';
import { chooseFallback } from './models.ts';
import { checkOverrides } from './overrides.ts';
import { CODEX_INSTALL_HINT } from './program.ts';
import { findRollout } from './rollout/files.ts';
import { readTurnRecords } from './rollout/messages.ts';
import { readThreadHistory } from './rollout/thread.ts';

/** The stream has no turn id, model or quota, and its tokens are the thread's running total. The rollout has all. */
async function lastTurn(threadId: string, since = 0): Promise<TurnFacts | undefined> {
  const turn = (await readThreadHistory(threadId))?.turns.at(-1);
  if (!turn || Date.parse(turn.startedAt) < since) return undefined;
  const { turnId, cwd, model, effort, sandbox, tokens, quota } = turn;
  return { turnId, cwd, model, effort, sandbox, tokens, quota };
}

export const codex: Agent = {
  name: 'codex',
  label: 'Codex',
  installHint: CODEX_INSTALL_HINT,
  history: codexHistory,
  defaults: ({ model }) => ({ model: model.codex.primary.id, effort: model.codex.primary.reasoning }),
  checkOverrides,
  invocation: execInvocation,
  reader: (launch) => (line) => toAgentEvents(line, launch.threadId === undefined),
  classify: classifyFailure,
  fallback: chooseFallback,
  lastQuota: latestQuota,
  resetTime,
  historyFile: findRollout,
  lastTurn,
  readTurns: readTurnRecords,
};
