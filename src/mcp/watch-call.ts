import { refuseNestedTurn } from '../runner/nesting.ts';
import { UserError } from '../system/errors.ts';
import { truncate } from '../system/text.ts';
import { listDeliveries } from '../workflows/supervise/delivery.ts';
import { acknowledge, handleEvent, readReport } from '../workflows/supervise/handle.ts';
import { sendReply } from '../workflows/supervise/reply.ts';
import { readWatches, removeWatch } from '../workflows/supervise/store.ts';
import { callingSupervisor, type SuperviseRequest, supervise } from '../workflows/supervise/supervise.ts';
import { waitForEvent } from '../workflows/supervise/wait.ts';
import type { Supervisor } from '../workflows/supervise/watch.ts';
import { viewWatch } from '../workflows/supervise/watch.ts';
import type { CallContext, Reply } from './tool.ts';
import { boundedWait } from './tools/jobs.ts';
import type { WatchCall } from './tools/watch.ts';

const MAX_LISTED = 20;

/** A server's own environment names the wrong session after `/clear` and `--continue`, so the caller's word wins. */
function supervisorOf(session: string | undefined, { codexThreadId }: CallContext): Supervisor | undefined {
  if (codexThreadId) return { agent: 'codex', threadId: codexThreadId };
  return session ? { agent: 'claude', threadId: session } : callingSupervisor();
}

export async function superviseCall(
  { session, ...request }: Omit<SuperviseRequest, 'check'> & { session?: string },
  context: CallContext,
): Promise<Reply> {
  const supervisor = supervisorOf(session, context);
  return { data: { ...(await supervise({ ...request, supervisor, project: context.caller.project })) } };
}

function listWatches(): object {
  const { items, problems } = readWatches();
  const open = items.filter(({ state }) => state !== 'complete');
  const watches = open.slice(0, MAX_LISTED).map((watch) => viewWatch({ ...watch, goal: truncate(watch.goal, 200) }));
  return { watches, leftOut: open.length - watches.length || undefined, problems };
}

async function perform(call: WatchCall, { caller: { project }, signal }: CallContext): Promise<object> {
  const { action, offset, requestId, interrupt, waitMs } = call;
  const need = <Name extends keyof WatchCall>(name: Name): NonNullable<WatchCall[Name]> => {
    const value = call[name];
    if (value !== undefined) return value;
    throw new UserError(`The action "${action}" needs "${name}".`, 'Add it and call again.');
  };
  switch (action) {
    case 'handle':
      return handleEvent(need('id'));
    case 'report':
      return readReport(need('id'), offset);
    case 'reply':
      return sendReply({ id: need('id'), text: need('text'), requestId, interrupt, project });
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

export async function watchCall(call: WatchCall, context: CallContext): Promise<Reply> {
  return { data: { ...(await perform(call, context)) } };
}
