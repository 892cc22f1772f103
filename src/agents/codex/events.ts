import * as z from 'zod/mini';
import type { Tokens } from '../../log/row.ts';
import { parseJsonAs } from '../../system/validate.ts';
import type { Activity, AgentEvent } from '../agent.ts';

// The parts of `codex exec --json` that we use. Other events and items are passed over.

const tokenCount = z._default(z.number(), 0);
export const usageSchema = z.object({
  input_tokens: tokenCount,
  cached_input_tokens: tokenCount,
  output_tokens: tokenCount,
  reasoning_output_tokens: tokenCount,
});

const itemSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('agent_message'), text: z.string(), phase: z.nullish(z.string()) }),
  z.object({
    type: z.literal('command_execution'),
    command: z.string(),
    aggregated_output: z._default(z.string(), ''),
    exit_code: z.nullish(z.number()),
  }),
  z.object({
    type: z.literal('file_change'),
    changes: z.array(z.object({ path: z.string(), kind: z.string() })),
    status: z.optional(z.string()),
  }),
]);

const eventSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('thread.started'), thread_id: z.string() }),
  z.object({ type: z.literal('turn.started') }),
  z.object({ type: z.literal('item.started'), item: itemSchema }),
  z.object({ type: z.literal('item.completed'), item: itemSchema }),
  // Only a notice, such as a retry: the turn may still succeed.
  z.object({ type: z.literal('error'), message: z.string() }),
  z.object({ type: z.literal('turn.completed'), usage: z.optional(usageSchema) }),
  z.object({ type: z.literal('turn.failed'), error: z.object({ message: z.string() }) }),
]);

export type ExecEvent = z.infer<typeof eventSchema>;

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

function toActivity(item: z.infer<typeof itemSchema>): Activity[] {
  if (item.type === 'agent_message')
    return [{ type: 'message', text: item.text, isFinal: item.phase === 'final_answer' }];
  if (item.type === 'command_execution') {
    return [{ type: 'command', command: item.command, exitCode: item.exit_code ?? undefined }];
  }
  return item.status === 'failed' ? [] : [{ type: 'files', paths: item.changes.map(({ path }) => path) }];
}

export function toAgentEvents(line: string, isNewThread: boolean): AgentEvent[] {
  const event = parseExecEvent(line);
  switch (event?.type) {
    case 'thread.started':
      return [{ type: 'thread', threadId: event.thread_id }];
    case 'item.started':
      return event.item.type === 'command_execution' ? [{ type: 'command-started', command: event.item.command }] : [];
    case 'item.completed':
      return toActivity(event.item);
    case 'error':
      return [{ type: 'notice', text: event.message }];
    case 'turn.completed':
      // The usage is the thread's running total.
      return [{ type: 'completed', facts: { tokens: isNewThread && event.usage ? toTokens(event.usage) : undefined } }];
    case 'turn.failed':
      return [{ type: 'failed', message: event.error.message }];
    default:
      return [{ type: 'working' }];
  }
}
