import { UserError } from '../../system/errors.ts';
import type { Agent } from '../agent.ts';
import { classifyError } from './failure.ts';
import { headlessInvocation } from './headless.ts';
import { claudeHistory } from './history.ts';
import { choosePermissions } from './permissions.ts';
import { CLAUDE_INSTALL_HINT, resumeCommand } from './program.ts';
import { findTranscript, readSession } from './session.ts';
import { streamReader } from './stream.ts';

export const claude: Agent = {
  name: 'claude',
  label: 'Claude Code',
  installHint: CLAUDE_INSTALL_HINT,
  history: claudeHistory,
  streamCountsTokens: true,
  defaults: ({ companion }) => ({ model: companion.model, effort: companion.effort }),
  checkOverrides(overrides) {
    const [key] = Object.keys(overrides);
    if (key) throw new UserError(`"${key}" is a setting of Codex, and this turn is Claude Code's.`, 'Leave it out.');
  },
  choosePermissions,
  invocation: headlessInvocation,
  reader: streamReader,
  classify: classifyError,
  // Claude Code changes models by itself, and names a reset only in words.
  fallback: async () => undefined,
  resetTime: () => undefined,
  resumeCommand,
  historyFile: findTranscript,
  async lastTurn(threadId, since = 0) {
    const turn = readSession(threadId).turns.at(-1);
    return turn && turn.startedAt >= since ? turn.facts : undefined;
  },
  readTurns: (threadId, wants) => readSession(threadId).turns.filter((turn) => wants(turn.turnId, turn.startedAt)),
};
