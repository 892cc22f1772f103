import * as z from 'zod/mini';
import type { Choices } from '../../config/choices.ts';
import { turnArguments } from '../../runner/request.ts';
import { DECISIONS } from '../../workflows/supervise/watch.ts';
import { defineTool, described, type Tool } from '../tool.ts';

const { prompt, cwd, sandbox, model, effort, requestId } = turnArguments;
const amount = z.optional(z.int().check(z.nonnegative()));

const superviseTool = defineTool({
  name: 'codex-supervise',
  description: 'Follow a new Codex task, or a thread, until a goal is met. Read-only unless sandbox says otherwise.',
  input: {
    goal: described(prompt, 'The finish condition'),
    task: z.optional(prompt),
    thread: described(z.optional(prompt), 'Id or exact title'),
    cwd,
    sandbox,
    model,
    effort,
    requestId,
    session: described(z.optional(z.string()), 'Your Claude Code session id'),
    maxWakes: amount,
  },
  unlisted: ['model', 'effort'],
  run: async (input, context) => (await import('../watch-call.ts')).superviseCall(input, context),
});

const FOLLOW_UPS = ['handle', 'report', 'reply', 'ack', 'delivery'] as const;

const followUpArguments = {
  id: described(z.string(), "An event's id, or the watch's"),
  offset: amount,
  text: z.optional(prompt),
  requestId,
  interrupt: z.optional(z.boolean()),
  decision: z.optional(z.enum(DECISIONS)),
};

const watchArguments = {
  action: z.enum([...FOLLOW_UPS, 'wait', 'list', 'remove']),
  ...followUpArguments,
  id: z.optional(followUpArguments.id),
  waitMs: amount,
};
export type WatchCall = z.output<z.ZodMiniObject<typeof watchArguments, z.core.$strict>>;

const watchTool = defineTool({
  name: 'codex-watch',
  description: 'Follow up a supervised task: handle an event, reply with text, ack with a decision.',
  input: watchArguments,
  run: async (input, context) => (await import('../watch-call.ts')).watchCall(input, context),
});

export function supervisionTools(choices: Choices | undefined): Tool[] {
  return choices?.patterns.includes('supervise') ? [superviseTool, watchTool] : [];
}

/** All that a woken supervisor gets. */
export const followUpTool = defineTool({
  name: watchTool.name,
  description: watchTool.description,
  input: { action: z.enum(FOLLOW_UPS), ...followUpArguments },
  run: watchTool.call,
});
