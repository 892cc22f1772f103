import * as z from 'zod/mini';
import { UserError } from '../../system/errors.ts';
import { lenient, parseJsonAs } from '../../system/validate.ts';
import type { ToolCall } from './tool-call.ts';

export const MAX_PAYLOAD_BYTES = 16 * 2 ** 20;

const payloadSchema = z.object({
  hook_event_name: lenient(z.string()),
  transcript_path: lenient(z.string()),
  cwd: lenient(z.string()),
  prompt: lenient(z.string()),
  agent_id: lenient(z.string()),
  agent_type: lenient(z.string()),
  tool_name: lenient(z.string()),
  tool_use_id: lenient(z.string()),
  tool_input: z.optional(z.unknown()),
  tool_response: z.optional(z.unknown()),
  error: lenient(z.string()),
  is_interrupt: lenient(z.boolean()),
  duration_ms: lenient(z.number().check(z.nonnegative(), z.maximum(2 ** 40))),
});

export type HookPayload = z.infer<typeof payloadSchema>;

export function parseHookPayload(text: string): HookPayload {
  const payload = parseJsonAs(payloadSchema, text);
  if (payload) return payload;
  throw new UserError("The hook's input was not a JSON object.", 'Pipe it the payload that Claude Code sends.');
}

/** The call that a PostToolUse or PostToolUseFailure payload reports. */
export function finishedCall(payload: HookPayload): ToolCall | undefined {
  const { hook_event_name: event = 'PostToolUse', tool_name: name } = payload;
  if (!name || !['PostToolUse', 'PostToolUseFailure'].includes(event)) return undefined;
  return {
    id: payload.tool_use_id,
    name,
    input: payload.tool_input,
    response: payload.tool_response,
    error: event === 'PostToolUseFailure' ? (payload.error ?? '') : undefined,
    wasInterrupted: payload.is_interrupt,
    cwd: payload.cwd,
  };
}
