// The tools that start a watch and follow it up.

import * as z from 'zod/mini';
import { refuseNestedTurn } from '../../runner/nesting.ts';
import { turnArguments } from '../../runner/request.ts';
import { truncate } from '../../system/text.ts';
import { acknowledge, handleEvent, readReport } from '../../workflows/supervise/handle.ts';
import { listDeliveries, sendReply } from '../../workflows/supervise/reply.ts';
import { callingSupervisor, supervise } from '../../workflows/supervise/supervise.ts';
import { waitForEvent } from '../../workflows/supervise/wait.ts';
import type { Supervisor } from '../../workflows/supervise/watch.ts';
import { ACK_DECISIONS, readWatches, removeWatch, viewWatch } from '../../workflows/supervise/watch.ts';
import { type CallContext, defineTool, described, type Input, required, type Tool } from '../tool.ts';
import { boundedWait, position } from '../turns.ts';

const { prompt, cwd, sandbox, model, effort, requestId } = turnArguments;

async function supervisorOf(
  session: string | undefined,
  { codexThreadId }: CallContext,
): Promise<Supervisor | undefined> {
  if (codexThreadId) return { agent: 'codex', threadId: codexThreadId };
  return session ? { agent: 'claude', threadId: session } : callingSupervisor();
}

export const superviseTool = defineTool({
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
    session: z.optional(z.string()),
    maxWakes: position,
  },
  unlisted: ['model', 'effort', 'session'],
  repliesBriefly: true,
  async run({ session, ...request }, context) {
    const supervisor = await supervisorOf(session, context);
    return { data: await supervise({ ...request, supervisor, caller: context.caller }) };
  },
});

const FOLLOW_UPS = ['handle', 'report', 'reply', 'ack', 'delivery'] as const;

const followUpArguments = {
  id: described(z.string(), "An event's id, or the watch's"),
  offset: position,
  text: z.optional(prompt),
  requestId,
  interrupt: z.optional(z.boolean()),
  steer: z.optional(z.boolean()),
  decision: z.optional(z.enum(ACK_DECISIONS)),
};

const watchArguments = {
  action: z.enum([...FOLLOW_UPS, 'wait', 'list', 'remove']),
  ...followUpArguments,
  id: z.optional(followUpArguments.id),
  waitMs: position,
};
type WatchCall = Input<typeof watchArguments>;

export const watchTool = defineTool({
  name: 'codex-watch',
  description: 'Follow up a supervised task: handle an event, reply with text, ack with a decision.',
  input: watchArguments,
  repliesBriefly: true,
  run: async (input, context) => ({ data: await perform(input, context) }),
});

/**
 * A permission rule in Claude Code covers a whole tool. So the actions that start no turn have a tool of their own,
 * which a rule can allow. It lacks `retry`, which wakes the supervisor again.
 */
export const eventTool = defineTool({
  name: 'codex-event',
  description: 'Handle, read or ack an event of a supervised task.',
  input: {
    action: z.enum(['handle', 'report', 'ack', 'delivery', 'wait', 'list']),
    id: watchArguments.id,
    decision: z.optional(z.enum(['rearm', 'complete'])),
    offset: position,
    requestId,
    waitMs: position,
  },
  unlisted: ['requestId', 'waitMs'],
  repliesBriefly: true,
  run: watchTool.call,
});

/** `codex-watch` as it is listed beside `codex-event`. Every action still works. */
export const watchReplyTool: Tool = {
  ...watchTool,
  description: 'Reply to a supervised task with text, or remove its watch.',
  listedActions: ['reply', 'remove'],
  unlisted: ['offset', 'decision', 'waitMs'],
};

/** All that a woken supervisor gets. */
export const followUpTool = defineTool({
  name: watchTool.name,
  description: watchTool.description,
  input: { action: z.enum(FOLLOW_UPS), ...followUpArguments },
  run: watchTool.call,
});

const MAX_LISTED = 20;

function listWatches(): object {
  const { items, problems } = readWatches();
  const open = items.filter(({ state }) => state !== 'complete');
  const watches = open.slice(0, MAX_LISTED).map((watch) => viewWatch({ ...watch, goal: truncate(watch.goal, 200) }));
  return { watches, leftOut: open.length - watches.length || undefined, problems };
}

async function perform(call: WatchCall, { caller, signal }: CallContext): Promise<object> {
  const { action, offset, requestId, interrupt, steer, waitMs } = call;
  const need = <Name extends keyof WatchCall>(name: Name) =>
    required(call[name], name, action) as NonNullable<WatchCall[Name]>;
  switch (action) {
    case 'handle':
      return handleEvent(need('id'));
    case 'report':
      return readReport(need('id'), offset);
    case 'reply':
      return sendReply({ id: need('id'), text: need('text'), requestId, interrupt, steer, caller });
    case 'ack':
      return acknowledge(need('id'), need('decision'), 'model');
    case 'delivery':
      return { deliveries: (await listDeliveries(need('id'), requestId)).slice(-MAX_LISTED) };
    case 'wait':
      return waitForEvent(need('id'), { waitMs: boundedWait(waitMs), isAbandoned: () => signal.aborted });
    case 'list':
      return listWatches();
    case 'remove':
      refuseNestedTurn();
      await removeWatch(need('id'));
      return { removed: call.id };
  }
}
