// The tools that start, continue and follow Codex's turns.

import * as z from 'zod/mini';
import type { Overrides } from '../../agents/agent.ts';
import { agents } from '../../agents/registry.ts';
import { steerJob } from '../../runner/follow.ts';
import { codexHealth } from '../../runner/health.ts';
import { refuseNestedTurn } from '../../runner/nesting.ts';
import { turnArguments } from '../../runner/request.ts';
import { UserError } from '../../system/errors.ts';
import { latestThread, requireThread, updateThread } from '../../threads/catalog.ts';
import { type Thread, withRating } from '../../threads/thread.ts';
import { type CallContext, defineTool, type Input, type Reply, required } from '../tool.ts';
import type { TurnCall } from '../turns.ts';
import {
  boundedWait,
  callArguments,
  cancelCall,
  position,
  runTurnCall,
  toReply,
  waitArguments,
  waitCall,
  writeArguments,
} from '../turns.ts';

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

const turnInput = { prompt: turnArguments.prompt, ...writeArguments, ...callArguments, ...serverArguments };

export const codexTool = defineTool({
  name: 'codex',
  description: 'Start a Codex thread. Read-only unless sandbox says otherwise. Returns threadId and content.',
  input: turnInput,
  unlisted: ['approval-policy'],
  run,
});

export const replyTool = defineTool({
  name: 'codex-reply',
  description: 'Continue a Codex thread, which keeps its model, sandbox and folder.',
  input: { threadId: text, conversationId: text, ...turnInput },
  unlisted: [...Object.keys(serverArguments), 'budget', 'conversationId'],
  run: ({ conversationId, threadId = conversationId, ...rest }, context) => {
    if (threadId === undefined) throw new UserError('The call names no thread.', 'Pass threadId, or call "codex".');
    return run({ ...rest, threadId, agent: 'codex' }, context);
  },
});

const threadInput = {
  action: z.enum(['latest', 'rate']),
  id: z.optional(z.string()),
  rating: z.optional(z.enum(['good', 'bad'])),
  acted: z.optional(z.boolean()),
};

function rateThread({ id, rating, acted }: Input<typeof threadInput>): Promise<Thread> {
  // Verdicts rest on ratings, so a delegated turn must not rate its own work.
  refuseNestedTurn();
  if (rating === undefined && acted === undefined)
    throw new UserError('The action "rate" needs "rating" or "acted".', 'Add one and call again.');
  const { threadId } = requireThread(required(id, 'id', 'rate'));
  return updateThread(threadId, (thread) => withRating(thread, { rating, acted }));
}

export const threadTool = defineTool({
  name: 'codex-thread',
  description: "Get this project's latest thread, or rate one by id.",
  input: threadInput,
  repliesBriefly: true,
  async run(call, { caller }) {
    const thread = call.action === 'latest' ? latestThread(caller.project, { agent: 'codex' }) : await rateThread(call);
    const { threadId, title, originatingSkill: skill, originatingCwd: folder, rating, acted } = thread;
    return { data: { threadId, title, skill, folder, rating, acted } };
  },
});

export const waitTool = defineTool({
  name: 'codex-wait',
  description: 'Wait up to 110 s for a job. Returns its events since cursor, and its result once done.',
  input: { jobId: z.string(), ...waitArguments, timeoutMs: position },
  unlisted: ['timeoutMs'],
  isReadOnly: true,
  run: ({ timeoutMs, waitMs = timeoutMs, ...rest }, context) =>
    waitCall({ ...rest, waitMs: boundedWait(waitMs) }, context),
});

export const cancelTool = defineTool({
  name: 'codex-cancel',
  description: 'Stop a job and all its processes. Its thread can be continued.',
  input: { jobId: z.string() },
  repliesBriefly: true,
  run: ({ jobId }) => cancelCall(jobId),
});

export const steerTool = defineTool({
  name: 'codex-steer',
  description: 'Correct a running job. Codex reads the text before its next step.',
  input: { jobId: z.string(), text: turnArguments.prompt },
  repliesBriefly: true,
  async run({ jobId, text }, { caller }) {
    refuseNestedTurn();
    const job = await steerJob(jobId, text, caller);
    return { data: { jobId: job.jobId, threadId: job.threadId, cwd: job.cwd, steered: true } };
  },
});

export const healthTool = defineTool({
  name: 'codex-health',
  description: 'Whether Codex can take a turn: version, login, usage mode, quota, running jobs. Free.',
  input: {},
  isReadOnly: true,
  repliesBriefly: true,
  run: async () => ({ data: await codexHealth() }),
});
