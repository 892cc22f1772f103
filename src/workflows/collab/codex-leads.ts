// Codex plans and reviews; Claude implements.

import { UserError } from '../../system/errors.ts';
import { differenceOf } from '../review/changes.ts';
import { REVIEW_FORMAT, REVIEW_SCHEMA, readReview } from '../review/findings.ts';
import { howToRead, requireChanges } from '../review/target.ts';
import { afterPlan, afterQuestion, afterReview, retry, stop } from './instructions.ts';
import { gapsIn, PLAN_SCHEMA, readPlan } from './plan.ts';
import { countPlan, countReview, questionSignature, roundFields } from './rounds.ts';
import type { CollabRun } from './run.ts';
import type { StepCall } from './step.ts';
import { askCodex, need, type Step, type StepInput, type Workflow } from './step.ts';

const PLAN_FORMAT = `Read the code and plan this work. Change nothing: someone else will implement it. Answer in JSON alone:
"files" (each with "path", "change" and "reason"), "risks", "tests" and "question".
If you cannot plan without an answer, ask in "question"; otherwise that is null.`;

async function plan(run: CollabRun, input: StepInput, call: StepCall): Promise<Step> {
  let message = need(input.prompt, 'prompt', "the task, or the answer to Codex's question");
  for (;;) {
    const request = {
      prompt: `${message}\n\n${PLAN_FORMAT}`,
      sandbox: run.settings.planSandbox,
      outputSchema: PLAN_SCHEMA,
    };
    const turn = await askCodex(run, request, call);
    if (turn.error) return { ...retry(turn.error), turn };
    const { plan, question } = readPlan(turn.content);
    const gaps = gapsIn(plan);
    countPlan(run, !question && gaps.length === 0);
    if (question) {
      if (run.seen.includes(questionSignature(question))) run.ended = 'the same question came back';
      run.seen.push(questionSignature(question));
      return { ...(run.ended ? stop(run) : afterQuestion(run, 'plan')), question, turn };
    }
    if (gaps.length === 0) return { ...afterPlan(run), plan, turn };
    if (run.ended) return { ...stop(run), content: turn.content, turn };
    message = `The plan lacks ${gaps.join(', ')}. Send it again, whole.`;
  }
}

async function whatToRead({ cwd, base }: CollabRun): Promise<string> {
  if (!base) return 'Read the files that the plan names.';
  const changes = { name: 'the work since the run began', ...(await differenceOf(cwd, base)) };
  return howToRead(requireChanges(cwd, changes, 'Implement the plan in that folder, then call "review".'));
}

function reviewPrompt({ reviewRounds }: CollabRun, reading: string, report = ''): string {
  const task =
    reviewRounds === 0
      ? `The plan is implemented. Review the work against it. ${reading}`
      : `Review the work again as it is now. ${reading} If an earlier finding still stands, repeat its explanation word for word.`;
  return [task, report && `The implementer says:\n${report}`, REVIEW_FORMAT].filter(Boolean).join('\n\n');
}

async function review(run: CollabRun, { prompt }: StepInput, call: StepCall): Promise<Step> {
  const request = {
    prompt: reviewPrompt(run, await whatToRead(run), prompt),
    sandbox: 'read-only',
    outputSchema: REVIEW_SCHEMA,
  } as const;
  const turn = await askCodex(run, request, call, (answer) => roundFields(run, readReview(answer)));
  if (turn.error) return { ...retry(turn.error), verdict: 'unknown', turn };
  const review = readReview(turn);
  countReview(run, review);
  return { ...afterReview(run, review), ...review, content: review.findings ? undefined : turn.content, turn };
}

function implement(): never {
  throw new UserError(
    'Codex leads this run, so it does not implement.',
    'Implement the plan yourself, then call "review".',
  );
}

export const CODEX_LEADS: Workflow = { plan, implement, review };
