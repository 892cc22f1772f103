import * as z from 'zod/mini';
import type { Tokens } from '../../log/row.ts';
import { parseJsonAs } from '../../system/validate.ts';

// The events of `codex exec --json` that say how a turn began and ended, for a command that someone else ran.

const tokenCount = z._default(z.number(), 0);
const usageSchema = z.object({
  input_tokens: tokenCount,
  cached_input_tokens: tokenCount,
  output_tokens: tokenCount,
  reasoning_output_tokens: tokenCount,
});

const eventSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('thread.started'), thread_id: z.string() }),
  z.object({ type: z.literal('turn.completed'), usage: z.optional(usageSchema) }),
  z.object({ type: z.literal('turn.failed'), error: z.object({ message: z.string() }) }),
]);

type ExecEvent = z.infer<typeof eventSchema>;

export function parseExecEvent(line: string): ExecEvent | undefined {
  return line.startsWith('{') ? parseJsonAs(eventSchema, line) : undefined;
}

export function toTokens(usage: z.infer<typeof usageSchema>): Tokens {
  return {
    inputTokens: usage.input_tokens,
    cachedInputTokens: usage.cached_input_tokens,
    outputTokens: usage.output_tokens,
    reasoningTokens: usage.reasoning_output_tokens,
  };
}
