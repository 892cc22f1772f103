import type { Invocation } from '../../system/process-group.ts';
import { oneLine, truncate } from '../../system/text.ts';
import type { Launch, ModelChoice, Transport } from '../agent.ts';
import { CLAUDE, crashOf, eventsOf, onAbort, startProgram } from '../program.ts';
import { withoutUnapprovedKey } from './account.ts';
import { classifyError } from './failure.ts';
import { asExcludes } from './instructions.ts';
import { isolatedSettings, layered } from './isolation.ts';
import { confinement, type Rights } from './permissions.ts';
import { streamReader } from './stream.ts';

export type Session = Rights & ModelChoice & { threadId?: string };

export interface SessionOptions {
  args: string[];
  env?: Record<string, string>;
  warnings: string[];
}

/** What a headless turn and an interactive session have in common. A resumed session needs all of it again. */
export function sessionOptions(
  session: Session,
  settings: { hooks?: object; statusLine?: object } = {},
): SessionOptions {
  const { threadId, model, effort, isolation, cwd, sandbox } = session;
  const { args, hooks, env, leftOut = [], deny = [] } = confinement(session);
  const allSettings = {
    ...settings,
    disableAllHooks: false,
    hooks: { ...settings.hooks, ...hooks },
    claudeMdExcludes: asExcludes(leftOut),
    permissions: { deny },
  };
  const under = isolation && isolatedSettings(isolation, cwd, sandbox === 'read-only');
  const names = truncate(oneLine(leftOut.join(', ')), 500);
  return {
    env,
    warnings: names ? [`Instructions from outside the workspace were not loaded: ${names}.`] : [],
    args: [
      ...args,
      `--settings=${JSON.stringify(layered(under, allSettings))}`,
      ...(isolation?.instruction ? [`--append-system-prompt=${isolation.instruction}`] : []),
      ...(model ? [`--model=${model}`] : []),
      ...(effort ? [`--effort=${effort}`] : []),
      ...(threadId ? [`--resume=${threadId}`] : []),
    ],
  };
}

export const isCompactCommand = (prompt: string): boolean => /^\/compact(\s|$)/.test(prompt);

/** Claude Code would run such a prompt as a command of its own, which no permission rule checks. */
const COMMAND = /^[\s\p{C}]*([/!#&]|(exit|quit|:w?q!?)\s*$)/iu;

export function asTask(prompt: string): string {
  return COMMAND.test(prompt) && !isCompactCommand(prompt) ? `Task: ${prompt}` : prompt;
}

function headlessInvocation(launch: Launch, { args, env }: SessionOptions): Omit<Invocation, 'file'> {
  const { prompt, cwd, maxBudgetUsd, outputSchema } = launch;
  return {
    args: [
      ...['-p', '--output-format=stream-json', '--verbose', ...args],
      ...(maxBudgetUsd === undefined ? [] : [`--max-budget-usd=${maxBudgetUsd}`]),
      ...(outputSchema ? [`--json-schema=${JSON.stringify(outputSchema)}`] : []),
    ],
    cwd,
    input: asTask(prompt),
    // A background task would run on after the turn, outside its time limits and its lease.
    env: { ...launch.env, ...env, ...withoutUnapprovedKey(), CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1' },
  };
}

export const runHeadless: Transport = (launch, signal) => ({
  events: eventsOf(async (emit) => {
    const options = sessionOptions(launch);
    const read = streamReader(options.warnings);
    let hasEnded = false;
    const group = await startProgram(CLAUDE, headlessInvocation(launch, options), (line) => {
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
