import { UserError } from '../../system/errors.ts';
import { stampOfFile } from '../../system/files.ts';
import { claudePath } from '../../system/home.ts';
import type { Agent, AgentSettings } from '../agent.ts';
import { openWindows } from '../kept-quota.ts';
import { CLAUDE, probe } from '../program.ts';
import { claudeLoginVariables, currentAccount } from './account.ts';
import { isCompactCommand, runHeadless } from './headless.ts';
import { hasWakeHook } from './hook-settings.ts';
import { choosePermissions, denyRulesToPass, instructionsLeftOut, usualPolicy } from './permissions.ts';
import { claudeReadings } from './quota.ts';
import {
  callingSessionId,
  findTranscript,
  isUnderTerminal,
  latestSessionIn,
  liveSessionIds,
  readSession,
} from './session.ts';
import { claudeSettingsFile } from './settings-file.ts';
import { subagentFolder } from './subagent-folder.ts';
import { interactiveInvocation, paneTransport, signalSchema } from './terminal.ts';

const CLAUDE_EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'];

const refuseUnsupported: AgentSettings['refuseUnsupported'] = ({ overrides = {}, effort, images = [] }) => {
  const [key] = Object.keys(overrides);
  if (key) throw new UserError(`"${key}" is a setting of Codex, and this turn is Claude Code's.`, 'Leave it out.');
  if (images.length > 0)
    throw new UserError('Only a Codex turn carries images.', "Name the image's path in the prompt.");
  if (effort && !CLAUDE_EFFORTS.includes(effort)) {
    throw new UserError(`Claude Code has no effort "${effort}".`, `Use one of ${CLAUDE_EFFORTS.join(', ')}.`);
  }
};

const MODEL_ALIASES = ['opus', 'sonnet', 'haiku'];

const agent: Agent = {
  name: 'claude',
  label: CLAUDE.label,
  installHint: CLAUDE.installHint,
  loginHint: CLAUDE.loginHint,
  isTuned: false,
  run: runHeadless,
  probe: () => probe(CLAUDE),
  threads: {
    file: findTranscript,
    async lastTurn(threadId, since = 0) {
      const turn = readSession(threadId).turns.at(-1);
      return turn && turn.startedAt >= since ? turn.facts : undefined;
    },
    readTurns: (threadId, wants) => readSession(threadId).turns.filter((turn) => wants(turn.turnId, turn.startedAt)),
    texts: async () => (await import('./texts.ts')).claudeTexts(),
    resumeCommand: (sessionId) => `claude --resume ${sessionId}`,
    startOverHint: (_, cause) =>
      cause === 'full'
        ? 'Compact the session, or start a new one.'
        : 'Start a new session and give it the context. For a companion, reset it ("tandem companion reset").',
  },
  quota: {
    account: currentAccount,
    loginStamp: () => stampOfFile(claudePath('.credentials.json')),
    last: () => openWindows(claudeReadings()),
  },
  settings: {
    file: claudeSettingsFile,
    defaults: ({ companion }) => ({ model: companion.model, effort: companion.effort }),
    refuseUnsupported,
    choosePermissions,
    // Each alias stands for the newest model of its family, so it is priced as a version later than any listed.
    models: async () => MODEL_ALIASES.map((id) => ({ id, pricedAs: `claude-${id}-99` })),
  },
};

export const claude = {
  ...agent,
  /** What the companion needs of its one lasting session. */
  sessions: {
    read: readSession,
    latestIn: latestSessionIn,
    liveIds: liveSessionIds,
    callingId: callingSessionId,
    isUnderTerminal,
    hasWakeHook,
    isCompactCommand,
    subagentFolder,
  },
  /** The terminal interface: how to start it, what its hooks say, and how a turn runs in it. */
  terminal: {
    invocation: interactiveInvocation,
    signalSchema,
    transport: paneTransport,
    outsideInstructions: instructionsLeftOut,
    denyRules: denyRulesToPass,
  },
  usualPolicy,
  loginVariables: claudeLoginVariables,
};
