// What the steps of a run share: their input, the way they reach Codex, and what they tell the caller to do next.

import type { Caller, TurnRequest } from '../../runner/request.ts';
import type { TurnResult } from '../../runner/result.ts';
import { UserError } from '../../system/errors.ts';
import { type DelegateOptions, delegate } from '../delegate.ts';
import type { Finding, Review } from '../review/findings.ts';
import type { WorkPlan } from './plan.ts';
import type { CollabRun } from './run.ts';

/** What a front end knows of the call. */
export interface StepCall {
  caller: Caller;
  force?: boolean;
  options?: DelegateOptions;
}

export interface StepInput {
  prompt?: string;
  plan?: WorkPlan;
  files?: string[];
  findings?: Finding[];
}

export interface Step extends Direction, Partial<Review> {
  plan?: WorkPlan;
  /** Codex's own words, where they are not already in a plan or findings. */
  content?: string;
  /** The last turn of the step. */
  turn?: TurnResult;
}

export type Action = 'plan' | 'implement' | 'review';
export type Workflow = Record<Action, (run: CollabRun, input: StepInput, call: StepCall) => Promise<Step>>;

export function need<T>(value: T | undefined, name: string, what: string): T {
  if (value !== undefined) return value;
  throw new UserError(`This step needs "${name}".`, `Pass ${what}.`);
}

/** One turn on the run's thread. */
export async function askCodex(
  run: CollabRun,
  request: Pick<TurnRequest, 'prompt' | 'sandbox' | 'files' | 'outputSchema' | 'staysOnThread'>,
  { caller, force, options }: StepCall,
  annotate?: DelegateOptions['annotate'],
): Promise<TurnResult> {
  const { cwd, threadId, settings } = run;
  const shared = { cwd, threadId, model: settings.model, skill: 'codex-collab', caller, despiteHold: force };
  const staysOnThread = force || (request.staysOnThread ?? true);
  const turn = await delegate({ ...shared, ...request, staysOnThread }, { ...options, annotate });
  // A thread that Codex has lost cannot be resumed, so the next step starts another.
  const isLost = turn.outcome === 'session-not-found' || turn.outcome === 'silent-new-session';
  run.threadId = isLost ? undefined : (turn.threadId ?? threadId);
  return turn;
}

/** What the caller is to do now: `next` for a program, `instruction` for a model. */
export interface Direction {
  next: 'plan' | 'answer' | 'confirm' | 'implement' | 'review' | 'fix' | 'retry' | 'done' | 'stop' | 'alone';
  instruction: string;
}

export const claudeLeads = ({ settings }: CollabRun): boolean => settings.workflow === 'claude-leads';

export const alone = (cause: string): Direction => ({
  next: 'alone',
  instruction: `Codex cannot be used: ${cause} Tell the user, and go on without it.`,
});

export const retry = (cause: string): Direction => ({
  next: 'retry',
  instruction: `Codex did not finish, and no round was counted: ${cause} Tell the user. Repeat the step if the cause has passed, or go on without Codex.`,
});

export function stop(run: CollabRun): Direction {
  const undo = run.checkpoint ? ' Offer to restore the checkpoint.' : '';
  return {
    next: 'stop',
    instruction: `Stop: ${run.ended}. Show the user what is still open, and let them decide.${undo}`,
  };
}

export function afterStart(run: CollabRun): Direction {
  const instruction = claudeLeads(run)
    ? 'You lead. Read the code, ask the user what is unclear, and call "plan" with the task and your plan.'
    : 'Codex leads. Call "plan" with the task and what you know of it.';
  return { next: 'plan', instruction };
}

export function afterQuestion({ settings }: CollabRun, action: 'plan' | 'review'): Direction {
  const who = {
    always: "Put Codex's question to the user",
    on_important: "Answer Codex's question from the code, or ask the user if it is about scope, design or risk",
    never: "Answer Codex's question yourself",
  };
  return { next: 'answer', instruction: `${who[settings.askOnQuestions]}. Then call "${action}" with the answer.` };
}

export const afterGaps = (gaps: string[]): Direction => ({
  next: 'plan',
  instruction: `The plan lacks ${gaps.join(', ')}. Complete it and call "plan" again.`,
});

export function afterPlan(run: CollabRun, wasConsulted = false): Direction {
  const weigh = wasConsulted ? "Weigh Codex's comments and amend the plan. " : '';
  const work = claudeLeads(run)
    ? 'Call "implement" for each task of the plan.'
    : 'Implement the plan, run its tests, and call "review".';
  if (!run.settings.confirmPlan) return { next: 'implement', instruction: weigh + work };
  return {
    next: 'confirm',
    instruction: `${weigh}Show the plan to the user, and change nothing until they agree. ${work}`,
  };
}

export function afterWork(isFix: boolean): Direction {
  const more = isFix ? '' : 'Call "implement" if the plan has another task. ';
  return {
    next: 'review',
    instruction: `${more}Read the changes, run the tests, and call "review" with your findings.`,
  };
}

export function mustAskBeforeFixing({ settings: { askOnFixes } }: CollabRun, { findings = [] }: Review): boolean {
  return (
    askOnFixes === 'always' || (askOnFixes === 'on_important' && findings.some(({ priority }) => priority === 'P1'))
  );
}

export function afterReview(run: CollabRun, review: Review): Direction {
  if (review.verdict === 'pass') return { next: 'done', instruction: 'The review passed. Report to the user.' };
  if (run.ended) return stop(run);
  if (review.verdict === 'unknown' && review.question) return afterQuestion(run, 'review');
  if (review.verdict === 'unknown') {
    return {
      next: 'review',
      instruction: 'That is no pass. Fix whatever the answer objects to, and call "review" again.',
    };
  }
  const fix = claudeLeads(run) ? 'Call "implement" with the findings to fix' : 'Fix those that are real';
  const minor =
    review.verdict === 'conditional' ? ' None of them blocks, so you may instead report them and finish.' : '';
  const instruction = `${fix}, and call "review" again.${minor}`;
  if (!mustAskBeforeFixing(run, review)) return { next: 'fix', instruction };
  return { next: 'confirm', instruction: `Show the findings to the user, and wait for their word. ${instruction}` };
}
