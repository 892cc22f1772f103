import * as z from 'zod/mini';
import type { Choices } from '../../config/choices.ts';
import { turnArguments } from '../../turns/request.ts';
import { DECISIONS } from '../../watches/watch.ts';
import { defineTool, described, type Tool } from '../tool.ts';

const { prompt, cwd, sandbox, model, effort, requestId } = turnArguments;
const amount = z.optional(z.int().check(z.nonnegative()));

const superviseTool = defineTool({
  name: 'codex-supervise',
  description: 'Start a Codex task, or pick a thread, and be woken at each of its events until the goal is met.',
  input: {
    goal: described(prompt, 'The finish condition; it is stored'),
    task: z.optional(prompt),
    thread: described(z.optional(prompt), "An existing thread's id or exact title"),
    cwd,
    sandbox,
    model,
    effort,
    requestId: described(requestId, 'Makes a repeated call return the first watch'),
    session: described(z.optional(z.string()), 'Your Claude Code session id'),
    maxWakes: amount,
  },
  run: async (input, context) => (await import('../watch-call.ts')).superviseCall(input, context),
});

const FOLLOW_UPS = ['handle', 'report', 'reply', 'ack', 'delivery'] as const;
const FOLLOW_UP_USE =
  'Follow up a supervised task: handle an event, page through its report, reply to the thread, ack the event, ' +
  "see a reply's delivery";

const followUpArguments = {
  id: described(z.string(), "An event's id, or the watch's"),
  offset: amount,
  text: described(z.optional(prompt), 'The reply, sent verbatim'),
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
  description: `${FOLLOW_UP_USE}, or wait up to 110 s for an event.`,
  input: watchArguments,
  run: async (input, context) => (await import('../watch-call.ts')).watchCall(input, context),
});

export function supervisionTools(choices: Choices | undefined): Tool[] {
  return choices?.patterns.includes('supervise') ? [superviseTool, watchTool] : [];
}

/** All that a woken supervisor gets. */
export const followUpTool = defineTool({
  name: watchTool.name,
  description: `${FOLLOW_UP_USE}.`,
  input: { action: z.enum(FOLLOW_UPS), ...followUpArguments },
  run: watchTool.call,
});
