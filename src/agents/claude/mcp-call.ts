import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { OUTCOMES } from '../../log/row.ts';
import { lenient, parseJsonAs } from '../../system/validate.ts';
import { skillNameSchema } from '../../system/vocabulary.ts';
import { isThreadId } from '../../threads/id.ts';
import { NOT_RUN } from '../agent.ts';
import { classifyFailure } from '../codex/failure.ts';
import { type CallReading, type ToolCall, textOf } from './tool-call.ts';

/** Every tool of a server named `codex`, in user scope or from a plugin. Also a hook matcher. */
export const CODEX_TOOLS = '^mcp__(plugin_.+_)?codex__';

/** The tools of a server named `codex` that run a turn, in user scope or from a plugin. Also a hook matcher. */
export const CODEX_TURN_TOOLS = '^mcp__(plugin_.+_)?codex__codex(-reply|-review)?$';

const threadId = lenient(z.string().check(z.refine(isThreadId)));

const inputSchema = z.object({
  prompt: lenient(z.string()),
  threadId,
  conversationId: threadId,
  skill: lenient(skillNameSchema),
  cwd: lenient(z.string()),
  sandbox: lenient(z.string()),
  model: lenient(z.string()),
  effort: lenient(z.string()),
  config: lenient(z.object({ model_reasoning_effort: lenient(z.string()) })),
  'approval-policy': lenient(z.enum(['untrusted', 'on-failure', 'on-request', 'never'])),
});

const replySchema = z.object({
  threadId,
  content: z.optional(z.unknown()),
  isError: lenient(z.boolean()),
  // Only Tandem's own bridge sends these.
  turnId: lenient(z.uuid()),
  outcome: lenient(z.enum(OUTCOMES)),
  replayed: lenient(z.boolean()),
});

const SPILLED = /^Error: result \(([\d,]+) characters[^)]*\) exceeds maximum allowed tokens/;
const BACKGROUNDED = /^MCP tool ".*" is still running after .* moved to the background as task (\w+)/;

type Result = Omit<CallReading, 'prompt'>;

function readSuccess(response: unknown): Result | undefined {
  const text = textOf(response);
  const taskId = text?.match(BACKGROUNDED)?.[1];
  if (taskId) return { fields: { outcome: 'unknown' }, taskId, isUntimed: true };
  // A success despite its wording: the answer was too long and went to a file.
  const spilledSize = text?.match(SPILLED)?.[1];
  if (spilledSize) return { fields: { outcome: 'ok', responseChars: Number(spilledSize.replaceAll(',', '')) } };

  const reply = text === undefined ? replySchema.safeParse(response).data : parseJsonAs(replySchema, text);
  if (reply?.replayed) return undefined;
  const answer = (reply?.threadId || text === undefined ? textOf(reply?.content) : undefined) ?? text;
  if (reply?.isError && text === undefined) return readFailure(answer ?? '');
  const { threadId, turnId, outcome = 'ok' } = reply?.threadId ? reply : ({} as z.infer<typeof replySchema>);
  if (outcome === 'unknown') return { fields: { threadId, outcome }, isUntimed: true };
  return { fields: { threadId, turnId, outcome, responseChars: answer?.length } };
}

function readFailure(error: string): Result | undefined {
  return error.startsWith(NOT_RUN) ? undefined : { fields: classifyFailure(error) };
}

/** The outcome part of an MCP call. Undefined when the call turns out to have been no turn. */
export function readMcpResult({ response, error }: Pick<ToolCall, 'response' | 'error'>): Result | undefined {
  return error === undefined ? readSuccess(response) : readFailure(error);
}

export function readMcpCall(call: ToolCall): CallReading[] {
  const result = new RegExp(CODEX_TURN_TOOLS).test(call.name) && readMcpResult(call);
  if (!result) return [];
  const input = inputSchema.safeParse(call.input).data ?? inputSchema.parse({});
  const isReply = call.name.endsWith('-reply');
  const asked = isReply ? (input.threadId ?? input.conversationId) : undefined;
  const answered = result.fields.threadId;
  const wasReplaced = asked && answered && asked.toLowerCase() !== answered.toLowerCase();
  const fields: CallReading['fields'] = {
    origin: 'mcp',
    newThread: !isReply,
    skill: input.skill,
    cwd: call.cwd && resolve(call.cwd, input.cwd ?? ''),
    sandbox: input.sandbox,
    approvalPolicy: input['approval-policy'],
    model: input.model,
    effort: input.effort ?? input.config?.model_reasoning_effort,
    ...result.fields,
    threadId: asked ?? answered,
    ...(wasReplaced && { outcome: 'silent-new-session' }),
  };
  return [{ ...result, fields, prompt: input.prompt }];
}
