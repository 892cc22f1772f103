import type { Invocation } from '../../system/process-group.ts';
import type { Launch, ModelChoice, Transport } from '../agent.ts';
import { CLAUDE, crashOf, eventsOf, onAbort, startProgram } from '../program.ts';
import { classifyError } from './failure.ts';
import { confinement, type Rights } from './permissions.ts';
import { streamReader } from './stream.ts';

export type Session = Rights & ModelChoice & { threadId?: string };

/** What a headless turn and an interactive session have in common. A resume keeps none of it. */
export function sessionOptions(session: Session, settings: { hooks?: object; statusLine?: object } = {}) {
  const { threadId, model, effort } = session;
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

function headlessInvocation(launch: Launch): Omit<Invocation, 'file'> {
  const { prompt, cwd, maxBudgetUsd, outputSchema } = launch;
  const { args, env } = sessionOptions(launch);
  return {
    args: [
      ...['-p', '--output-format=stream-json', '--verbose', ...args],
      ...(maxBudgetUsd === undefined ? [] : [`--max-budget-usd=${maxBudgetUsd}`]),
      ...(outputSchema ? [`--json-schema=${JSON.stringify(outputSchema)}`] : []),
    ],
    cwd,
    input: asTask(prompt),
    // A background task would outlive the turn's result, and with it the turn's limits and lease.
    env: { ...launch.env, ...env, CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1' },
  };
}

export const runHeadless: Transport = (launch, signal) => ({
  events: eventsOf(async (emit) => {
    const read = streamReader();
    let hasEnded = false;
    const group = await startProgram(CLAUDE, headlessInvocation(launch), (line) => {
      for (const event of read(line)) {
        hasEnded ||= event.type === 'ended';
        emit(event);
      }
    });
    emit({ type: 'process', pid: group.pid });
    onAbort(signal, group.stop);
    const stderr = await group.ended;
    if (!hasEnded) emit({ type: 'ended', failure: crashOf(stderr, classifyError) });
  }),
});
