import type { Agent } from '../../agents/agent.ts';
import { agents } from '../../agents/registry.ts';
import { type Check, fail, type Health, ok, warn } from './check.ts';

const MIN_NODE = '20.19';

async function checkAgent({ label, probe, installHint, loginHint }: Agent): Promise<Health> {
  const { version, loggedIn } = await probe();
  if (!version) return fail(`${label} does not start.`, installHint);
  return loggedIn ? ok(`${version}, logged in`) : warn(`${version}, not logged in`, loginHint);
}

export const PREFLIGHT: Check[] = [
  {
    name: 'Node',
    run: () =>
      process.versions.node.localeCompare(MIN_NODE, 'en', { numeric: true }) >= 0
        ? ok(process.versions.node)
        : fail(`${process.versions.node} is too old.`, `Install Node ${MIN_NODE} or later.`),
  },
  ...[agents.claude, agents.codex].map((agent) => ({ name: agent.label, run: () => checkAgent(agent) })),
];
