// What the steps of a run share: their input, their result, and the way they reach Codex.

import type { Caller, TurnRequest } from '../../runner/request.ts';
import type { TurnResult } from '../../runner/result.ts';
import { UserError } from '../../system/errors.ts';
import type { DelegateOptions } from '../delegate.ts';
import { delegate } from '../delegate.ts';
import type { Finding, Review } from '../review/findings.ts';
import type { Direction } from './instructions.ts';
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
