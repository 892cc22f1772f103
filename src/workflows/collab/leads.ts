// The steps of the two workflows. The agent that leads plans and reviews, and the other implements.

import { readConfig } from '../../config/store.ts';
import { logRow } from '../../runner/record.ts';
import { checkMayWrite, type TurnRequest } from '../../runner/request.ts';
import { createCheckpoint } from '../../runner/workspace/checkpoint.ts';
import { workspaceRoot } from '../../runner/workspace/git.ts';
import { UserError } from '../../system/errors.ts';
import { isoTime } from '../../system/time.ts';
import {
  CONSULTATION,
  FIRST_REVIEW,
  FIX_FINDINGS,
  IMPLEMENTER_SAYS,
  LATER_REVIEW,
  PLAN_FORMAT,
  planLacks,
  READ_PLANNED_FILES,
  REPEAT_FINDINGS,
  REVIEW_FORMAT,
} from '../../threads/framing.ts';
import { finalAnswers, wholeAnswer } from '../answer.ts';
import type { Finding } from '../review/findings.ts';
import { describeFinding, judgeFindings, proseIn, REVIEW_SCHEMA, readReview } from '../review/findings.ts';
import { differenceOf, howToRead, requireChanges } from '../review/target.ts';
import { describePlan, gapsIn, PLAN_SCHEMA, readPlan } from './plan.ts';
import { type CollabRun, countPlan, countReview, roundFields, saveRun, signature } from './run.ts';
import type { Step, StepCall, StepInput, Workflow } from './step.ts';
import {
  afterGaps,
  afterPlan,
  afterQuestion,
  afterReview,
  afterWork,
  askCodex,
  mustAskBeforeFixing,
  need,
  retry,
  stop,
} from './step.ts';

async function takeClaudesPlan(run: CollabRun, input: StepInput, call: StepCall): Promise<Step> {
  const plan = need(input.plan, 'plan', 'your plan: files (path, change, reason), risks and tests');
  const gaps = gapsIn(plan);
  run.tasksLeft = plan.files.length;
  if (gaps.length > 0 || !run.settings.consult) {
    countPlan(run, gaps.length === 0);
    if (run.ended) return stop(run);
    return gaps.length > 0 ? afterGaps(gaps) : afterPlan(run);
  }
  const prompt = [input.prompt, describePlan(plan), CONSULTATION].filter(Boolean).join('\n\n');
  const turn = await askCodex(run, { prompt, sandbox: 'read-only' }, call);
  if (turn.error) return { ...retry(turn.error), turn };
  countPlan(run, true);
  return { ...afterPlan(run, true), content: turn.content, turn };
}

async function haveCodexWrite(
  run: CollabRun,
  task: Pick<TurnRequest, 'prompt' | 'files' | 'staysOnThread'>,
  call: StepCall,
): Promise<Step> {
  // The runner checks this too, but only once a checkpoint would already have read the folder.
  await checkMayWrite(call.caller, run.cwd);
  if (run.settings.checkpoint && !run.checkpoint) {
    run.checkpoint = await createCheckpoint(await workspaceRoot(run.cwd), `run ${run.id}`);
    // Saved now, or a kill during the turn would leave the run without it.
    saveRun(run);
  }
  // With this setting, the consultation's thread stays read-only for good.
  if (readConfig().settings.lockSandbox && !run.lastWork) run.threadId = undefined;
  const turn = await askCodex(run, { ...task, sandbox: run.settings.implementSandbox }, call);
  run.files = [...new Set([...run.files, ...(task.files ?? [])])];
  // Even a failed turn may have changed files.
  run.lastWork = { turnId: turn.turnId, ts: turn.endedAt ?? isoTime() };
  if (turn.error) return { ...retry(turn.error), turn };
  return { ...afterWork(run.reviewRounds > 0), content: turn.content, turn };
}

async function implement(run: CollabRun, input: StepInput, call: StepCall): Promise<Step> {
  const prompt = need(input.prompt, 'prompt', 'one task of the plan');
  const files = need(input.files, 'files', 'the files and folders that the task may change');
  const step = await haveCodexWrite(run, { prompt, files, staysOnThread: run.tasksLeft > 0 }, call);
  run.tasksLeft = Math.max(0, run.tasksLeft - 1);
  return step;
}

function fixFindings(run: CollabRun, findings: Finding[], remark: string | undefined, call: StepCall): Promise<Step> {
  const prompt = FIX_FINDINGS + [...findings.map(describeFinding), remark ?? ''].join('\n');
  const files = [...new Set([...run.files, ...findings.map(({ file }) => file).filter(Boolean)])];
  return haveCodexWrite(run, { prompt, files }, call);
}

async function takeClaudesReview(run: CollabRun, input: StepInput, call: StepCall): Promise<Step> {
  const findings = need(input.findings, 'findings', 'what you found, or an empty list');
  if (!run.lastWork) throw new UserError('Codex has done no work to review.', 'Call "implement" first.');
  const { turnId, ts } = run.lastWork;
  const review = judgeFindings(findings);
  const fields = roundFields(run, review);
  const goesBack = review.verdict === 'fail' && !fields.reviewEnd && !mustAskBeforeFixing(run, review);
  const fix = goesBack ? await fixFindings(run, findings, input.prompt, call) : undefined;
  // Findings that never reached Codex would otherwise count as having come back.
  if (fix?.turn?.error) return { ...review, ...fix };

  // Claude's review is no turn. Its row joins that of the turn whose work it judged.
  if (turnId) logRow(readConfig(), { ts, observer: 'manual', turnId, ...fields });
  countReview(run, review);
  return { ...review, ...(fix ? { ...fix, ...afterWork(true) } : afterReview(run, review)) };
}

export const CLAUDE_LEADS: Workflow = { plan: takeClaudesPlan, implement, review: takeClaudesReview };

async function askCodexForPlan(run: CollabRun, input: StepInput, call: StepCall): Promise<Step> {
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
      if (run.seen.includes(signature(question))) run.ended = 'the same question came back';
      run.seen.push(signature(question));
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

async function askCodexForReview(run: CollabRun, { prompt }: StepInput, call: StepCall): Promise<Step> {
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

function refuseToImplement(): never {
  throw new UserError(
    'Codex leads this run, so it does not implement.',
    'Implement the plan yourself, then call "review".',
  );
}

export const CODEX_LEADS: Workflow = { plan: askCodexForPlan, implement: refuseToImplement, review: askCodexForReview };
