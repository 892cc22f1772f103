import { agents } from '../agents/registry.ts';
import { recordHookFault } from '../log/faults.ts';
import { isNested } from '../runner/nesting.ts';
import { terminationSignal } from '../system/process.ts';
import { listen } from '../workflows/supervise/wait.ts';

const WAKE_EXIT_STATUS = 2;

/**
 * Claude Code runs this in the background after each turn (`asyncRewake`). Exit status 2 wakes the model with what
 * was written to standard error, and any other status does nothing.
 */
export async function runWakeHook(): Promise<void> {
  // The payload holds the model's last answer, and the environment has all that is needed.
  process.stdin.resume();
  const { CLAUDE_CODE_SESSION_ID: sessionId, CLAUDE_PID: pid = process.ppid } = process.env;
  const tell = (sentence: string): void => {
    process.stderr.write(`${sentence}\n`);
    process.exitCode = WAKE_EXIT_STATUS;
  };
  try {
    if (!sessionId || !agents.claude.sessions.isUnderTerminal() || isNested()) return;
    await listen({ sessionId, hostPid: Number(pid), signal: terminationSignal(), tell });
  } catch (error) {
    recordHookFault(error);
  }
}
