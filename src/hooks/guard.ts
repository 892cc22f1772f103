import { guardRulesSchema, ruleOn } from '../agents/claude/guard.ts';
import { MAX_PAYLOAD_BYTES, parseHookPayload } from '../agents/claude/hook-payload.ts';
import { readStdin } from '../system/stdin.ts';

/** Prints a ruling or nothing. It is registered to block the call when it fails. */
export async function runGuardHook(rules: string): Promise<void> {
  const payload = parseHookPayload(await readStdin("The guard's payload", MAX_PAYLOAD_BYTES));
  const ruling = ruleOn(guardRulesSchema.parse(JSON.parse(rules)), payload);
  if (!ruling) return;
  const { decision: permissionDecision, reason: permissionDecisionReason } = ruling;
  const hookSpecificOutput = { hookEventName: 'PreToolUse', permissionDecision, permissionDecisionReason };
  process.stdout.write(`${JSON.stringify({ hookSpecificOutput })}\n`);
}
