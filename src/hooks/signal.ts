import { MAX_PAYLOAD_BYTES } from '../agents/claude/hook-payload.ts';
import { signalIn } from '../agents/claude/terminal.ts';
import { readStdin } from '../system/stdin.ts';
import { appendEvent } from '../workflows/companion/pane/state.ts';

/** Tells a visible pane's host that a turn began or ended. It prints nothing, since that would reach the model. */
export async function runSignalHook(workspace: string): Promise<void> {
  const signal = signalIn(await readStdin("The hook's payload", MAX_PAYLOAD_BYTES));
  if (signal) appendEvent(workspace, signal);
}
