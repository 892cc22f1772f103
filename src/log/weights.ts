import type { AgentName } from '../system/vocabulary.ts';

/** What each kind of token costs beside fresh input, as the makers' prices have it for nearly every model. */
export const WEIGHTS = {
  codex: { input: 1, cachedInput: 0.1, cacheWrite: 1.25, cacheWrite1h: 2, output: 6 },
  claude: { input: 1, cachedInput: 0.1, cacheWrite: 1.25, cacheWrite1h: 2, output: 5 },
} satisfies Record<AgentName, Record<string, number>>;
