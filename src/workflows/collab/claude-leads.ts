// Claude plans and reviews; Codex implements.

import { readConfig } from '../../config/store.ts';
import { logRow } from '../../runner/record.ts';
import type { TurnRequest } from '../../runner/request.ts';
import { checkMayWrite } from '../../runner/request.ts';
import { createCheckpoint } from '../../runner/workspace/checkpoint.ts';
import { workspaceRoot } from '../../runner/workspace/root.ts';
import { UserError } from '../../system/errors.ts';
import { isoTime } from '../../system/time.ts';
import { CONSULTATION, FIX_FINDINGS } from '../../threads/framing.ts';
import { describeFinding, type Finding, judgeFindings } from '../review/findings.ts';
import { afterGaps, afterPlan, afterReview, afterWork, mustAskBeforeFixing, retry, stop } from './instructions.ts';
import { describePlan, gapsIn } from './plan.ts';
import { countPlan, countReview, roundFields } from './rounds.ts';
import { type CollabRun, saveRun } from './run.ts';
import type { StepCall } from './step.ts';
import { askCodex, need, type Step, type StepInput, type Workflow } from './step.ts';

async function plan(run: CollabRun, input: StepInput, call: StepCall): Promise<Step> {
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

async function review(run: CollabRun, input: StepInput, call: StepCall): Promise<Step> {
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

export const CLAUDE_LEADS: Workflow = { plan, implement, review };
