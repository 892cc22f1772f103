import * as z from 'zod/mini';
import type { Overrides } from '../../agents/agent.ts';
import { agents } from '../../agents/registry.ts';
import { turnArguments } from '../../runner/request.ts';
import { UserError } from '../../system/errors.ts';
import { toReply } from '../reply.ts';
import type { Input } from '../tool.ts';
import { type CallContext, defineTool, type Reply } from '../tool.ts';
import type { TurnCall } from '../turn-call.ts';
import { callArguments, runTurnCall, writeArguments } from '../turn-call.ts';

const text = z.optional(z.string());

/** What `codex mcp-server` took besides, and skills written for it still pass. */
const serverArguments = {
  'approval-policy': z.optional(z.enum(['untrusted', 'on-failure', 'on-request', 'never'])),
  'base-instructions': text,
  'developer-instructions': text,
  'compact-prompt': text,
  config: z.optional(z.looseObject({ model: turnArguments.model, model_reasoning_effort: turnArguments.effort })),
};
type ServerArguments = Input<typeof serverArguments>;

async function run(input: TurnCall & ServerArguments, context: CallContext): Promise<Reply> {
  const { model, model_reasoning_effort: effort, ...config } = input.config ?? {};
  const settings = {
    ...config,
    ...(input['base-instructions'] && { instructions: input['base-instructions'] }),
    ...(input['developer-instructions'] && { developer_instructions: input['developer-instructions'] }),
    ...(input['compact-prompt'] && { compact_prompt: input['compact-prompt'] }),
  };
  agents.codex.settings.refuseUnsupported({ overrides: settings });
  const result = await runTurnCall({ model, effort, ...input, overrides: settings as Overrides }, context);
  if ((input['approval-policy'] ?? 'never') === 'never') return toReply(result);
  return toReply({ ...result, warnings: [...result.warnings, 'The approval policy is always "never" here.'] });
}

const input = { prompt: turnArguments.prompt, ...writeArguments, ...callArguments, ...serverArguments };

export const codexTool = defineTool({
  name: 'codex',
  description: 'Start a Codex thread. Read-only unless sandbox says otherwise. Returns threadId and content.',
  input,
  unlisted: ['approval-policy'],
  run,
});

export const replyTool = defineTool({
  name: 'codex-reply',
  description: 'Continue a Codex thread, which keeps its model, sandbox and folder.',
  input: { threadId: text, conversationId: text, ...input },
  unlisted: [...Object.keys(serverArguments), 'budget', 'conversationId'],
  run: ({ conversationId, threadId = conversationId, ...rest }, context) => {
    if (threadId === undefined) throw new UserError('The call names no thread.', 'Pass threadId, or call "codex".');
    return run({ ...rest, threadId, agent: 'codex' }, context);
  },
});
