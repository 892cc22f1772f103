import { describeRestore, describeStep } from '../report/collab.ts';
import { restoreRun, type StepResult, startCollab, takeStep } from '../workflows/collab/collab.ts';
import { need } from '../workflows/collab/step.ts';
import { toReply } from './reply.ts';
import type { CallContext, Reply } from './tool.ts';
import type { CollabCall } from './tools/collab.ts';
import { withProgress } from './turn-call.ts';

function stepReply({ turn, ...step }: StepResult): Reply {
  if (!turn) return { data: { ...step }, text: describeStep(step) };
  const { data, text, isError } = toReply({ ...turn, content: step.content ?? '' });
  // The bounded content takes the place of the step's own.
  const summary = describeStep({ ...step, content: text });
  return { data: { ...data, ...step, content: data.content }, text: summary, isError };
}

export async function collabCall({ action, run, force, ...input }: CollabCall, context: CallContext): Promise<Reply> {
  const caller = { ...context.caller, force };
  const { workflow, model, cwd, maxPlanRounds, maxReviewRounds } = input;
  if (action === 'start')
    return { data: { ...(await startCollab({ workflow, model, cwd, maxPlanRounds, maxReviewRounds }, caller)) } };
  const id = need(run, 'run', 'the id that "start" returned');
  if (action === 'restore') return { data: { content: describeRestore(await restoreRun(id, caller)) } };
  return stepReply(await withProgress(context, (hooks) => takeStep(id, action, input, { ...caller, hooks })));
}
