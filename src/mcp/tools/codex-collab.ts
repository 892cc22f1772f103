import * as z from 'zod/mini';
import { WORKFLOWS } from '../../config/settings.ts';
import { describeRestore, describeStep } from '../../report/collab.ts';
import { turnArguments } from '../../runner/request.ts';
import type { StepResult } from '../../workflows/collab/collab.ts';
import { planSchema } from '../../workflows/collab/plan.ts';
import { need } from '../../workflows/collab/step.ts';
import { findingSchema } from '../../workflows/review/findings.ts';
import { toReply } from '../reply.ts';
import type { Input } from '../tool.ts';
import { type CallContext, defineTool, described, type Reply } from '../tool.ts';
import { withProgress } from '../turn-call.ts';

const { prompt, files, cwd, model, force } = turnArguments;

const input = {
  action: z.enum(['start', 'plan', 'implement', 'review', 'restore']),
  run: described(z.optional(z.string()), 'From start'),
  prompt: z.optional(prompt),
  plan: described(z.optional(planSchema), '{files: [{path, change, reason}], risks: [text], tests: [text]}'),
  files,
  findings: described(z.optional(z.array(findingSchema)), '[{priority: P1-P4, file, line, explanation}]'),
  workflow: z.optional(z.enum(WORKFLOWS)),
  model,
  cwd,
  maxPlanRounds: z.optional(z.int()),
  maxReviewRounds: z.optional(z.int()),
  force,
};

export const collabTool = defineTool({
  name: 'codex-collab',
  description:
    'One step of the codex-collab skill: plan, implement and review to a verdict. Each reply says what is next.',
  input,
  run: collabCall,
});

function stepReply({ turn, ...step }: StepResult): Reply {
  if (!turn) return { data: { ...step }, text: describeStep(step) };
  const { data, text, isError } = toReply({ ...turn, content: step.content ?? '' });
  // The bounded content takes the place of the step's own.
  const summary = describeStep({ ...step, content: text });
  return { data: { ...data, ...step, content: data.content }, text: summary, isError };
}

async function collabCall({ action, run, force, ...given }: Input<typeof input>, context: CallContext): Promise<Reply> {
  const { caller } = context;
  // Its YAML parser would slow the server's start.
  const { restoreRun, startCollab, takeStep } = await import('../../workflows/collab/collab.ts');
  const { workflow, model, cwd, maxPlanRounds, maxReviewRounds } = given;
  if (action === 'start')
    return { data: { ...(await startCollab({ workflow, model, cwd, maxPlanRounds, maxReviewRounds }, caller)) } };
  const id = need(run, 'run', 'the id that "start" returned');
  if (action === 'restore') return { data: { content: describeRestore(await restoreRun(id, caller)) } };
  return stepReply(await withProgress(context, (options) => takeStep(id, action, given, { caller, force, options })));
}
