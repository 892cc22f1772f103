// Who may act on a watch, and the sandbox in which its turns and its check run.

import { agents } from '../../agents/registry.ts';
import { readConfig } from '../../config/store.ts';
import { NESTING_MARK, refuseNestedTurn, wokenFor } from '../../runner/nesting.ts';
import { chooseSandbox } from '../../runner/plan.ts';
import { describeError, UserError } from '../../system/errors.ts';
import { startGroup } from '../../system/process-group.ts';
import { formatDuration } from '../../system/time.ts';
import type { Sandbox } from '../../system/vocabulary.ts';
import { checkEnvironment } from './environment.ts';
import { type Watch, watchIdOf } from './watch.ts';

export const WATCH_SKILL = 'codex-supervise';

/** The watch's sandbox, or less if the user has lowered a cap since. */
export function sandboxNow({ sandbox }: Pick<Watch, 'sandbox'>): Sandbox {
  return chooseSandbox({ inherited: sandbox, skill: WATCH_SKILL }, readConfig().settings).sandbox;
}

/** Of the turns that Tandem starts, only a woken supervisor may act on a watch, and only on its own. */
export function requireAccess(id: string): void {
  const own = wokenFor();
  if (own === undefined) refuseNestedTurn();
  else if (own !== watchIdOf(id)) throw new UserError(`You were woken for watch ${own} alone.`, 'Leave the others.');
}

export interface CheckResult {
  exitCode?: number;
  /** Why there is no exit status. */
  problem?: string;
}

/** Codex may have written what the command runs, so it gets no more rights than Codex had. Its output is dropped. */
export async function runCheck(
  command: string,
  watch: Pick<Watch, 'cwd' | 'sandbox' | 'toolchain'>,
): Promise<CheckResult> {
  try {
    const { timeoutMs } = readConfig().settings;
    const invocation = await agents.codex.supervision.sandboxInvocation(command, watch.cwd, sandboxNow(watch));
    const group = await startGroup({ ...invocation, env: { ...checkEnvironment(watch), ...NESTING_MARK } }, () => {});
    let problem: string | undefined;
    const timer = setTimeout(() => {
      problem = `It was stopped after ${formatDuration(timeoutMs)}.`;
      group.stop();
    }, timeoutMs);
    await group.ended.finally(() => clearTimeout(timer));
    const exitCode = group.exitCode();
    return problem || exitCode === undefined ? { problem: problem ?? 'It was killed.' } : { exitCode };
  } catch (error) {
    return { problem: describeError(error) };
  }
}
