import { UserError } from '../../system/errors.ts';
import type { Agent, Failure } from '../agent.ts';
import { headlessInvocation } from './headless.ts';
import { choosePermissions } from './permissions.ts';
import { CLAUDE_INSTALL_HINT } from './program.ts';
import { findTranscript, readSession } from './session.ts';
import { streamReader } from './stream.ts';

/** First match wins. */
const CAUSES = [
  ['session-not-found', /no conversation found/i],
  ['budget', /maximum budget|error_max_budget/i],
  ['auth', /\b401\b|not logged in|\/login|invalid api key|authenticat/i],
  ['quota', /usage limit|hit your .*limit|credit balance/i],
  ['rate_limit', /rate.?limit|\b429\b/i],
  ['capacity', /overloaded|\b529\b/i],
  ['context-overflow', /prompt is too long|context.?window/i],
  ['model-not-found', /selected model|model.{0,80}(not found|not exist)/i],
  ['server', /API Error: 5\d\d/],
  ['network', /unable to connect|connection (error|refused)|timed out/i],
] as const;

function classify(message: string): Failure {
  const errorKind = CAUSES.find(([, pattern]) => pattern.test(message))?.[0] ?? 'other';
  return { outcome: errorKind === 'session-not-found' ? errorKind : 'tool-error', errorKind };
}

export const claude: Agent = {
  name: 'claude',
  label: 'Claude Code',
  installHint: CLAUDE_INSTALL_HINT,
  streamCountsTokens: true,
  defaults: ({ companion }) => ({ model: companion.model, effort: companion.effort }),
  checkOverrides(overrides) {
    const [key] = Object.keys(overrides);
    if (key) throw new UserError(`"${key}" is a setting of Codex, and this turn is Claude Code's.`, 'Leave it out.');
  },
  choosePermissions,
  invocation: headlessInvocation,
  reader: streamReader,
  classify,
  // Claude Code changes models by itself, and names a reset only in words.
  fallback: async () => undefined,
  resetTime: () => undefined,
  historyFile: findTranscript,
  async lastTurn(threadId, since = 0) {
    const turn = readSession(threadId).turns.at(-1);
    return turn && turn.startedAt >= since ? turn.facts : undefined;
  },
  readTurns: (threadId, wants) => readSession(threadId).turns.filter((turn) => wants(turn.turnId, turn.startedAt)),
};
