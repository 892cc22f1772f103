import type { Agent } from '../../agents/agent.ts';
import { CLAUDE, CODEX, isOlder, type Program } from '../../agents/program.ts';
import { agents } from '../../agents/registry.ts';
import { type Check, fail, type Health, ok, warn } from './check.ts';

const MIN_NODE = '20.19';
const WITHOUT_IT = 'To do without it, run "tandem install --figures-only".';

async function checkAgent({ label, probe, installHint, loginHint }: Agent, { minVersion }: Program): Promise<Health> {
  const { version, loggedIn } = await probe();
  if (!version) return fail(`${label} does not start.`, `${installHint} ${WITHOUT_IT}`);
  if (isOlder(version, minVersion))
    return warn(`${version} is older than ${minVersion}, and may not hold a turn to its rights.`, installHint);
  return loggedIn ? ok(`${version}, logged in`) : warn(`${version}, not logged in`, loginHint);
}

function checkNode(): Health {
  const { node } = process.versions;
  return isOlder(node, MIN_NODE) ? fail(`${node} is too old.`, `Install Node ${MIN_NODE} or later.`) : ok(node);
}

/** The figures need neither agent's program. */
export const preflight = (needsAgents: () => boolean): Record<string, Check> => ({
  Node: checkNode,
  [CLAUDE.label]: () => (needsAgents() ? checkAgent(agents.claude, CLAUDE) : undefined),
  [CODEX.label]: () => (needsAgents() ? checkAgent(agents.codex, CODEX) : undefined),
});
