import { UserError } from '../system/errors.ts';
import type { Agent } from './agent.ts';
import { claude } from './claude/agent.ts';
import { codex } from './codex/agent.ts';

const AGENTS: Agent[] = [codex, claude];

export function agentNamed(name: string | null | undefined): Agent {
  const agent = AGENTS.find((agent) => agent.name === (name ?? 'codex'));
  if (agent) return agent;
  throw new UserError(`Tandem cannot run the agent "${name}".`, `Use ${AGENTS.map(({ name }) => name).join(' or ')}.`);
}
