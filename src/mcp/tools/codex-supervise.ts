import * as z from 'zod/mini';
import { turnArguments } from '../../runner/request.ts';
import { callingSupervisor, supervise } from '../../workflows/supervise/supervise.ts';
import type { Supervisor } from '../../workflows/supervise/watch.ts';
import { position } from '../job-call.ts';
import type { CallContext } from '../tool.ts';
import { defineTool, described } from '../tool.ts';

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
    return {
      data: {
        ...(await supervise({ ...request, supervisor: await supervisorOf(session, context), caller: context.caller })),
      },
    };
  },
});
