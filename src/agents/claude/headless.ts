import { UserError } from '../../system/errors.ts';
import type { Invocation } from '../../system/process-group.ts';
import type { Launch, ModelChoice } from '../agent.ts';
import { confinement, type Rights } from './permissions.ts';
import { claudeProgram } from './program.ts';

const CLAUDE_EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'];

export type Session = Rights & ModelChoice & { threadId?: string };

/** What a headless turn and an interactive session have in common. A resume keeps none of it. */
export function sessionOptions(session: Session, settings: { hooks?: object; statusLine?: object } = {}) {
  const { threadId, model, effort } = session;
  if (effort && !CLAUDE_EFFORTS.includes(effort)) {
    throw new UserError(`Claude Code has no effort "${effort}".`, `Use one of ${CLAUDE_EFFORTS.join(', ')}.`);
  }
  const { args, hooks, env } = confinement(session);
  const allSettings = { ...settings, disableAllHooks: false, hooks: { ...settings.hooks, ...hooks } };
  return {
    env,
    args: [
      ...args,
      `--settings=${JSON.stringify(allSettings)}`,
      ...(model ? [`--model=${model}`] : []),
      ...(effort ? [`--effort=${effort}`] : []),
      ...(threadId ? [`--resume=${threadId}`] : []),
    ],
  };
}

export const isCompactCommand = (prompt: string): boolean => /^\/compact(\s|$)/.test(prompt);

/** Claude Code itself acts on such a prompt, and no permission rule applies to that. */
const COMMAND = /^[\s\p{C}]*([/!#&]|(exit|quit|:w?q!?)\s*$)/iu;

export function asTask(prompt: string): string {
  return COMMAND.test(prompt) && !isCompactCommand(prompt) ? `Task: ${prompt}` : prompt;
}

export function headlessInvocation(launch: Launch): Invocation {
  const { prompt, cwd, maxBudgetUsd, outputSchema } = launch;
  const { args, env } = sessionOptions(launch);
  return {
    file: claudeProgram(),
    args: [
      ...['-p', '--output-format=stream-json', '--verbose', ...args],
      ...(maxBudgetUsd === undefined ? [] : [`--max-budget-usd=${maxBudgetUsd}`]),
      ...(outputSchema ? [`--json-schema=${JSON.stringify(outputSchema)}`] : []),
    ],
    cwd,
    input: asTask(prompt),
    // A background task would outlive the turn's result, and with it the turn's limits and lease.
    env: { ...env, CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1' },
  };
}
