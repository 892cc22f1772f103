import { agents } from '../../agents/registry.ts';
import { readConfig } from '../../config/store.ts';
import { NESTING_MARK } from '../../runner/nesting.ts';
import { describeError } from '../../system/errors.ts';
import { startGroup } from '../../system/process-group.ts';
import { formatDuration } from '../../system/time.ts';
import { checkEnvironment } from './environment.ts';
import { sandboxNow } from './rights.ts';
import type { Watch } from './watch.ts';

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
