// The tools of the review, collab and consensus workflows.

import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { WORKFLOWS } from '../../config/list.ts';
import { describeRestore, describeStep } from '../../report/collab.ts';
import { turnArguments } from '../../runner/request.ts';
import { realFolder } from '../../runner/workspace/git.ts';
import type { StepResult } from '../../workflows/collab/collab.ts';
import { planSchema } from '../../workflows/collab/plan.ts';
import { findingSchema } from '../../workflows/review/findings.ts';
import { reviewRequest } from '../../workflows/review/request.ts';
import { defineTool, described, type Reply, required } from '../tool.ts';
import { callArguments, runTurnCall, toReply, withProgress } from '../turns.ts';

const text = z.optional(z.string());

export const reviewTool = defineTool({
  name: 'codex-review',
  description:
    'Have Codex review uncommitted work (default), the changes since a base branch, or a commit. Read-only. Returns findings and a verdict.',
  input: { base: text, commit: text, focus: text, uncommitted: z.optional(z.boolean()), ...callArguments },
  unlisted: ['uncommitted', 'budget', 'terminal', 'requestId', 'force', 'images'],
  // Claude Code runs calls that are issued together one after another, unless they say that they change nothing.
  isReadOnly: true,
  async run({ base, commit, focus, uncommitted, skill = 'codex-review', cwd = '', ...rest }, context) {
    const folder = realFolder(resolve(context.caller.project, cwd));
    const request = await reviewRequest(folder, { uncommitted, base, commit, focus, requestId: rest.requestId });
    return toReply(await runTurnCall({ ...rest, ...request, skill }, context));
  },
});

const { prompt, files, cwd, model, force } = turnArguments;

export const collabTool = defineTool({
  name: 'codex-collab',
  description:
    'One step of the codex-collab skill: plan, implement and review to a verdict. Each reply says what is next.',
  input: {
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
  },
  async run({ action, run, force, ...given }, context) {
    const { caller } = context;
    // Its YAML parser would slow the server's start.
    const { restoreRun, startCollab, takeStep } = await import('../../workflows/collab/collab.ts');
    const { workflow, model, cwd, maxPlanRounds, maxReviewRounds } = given;
    if (action === 'start')
      return { data: await startCollab({ workflow, model, cwd, maxPlanRounds, maxReviewRounds }, caller) };
    const id = required(run, 'run', action);
    if (action === 'restore') return { data: { content: describeRestore(await restoreRun(id, caller)) } };
    return stepReply(await withProgress(context, (options) => takeStep(id, action, given, { caller, force, options })));
  },
});

function stepReply({ turn, ...step }: StepResult): Reply {
  if (!turn) return { data: step, text: describeStep(step) };
  const { data, text, isError } = toReply({ ...turn, content: step.content ?? '' });
  // The bounded content takes the place of the step's own.
  const summary = describeStep({ ...step, content: text });
  return { data: { ...data, ...step, content: data.content }, text: summary, isError };
}

export const mergeTool = defineTool({
  name: 'codex-merge',
  description: 'Merge the plans of a /cerberus run, each ended by its nonce line.',
  input: { run: z.string(), plans: turnArguments.prompt },
  async run({ run, plans }) {
    // Most servers never merge, so they should not load this at their start.
    const [{ mergeRun }, { describeMerged }] = await Promise.all([
      import('../../workflows/consensus/runs.ts'),
      import('../../report/consensus.ts'),
    ]);
    return { data: { content: describeMerged(mergeRun(run, plans)) } };
  },
});
