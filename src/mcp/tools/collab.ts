import * as z from 'zod/mini';
import { WORKFLOWS } from '../../config/choices.ts';
import { turnArguments } from '../../runner/request.ts';
import { planSchema } from '../../workflows/collab/plan.ts';
import { findingSchema } from '../../workflows/review/findings.ts';
import { defineTool, described } from '../tool.ts';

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

export type CollabCall = z.output<z.ZodMiniObject<typeof input, z.core.$strict>>;

export const collabTool = defineTool({
  name: 'codex-collab',
  description:
    'One step of the codex-collab skill: plan, implement and review to a verdict. Each reply says what is next.',
  input,
  run: async (call, context) => (await import('../collab-call.ts')).collabCall(call, context),
});
