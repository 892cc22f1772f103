import { seededRandom } from '../../bench/simulator/random.ts';
import { session } from '../../bench/simulator/sessions.ts';
import { HOUR_MS } from '../../src/system/time.ts';

/** The requests of some sessions that begin an hour apart. The same seed gives the same requests. */
export function sessions({ agent = 'codex', count = 6, from, seed = '', ...habits }) {
  const random = seededRandom(`sessions ${seed}`);
  return Array.from({ length: count }, (_, index) => session(random, agent, from + index * HOUR_MS, habits)).flat();
}

const fieldsOf = (given, defaults) =>
  Object.fromEntries(Object.entries(defaults).map(([name, value]) => [name, given[name] ?? value]));

const NO_USAGE = {
  inputTokens: 0,
  cachedInputTokens: 0,
  cacheWriteTokens: 0,
  cacheWrite1hTokens: 0,
  outputTokens: 0,
  reasoningTokens: 0,
};

/** One request. The fields of its usage and its source are given beside the others. */
export function recordedRequest(given = {}) {
  const { threadId = 't', contextId = threadId, role = 'main', ...rest } = given;
  const { subagent, model, effort, serviceTier, region, contextWindow, branch, ...own } = rest;
  return {
    ...{ id: 'a', time: Date.parse('2026-05-20T10:00:00Z'), agent: 'claude', threadId, turnId: 'u', seq: 1 },
    ...{ tools: [], toolOutputBytes: 0, largeOutputs: [] },
    source: { contextId, role, subagent, model, effort, serviceTier, region, contextWindow, branch },
    usage: fieldsOf(own, NO_USAGE),
    ...Object.fromEntries(Object.entries(own).filter(([name]) => !(name in NO_USAGE))),
  };
}
