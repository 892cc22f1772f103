import { UserError } from '../../system/errors.ts';
import { stampOfFile } from '../../system/files.ts';
import { codexPath } from '../../system/home.ts';
import { truncate } from '../../system/text.ts';
import type { Agent, TurnFacts } from '../agent.ts';
import { openWindows } from '../kept-quota.ts';
import { CODEX, probe } from '../program.ts';
import { codexLoginVariables, codexReadings, currentAccount } from './account.ts';
import {
  chooseFallback,
  isOpenElsewhere,
  listCodexModels,
  liveQuota,
  mayBeOpen,
  queueMessage,
  readThreadNames,
  sandboxInvocation,
} from './queries.ts';
import { findRollout } from './rollout/files.ts';
import { readTurnRecords } from './rollout/messages.ts';
import { readThreadHistory } from './rollout/reader.ts';
import { readSavedRights, restoreAllRights } from './saved-rights.ts';
import { codexSettingsFile } from './settings-file.ts';
import { runCodex } from './turn.ts';

/** Codex's config keys that shape only the model's answer. Others can widen the sandbox or name a program to run. */
const ALLOWED_OVERRIDES = `model_reasoning_summary model_verbosity model_context_window model_auto_compact_token_limit
  personality service_tier hide_agent_reasoning show_raw_agent_reasoning project_doc_max_bytes tool_output_token_limit
  instructions developer_instructions compact_prompt`.split(/\s+/);

function refuseUnsupported({ overrides = {} }: { overrides?: object }): void {
  const refused = Object.keys(overrides).filter((key) => !ALLOWED_OVERRIDES.includes(key));
  if (refused.length === 0) return;
  throw new UserError(
    `A call may not set ${truncate(refused.map((key) => `"${key}"`).join(', '), 300)} in Codex's config.`,
    `Leave it out. Allowed: ${['model', 'model_reasoning_effort', ...ALLOWED_OVERRIDES].join(', ')}.`,
  );
}

/** Unlike the stream, the history also counts the tokens of the turn's subagents. */
async function lastTurn(threadId: string, since = 0): Promise<TurnFacts | undefined> {
  const turn = (await readThreadHistory(threadId))?.turns.at(-1);
  if (!turn || Date.parse(turn.startedAt) < since) return undefined;
  const { turnId, cwd, model, effort, sandbox, tokens, quota } = turn;
  return { turnId, cwd, model, effort, sandbox, tokens, quota };
}

const agent: Agent = {
  name: 'codex',
  label: CODEX.label,
  installHint: CODEX.installHint,
  loginHint: CODEX.loginHint,
  isTuned: true,
  run: runCodex,
  probe: () => probe(CODEX),
  threads: {
    file: findRollout,
    lastTurn,
    readTurns: readTurnRecords,
    texts: async () => (await import('./texts.ts')).codexTexts(),
    startOverHint: (threadId) =>
      'Start a new thread and give it the context. For a thread in the catalog, this carries its notes over: ' +
      `tandem threads resume ${threadId} --strategy=new "PROMPT"`,
  },
  quota: {
    account: currentAccount,
    loginStamp: () => stampOfFile(codexPath('auth.json')),
    last: () => openWindows(codexReadings()),
    live: liveQuota,
  },
  settings: {
    file: codexSettingsFile,
    defaults: ({ model }) => ({ model: model.codex.primary.id, effort: model.codex.primary.reasoning }),
    refuseUnsupported,
    models: async () => ((await listCodexModels('--bundled')) ?? []).map(({ id }) => ({ id, pricedAs: id })),
    fallback: chooseFallback,
  },
};

export const codex = {
  ...agent,
  /** What supervision needs, since it also follows threads that are open in Codex's own interface. */
  supervision: {
    readThreadHistory,
    readThreadNames,
    readSavedRights,
    mayBeOpen,
    isOpenElsewhere,
    queueMessage,
    sandboxInvocation,
  },
  restoreAllRights,
  listModels: listCodexModels,
  loginVariables: codexLoginVariables,
};
