import { UserError } from '../system/errors.ts';
import { AGENTS, type AgentName } from '../system/vocabulary.ts';
import type { Agent } from './agent.ts';
import { claude } from './claude/agent.ts';
import { codex } from './codex/agent.ts';

/** Code that works with one agent in particular, such as the companion, finds that agent's extras here. */
export const agents = { codex, claude } satisfies Record<AgentName, Agent>;

/** A record that names no agent is Codex's. */
export function agentNamed(name: string | null | undefined): Agent {
  const agent = Object.values(agents).find((agent) => agent.name === (name ?? 'codex'));
  if (agent) return agent;
  throw new UserError(`Tandem cannot run the agent "${name}".`, `Use ${AGENTS.join(' or ')}.`);
}

export type { Signal } from './claude/terminal.ts';
export type { CodexModel } from './codex/queries.ts';
export type { HistoryTurn, ThreadHistory } from './codex/rollout/reader.ts';
