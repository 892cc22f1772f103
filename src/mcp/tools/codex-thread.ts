import * as z from 'zod/mini';
import { refuseNestedTurn } from '../../runner/nesting.ts';
import { UserError } from '../../system/errors.ts';
import { requireThread, updateThread } from '../../threads/catalog.ts';
import { latestThread } from '../../threads/listing.ts';
import { type Thread, withRating } from '../../threads/thread.ts';
import { defineTool, type Input, required } from '../tool.ts';

const input = {
  action: z.enum(['latest', 'rate']),
  id: z.optional(z.string()),
  rating: z.optional(z.enum(['good', 'bad'])),
  acted: z.optional(z.boolean()),
};

function rateThread({ id, rating, acted }: Input<typeof input>): Promise<Thread> {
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
  input,
  repliesBriefly: true,
  async run(call, { caller }) {
    const thread = call.action === 'latest' ? latestThread(caller.project, { agent: 'codex' }) : await rateThread(call);
    const { threadId, title, originatingSkill: skill, originatingCwd: folder, rating, acted } = thread;
    return { data: { threadId, title, skill, folder, rating, acted } };
  },
});
