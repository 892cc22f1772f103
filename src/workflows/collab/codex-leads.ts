// Codex plans and reviews; Claude implements.

import { UserError } from '../../system/errors.ts';
import {
  FIRST_REVIEW,
  IMPLEMENTER_SAYS,
  LATER_REVIEW,
  PLAN_FORMAT,
  planLacks,
  READ_PLANNED_FILES,
  REPEAT_FINDINGS,
  REVIEW_FORMAT,
} from '../../threads/framing.ts';
import { finalAnswers, wholeAnswer } from '../answer.ts';
import { differenceOf } from '../review/changes.ts';
import { proseIn, REVIEW_SCHEMA, readReview } from '../review/findings.ts';
import { howToRead, requireChanges } from '../review/target.ts';
import { afterPlan, afterQuestion, afterReview, retry, stop } from './instructions.ts';
import { gapsIn, PLAN_SCHEMA, readPlan } from './plan.ts';
import { countPlan, countReview, questionSignature, roundFields } from './rounds.ts';
import type { CollabRun } from './run.ts';
import type { StepCall } from './step.ts';
import { askCodex, need, type Step, type StepInput, type Workflow } from './step.ts';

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
    // After a correction, the last answer may only acknowledge it.
    const answers = finalAnswers(turn).map(readPlan);
    const { plan, question } =
      answers.findLast(({ plan, question }) => question || gapsIn(plan).length === 0) ?? readPlan(turn.content);
    const gaps = gapsIn(plan);
    countPlan(run, !question && gaps.length === 0);
    if (question) {
      if (run.seen.includes(questionSignature(question))) run.ended = 'the same question came back';
      run.seen.push(questionSignature(question));
      return { ...(run.ended ? stop(run) : afterQuestion(run, 'plan')), question, turn };
    }
    if (gaps.length === 0) return { ...afterPlan(run), plan, turn };
    if (run.ended) return { ...stop(run), content: wholeAnswer(turn), turn };
    message = planLacks(gaps.join(', '));
  }
}

async function whatToRead({ cwd, base }: CollabRun): Promise<string> {
  if (!base) return READ_PLANNED_FILES;
  const changes = { name: 'the work since the run began', ...(await differenceOf(cwd, base)) };
  return howToRead(requireChanges(cwd, changes, 'Implement the plan in that folder, then call "review".'));
}

function reviewPrompt({ reviewRounds }: CollabRun, reading: string, report = ''): string {
  const task = reviewRounds === 0 ? `${FIRST_REVIEW} ${reading}` : `${LATER_REVIEW} ${reading} ${REPEAT_FINDINGS}`;
  return [task, report && IMPLEMENTER_SAYS + report, REVIEW_FORMAT].filter(Boolean).join('\n\n');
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
  return { ...afterReview(run, review), ...review, content: proseIn(turn) || undefined, turn };
}

function implement(): never {
  throw new UserError(
    'Codex leads this run, so it does not implement.',
    'Implement the plan yourself, then call "review".',
  );
}

export const CODEX_LEADS: Workflow = { plan, implement, review };
