// How every command, tool and workflow runs a turn: the runner, with trials, a review's verdict and a trace of the work.

import { TRIALS } from '../improve/trials/arms.ts';
import { beWorker } from '../runner/follow.ts';
import { hasEnded } from '../runner/job.ts';
import { checkRequest, type TurnRequest } from '../runner/request.ts';
import { type TurnResult, toResult } from '../runner/result.ts';
import { type RunOptions, runTurn } from '../runner/run.ts';
import { followWork } from './follow-work.ts';
import { readReview, reviewFields } from './review/findings.ts';

/** `trials` takes the place of the live trials, for a turn that is an experiment of its own. */
export type DelegateOptions = Partial<RunOptions>;

/** Throws a `UserError` when no turn ran. A turn that ran and failed is a result, with `error` set. */
export async function delegate(request: TurnRequest, options: DelegateOptions = {}): Promise<TurnResult> {
  const annotate: RunOptions['annotate'] = (answer) => reviewFields(readReview(answer));
  const result = await runTurn(request, { trials: TRIALS, ...(request.isReview && { annotate }), ...options });
  if (!options.trials) await followWork(request, result);
  return result;
}

/** The worker's side of `startInBackground`. */
export function workInBackground(signal: AbortSignal): Promise<void> {
  return beWorker<TurnResult>(async (input, answer) => {
    const onJob: RunOptions['onJob'] = (job, isReplay) => !isReplay && !hasEnded(job) && answer(toResult(job));
    answer(await delegate(checkRequest(input), { signal, isBackground: true, onJob }));
  });
}
