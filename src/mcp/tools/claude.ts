import * as z from 'zod/mini';
import { turnArguments } from '../../runner/request.ts';
import { MINUTE_MS } from '../../system/time.ts';
import { checkCompact, startCompact } from '../../workflows/companion/compact.ts';
import { companionStatus } from '../../workflows/companion/status.ts';
import { latestJobId, startTask } from '../../workflows/companion/tasks.ts';
import { answerTo, LONGEST_TASK_WAIT_MS, placeFor, settingArguments, WAIT_HINT } from '../companion-call.ts';
import { cancelCall, waitArguments, waitCall } from '../job-call.ts';
import type { CallContext, Input, Reply } from '../tool.ts';
import { defineTool, described, required } from '../tool.ts';

const { cwd, skill, timeoutMs, force } = turnArguments;

const taskInput = {
  action: z._default(
    z.enum(['send', 'start', 'wait', 'events', 'result', 'cancel', 'status', 'compact-check', 'compact']),
    'send',
  ),
  prompt: described(z.optional(turnArguments.prompt), 'The task; for compact, what to keep'),
  jobId: described(z.optional(z.string()), 'The latest unless named'),
  ...waitArguments,
  ...settingArguments,
  timeoutMs,
  maxBudgetUsd: described(z.optional(z.number().check(z.positive())), 'For this task only'),
  skill,
  force: described(force, 'Override the hold after a usage limit'),
  cwd,
};

async function taskCall(input: Input<typeof taskInput>, context: CallContext): Promise<Reply> {
  const { action, cwd, prompt, jobId, cursor, offset, waitMs, ...task } = input;
  const place = await placeFor(cwd, context);
  const look = (waitMs: number): Promise<Reply> =>
    waitCall({ jobId: jobId ?? latestJobId(place), cursor, offset, waitMs, waitTool: WAIT_HINT }, context);
  switch (action) {
    case 'send':
    case 'start': {
      const started = await startTask(place, { ...task, prompt: required(prompt, 'prompt', action) });
      return answerTo(started, context, action === 'start' ? 0 : waitMs);
    }
    case 'wait':
      return look(Math.min(waitMs ?? 5 * MINUTE_MS, LONGEST_TASK_WAIT_MS));
    case 'events':
    case 'result':
      return look(0);
    case 'cancel':
      return cancelCall(jobId ?? latestJobId(place));
    case 'status':
      return { data: { ...(await companionStatus(place)) } };
    case 'compact-check':
      return { data: { ...(await checkCompact(place)) } };
    case 'compact':
      return answerTo(await startCompact(place, prompt), context, waitMs);
  }
}

export const claudeTool = defineTool({
  name: 'claude',
  description:
    'Give Claude Code a task in its lasting session. send returns the answer; start returns a jobId for wait. ' +
    'Read-only unless claude_session opened it with more.',
  input: taskInput,
  run: taskCall,
});
