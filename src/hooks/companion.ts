import { guardRulesSchema, ruleOn } from '../agents/claude/guard.ts';
import { MAX_PAYLOAD_BYTES, parseHookPayload } from '../agents/claude/hook-payload.ts';
import { signalIn } from '../agents/claude/interactive.ts';
import { readStdin } from '../system/stdin.ts';
import { appendEvent } from '../workflows/companion/pane/state.ts';

/** Prints a ruling or nothing. It is registered to block the call when it fails. */
export async function runGuardHook(rules: string): Promise<void> {
  const payload = parseHookPayload(await readStdin("The guard's payload", MAX_PAYLOAD_BYTES));
  const ruling = ruleOn(guardRulesSchema.parse(JSON.parse(rules)), payload);
  if (!ruling) return;
  const { decision: permissionDecision, reason: permissionDecisionReason } = ruling;
  const hookSpecificOutput = { hookEventName: 'PreToolUse', permissionDecision, permissionDecisionReason };
  process.stdout.write(`${JSON.stringify({ hookSpecificOutput })}\n`);
}

/** Tells a visible pane's host that a turn began or ended. It prints nothing, since that would reach the model. */
export async function runSignalHook(workspace: string): Promise<void> {
  const signal = signalIn(await readStdin("The hook's payload", MAX_PAYLOAD_BYTES));
  if (signal) appendEvent(workspace, signal);
}
