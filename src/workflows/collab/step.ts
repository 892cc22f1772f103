// What the steps of a run share: their input, their result, and the way they reach Codex.

import type { TurnRequest } from '../../runner/request.ts';
import type { TurnResult } from '../../runner/result.ts';
import { runTurn, type TurnHooks } from '../../runner/run.ts';
import { UserError } from '../../system/errors.ts';
import type { Finding, Review } from '../review/findings.ts';
import type { Direction } from './instructions.ts';
import type { Plan } from './plan.ts';
import type { Run } from './run.ts';

/** What a front end knows of the call. */
export interface Caller extends Pick<TurnRequest, 'project' | 'tool' | 'toolUseId' | 'force'> {
  hooks?: TurnHooks;
}

export interface StepInput {
  prompt?: string;
  plan?: Plan;
  files?: string[];
  findings?: Finding[];
}

export interface Step extends Direction, Partial<Review> {
  plan?: Plan;
  /** Codex's own words, where they are not already in a plan or findings. */
  content?: string;
  /** The last turn of the step. */
  turn?: TurnResult;
}

export type Action = 'plan' | 'implement' | 'review';
export type Workflow = Record<Action, (run: Run, input: StepInput, caller: Caller) => Promise<Step>>;

export function need<T>(value: T | undefined, name: string, what: string): T {
  if (value !== undefined) return value;
  throw new UserError(`This step needs "${name}".`, `Pass ${what}.`);
}

/** One turn on the run's thread. */
export async function askCodex(
  run: Run,
  request: Pick<TurnRequest, 'prompt' | 'sandbox' | 'files' | 'outputSchema' | 'hasOwnCap'>,
  { hooks, ...caller }: Caller,
  annotate?: TurnHooks['annotate'],
): Promise<TurnResult> {
  const { cwd, threadId, settings } = run;
  const shared = { cwd, threadId, model: settings.model, skill: 'codex-collab', hasOwnCap: true };
  const turn = await runTurn({ ...caller, ...shared, ...request }, { ...hooks, annotate });
  // A thread that Codex has lost cannot be resumed, so the next step starts another.
  const isLost = turn.outcome === 'session-not-found' || turn.outcome === 'silent-new-session';
  run.threadId = isLost ? undefined : (turn.threadId ?? threadId);
  return turn;
}
